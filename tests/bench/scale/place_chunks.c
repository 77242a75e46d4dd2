/* Has the writer place CHUNKS chunks of /mpi/calls, the way that rank 0 passes them on. All are the
 * same generated one, whose times are as noisy as real ones.
 *
 *     PROGRAM TRACE CHUNKS */
#include "core/failure.h"
#include "core/hash.h"
#include "merge/chunks.h"
#include "merge/deflate.h"

#include <stdio.h>

static void make_chunk(struct bytes *deflated)
{
    static uint8_t room[CHUNK_ROWS * sizeof(struct mpi_calls_row)];
    struct planes planes = {sizeof(struct mpi_calls_row), CHUNK_ROWS, .bytes = room};
    struct mpi_calls_row row = {.finished = 1, .stack = -1, .count = 1};
    for (uint64_t i = 0; i < CHUNK_ROWS; i++) {
        uint64_t noise = hash_mix(hash_mix(1, i), 0);
        row.start = row.end + (int64_t)(noise % 1024);
        row.end = row.start + (int64_t)(noise >> 54);
        planes_add(&planes, (const uint8_t *)&row, 1);
    }
    deflate_planes(&planes, deflated);
}

int main(int argc, char **argv)
{
    if (argc != 3) {
        fprintf(stderr, "usage: %s TRACE CHUNKS\n", argv[0]);
        return 2;
    }
    int64_t chunks = strtol(argv[2], NULL, 10);
    struct bytes chunk = {0};
    struct delivery delivery;
    make_chunk(&chunk);
    delivery_open(&delivery, &(struct link){.members = 1}, argv[1]);
    delivery_order(&delivery, (struct order){ORDER_BEGIN, 0, sizeof WRITER_BUILD, .begin.ranks = 1},
                   WRITER_BUILD);
    for (enum table table = 0; table < TABLE_COUNT; table++) {
        int64_t rows = table == TABLE_mpi_calls ? chunks * CHUNK_ROWS : 0;
        delivery_order(&delivery, (struct order){ORDER_TABLE, table, .shape = {rows, CHUNK_ROWS}},
                       NULL);
    }
    for (int64_t number = 0; number < chunks; number++)
        delivery_order(
            &delivery,
            (struct order){ORDER_CHUNK, TABLE_mpi_calls, chunk.count, .chunk.number = number},
            chunk.at);
    delivery_close(&delivery);
    ARRAY_FREE(&chunk);
    if (failure())
        fprintf(stderr, "%s\n", failure());
    return failure() != NULL;
}
