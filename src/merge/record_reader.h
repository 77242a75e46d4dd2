/* Decodes the records (core/records.h) of one lane, in order. One thread. */
#ifndef RANKTRACE_MERGE_RECORD_READER_H
#define RANKTRACE_MERGE_RECORD_READER_H

#include "core/records.h"
#include "merge/spool_reader.h"

struct record {
    enum record_kind kind;
    bool timed;          /* fields[0] is the time now */
    const uint8_t *tail; /* valid until the next record is read */
    union {
        int64_t fields[RECORD_MAX_FIELDS];
        struct gpu_work_record work;
        struct target_record target;
#define R(name) struct name##_record name;
        RECORDS(R)
#undef R
    };
};

struct record_reader {
    struct block_stream blocks;
    const uint8_t *at, *end;
    int64_t last[CODING_DELTAS];
};

/* The two parts of record_read. */
bool record_decode(struct record_reader *reader, struct record *record);
bool record_reader_next_block(struct record_reader *reader);

/* False at the end of the lane. Whatever cannot be decoded sets blocks.gap, and reading goes on at
 * the next block. */
static inline bool record_read(struct record_reader *reader, struct record *record)
{
    do {
        if (reader->at != reader->end) {
            if (record_decode(reader, record))
                return true;
            reader->blocks.gap = true;
        }
    } while (record_reader_next_block(reader));
    return false;
}

#endif
