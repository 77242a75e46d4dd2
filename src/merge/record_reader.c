#include "merge/record_reader.h"

/* A record that runs past its block leaves `at` beyond `end`. */
struct decoder {
    const uint8_t *at, *end;
    int fields_left;
};

static inline __attribute__((always_inline)) uint64_t read_number(struct decoder *decoder)
{
    uint64_t value = 0;
    for (unsigned shift = 0; decoder->at < decoder->end && shift < 64; shift += 7) {
        uint8_t byte = *decoder->at++;
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
    decoder->at = decoder->end + 1;
    return 0;
}

static inline __attribute__((always_inline)) int64_t read_field(struct record_reader *reader,
                                                                struct decoder *decoder,
                                                                struct record *record,
                                                                enum coding coding)
{
    if (decoder->fields_left == 0)
        return 0;
    decoder->fields_left--;
    uint64_t value = read_number(decoder);
    if (coding == CODING_HANDLE) {
        if (value & 1)
            handle_swap(reader->last);
        value >>= 1;
    }
    if (coding < CODING_DELTAS || coding == CODING_SIGNED)
        value = value >> 1 ^ -(value & 1);
    if (coding < CODING_DELTAS) {
        value += (uint64_t)reader->last[coding];
        reader->last[coding] = (int64_t)value;
    }
    if (coding == CODING_TIME)
        record->timed = true;
    if (coding == CODING_TAIL) {
        bool fits = decoder->at <= decoder->end && value <= (uint64_t)(decoder->end - decoder->at);
        record->tail = decoder->at;
        decoder->at = fits ? decoder->at + value : decoder->end + 1;
    }
    return (int64_t)value;
}

static bool decode(struct record_reader *reader, struct record *record)
{
    uint8_t kind = *reader->at;
    struct decoder decoder = {reader->at + 1, reader->end,
                              reader->blocks.spool->header.field_counts[kind]};
    record->kind = kind;
    record->timed = false;
    record->tail = reader->at;
    switch (kind) {
#define F(coding, name) into->name = read_field(reader, &decoder, record, CODING_##coding);
#define R(name)                                                                                    \
    case KIND_##name: {                                                                            \
        struct name##_record *into = &record->name;                                                \
        RECORD_##name(F) break;                                                                    \
    }
        RECORDS(R)
#undef R
#undef F
    default:
        return false;
    }
    if (kind == KIND_thread)
        memset(reader->last, 0, sizeof reader->last);
    reader->at = decoder.at;
    return decoder.at <= decoder.end && decoder.fields_left == 0;
}

bool record_read(struct record_reader *reader, struct record *record)
{
    for (;;) {
        if (reader->at != reader->end) {
            if (decode(reader, record))
                return true;
            reader->blocks.gap = true;
        }
        size_t size;
        if (!block_stream_next(&reader->blocks, &reader->at, &size)) {
            reader->at = reader->end = NULL;
            return false;
        }
        reader->end = reader->at + size;
        memset(reader->last, 0, sizeof reader->last);
    }
}
