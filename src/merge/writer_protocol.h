/* What the helper program `writer` is sent: orders, each followed by `size` bytes. ORDER_BEGIN and
 * every ORDER_TABLE come first, ORDER_COMMIT last. The writer replies once, with WRITER_SUCCESS and
 * the file's size or with what went wrong. Without ORDER_COMMIT it leaves no file behind. */
#ifndef RANKTRACE_MERGE_WRITER_PROTOCOL_H
#define RANKTRACE_MERGE_WRITER_PROTOCOL_H

#include "core/tables.h"

#define WRITER_SUCCESS "written "

/* The same build is on both ends unless an installation was replaced while a job ran. */
#define WRITER_BUILD RANKTRACE_VERSION

enum order_kind { ORDER_BEGIN, ORDER_TABLE, ORDER_INDEX, ORDER_CHUNK, ORDER_STRINGS, ORDER_COMMIT };

/* ORDER_INDEX is followed by one of these for each rank. */
struct first_rows {
    int64_t of[TABLE_COUNT];
};

struct order {
    uint32_t kind, table;
    uint64_t size;
    union {
        struct {
            int64_t ranks, epoch, complete, strings;
        } begin; /* followed by WRITER_BUILD */
        struct {
            int64_t rows, chunk_rows;
        } shape;
        /* ORDER_STRINGS: the texts from this one on, each with its NUL. */
        int64_t first;
        struct {
            int64_t number, least_start, greatest_end;
        } chunk;
    };
};

#endif
