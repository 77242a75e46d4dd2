#include "merge/record_reader.h"

/* Numbers are read without a look at the block's end, since BLOCK_OVERRUN bytes follow it. A record
 * that runs past its block leaves `at` beyond `end`. */
struct decoder {
    const uint8_t *at, *end;
    int fields_left;
};

static inline __attribute__((always_inline)) uint64_t read_number(struct decoder *decoder)
{
    uint64_t value = *decoder->at++;
    if (__builtin_expect(value < 0x80, 1))
        return value;
    value &= 0x7f;
    for (unsigned shift = 7; shift < 64; shift += 7) {
        uint64_t byte = *decoder->at++;
        value |= (byte & 0x7f) << shift;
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
    if (__builtin_expect(--decoder->fields_left < 0, 0))
        return 0;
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

bool record_decode(struct record_reader *reader, struct record *record)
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
    return decoder.at <= decoder.end && decoder.fields_left <= 0;
}

bool record_reader_next_block(struct record_reader *reader)
{
    size_t size;
    if (!block_stream_next(&reader->blocks, &reader->at, &size)) {
        reader->at = reader->end = NULL;
        return false;
    }
    reader->end = reader->at + size;
    memset(reader->last, 0, sizeof reader->last);
    return true;
}
