/* One generated spool, written by the real lanes from several threads, and read back in many ways.
 */
#include "unit.h"

#include "core/calls.h"
#include "core/files.h"
#include "core/journal.h"
#include "core/options.h"
#include "merge/convert.h"
#include "merge/record_reader.h"

#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

enum { THREADS = 3, ROUNDS = 2500, LONG_NAME = 100000 };

static struct {
    int live_fd, log_fd;
    uint32_t send, test, launch, kernel;
} spool;

static int64_t size_in_round(int64_t round)
{
    return (int64_t)(hash_mix(1, (uint64_t)round) >> (1 + round % 63));
}

static void *record_rounds(void *thread)
{
    int64_t tag = (intptr_t)thread;
    for (int64_t round = 0; round < ROUNDS; round++) {
        struct call call;
        int64_t handle = round % 2 ? 0x7f0000001000 + tag : -0x54000000 + tag;
        call_enter(&call, TABLE_mpi_calls, spool.send);
        call_leave(&call, 0);
        put_request(&this_lane, (struct request_record){handle, tag, USE_ONCE});
        put_send(&this_lane, (struct send_record){5, 0, tag, size_in_round(round), 0});
        for (int poll = 0; poll < 3; poll++) {
            call_enter(&call, TABLE_mpi_calls, spool.test);
            poll < 2 ? call_leave_fruitless(&call) : call_leave(&call, 0);
        }
        put_complete(&this_lane, (struct complete_record){.handle = handle, .place = tag});

        uint32_t id = (uint32_t)(round * THREADS + tag - 1000);
        call_enter(&call, TABLE_cuda_calls, spool.launch);
        put_correlation(&this_lane, (struct correlation_record){id});
        call_leave(&call, 0);
        put_kernel(&this_lane, (struct kernel_record){clock_now(), 10, id, .name = spool.kernel,
                                                      .grid_x = tag});
    }
    return NULL;
}

__attribute__((constructor)) static void record(void)
{
    static char name[LONG_NAME + 1];
    clock_choose(COUNTER_AUTO);
    spool_open(&(struct spool_settings){".", 1 << 30, 1, 0, 1, clock_pair_now()});
    spool.send = journal_site(TABLE_mpi_calls, "MPI_Isend", "MPI_SUCCESS", 0);
    spool.test = journal_site(TABLE_mpi_calls, "MPI_Test", "MPI_SUCCESS", 0);
    spool.launch = journal_site(TABLE_cuda_calls, "cudaLaunchKernel", "cudaSuccess", 0);
    spool.kernel = journal_text(memset(name, 'k', LONG_NAME));
    uint32_t group = journal_bytes(&(struct rank_run){0, 0, 1}, sizeof(struct rank_run));
    put_comm(&this_lane, (struct comm_record){.comm = 5, .origin = ORIGIN_WORLD, .group = group});
    pthread_t threads[THREADS];
    for (intptr_t i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, record_rounds, (void *)i);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    spool_beat();
    spool_close(true, &spool.live_fd, &spool.log_fd);
    spool.live_fd = dup(spool.live_fd);
    spool.log_fd = dup(spool.log_fd);
    spool_release(true);
}

static struct share *converted(int live_fd, int log_fd)
{
    static const char *const folders[] = {".", NULL};
    static struct share share;
    share = (struct share){.ranks = 1, .rank_count = 1, .scratch_folders = folders};
    assert_true(share_open(&share));
    convert_rank(&share, 0, live_fd, log_fd);
    return &share;
}

#define ROW(share, table, index)                                                                   \
    (*(const struct table##_row *)rows_at((share)->tables[TABLE_##table], index))

TEST(every_record_becomes_its_row)
{
    struct share *share = converted(spool.live_fd, spool.log_fd);
    assert_null(failure());
    assert_int_equal(share->tables[TABLE_losses]->count, 0);
    assert_int_equal(share->tables[TABLE_threads]->count, THREADS);
    assert_int_equal(share->tables[TABLE_mpi_calls]->count, THREADS * ROUNDS * 3);
    assert_int_equal(share->tables[TABLE_mpi_sends]->count, THREADS * ROUNDS);
    assert_int_equal(share->tables[TABLE_gpu_kernels]->count, THREADS * ROUNDS);
    int32_t tid_of_tag[THREADS];
    for (int64_t i = 0; i < (int64_t)THREADS * ROUNDS; i++) {
        struct mpi_sends_row send = ROW(share, mpi_sends, i);
        struct mpi_calls_row call = ROW(share, mpi_calls, send.call);
        assert_int_equal(send.bytes, size_in_round(send.seq));
        assert_true(send.done > send.call);
        assert_int_equal(ROW(share, mpi_calls, send.done).thread, call.thread);
        tid_of_tag[send.tag] = call.thread;
    }
    for (int64_t i = 0; i < (int64_t)THREADS * ROUNDS; i++) {
        struct gpu_kernels_row kernel = ROW(share, gpu_kernels, i);
        assert_int_equal(ROW(share, cuda_calls, kernel.call).thread, tid_of_tag[kernel.grid_x]);
        assert_int_equal(dictionary_key_size(&share->strings, kernel.name), LONG_NAME);
    }
    share_free(share);
}

static int copy_of(int fd, struct bytes *bytes)
{
    bytes->count = (size_t)lseek(fd, 0, SEEK_END);
    bytes->at = allocate(bytes->count, 1);
    file_read_at(fd, bytes->at, bytes->count, 0);
    int copy = memfd_create("copy", 0);
    assert_true(file_write_at(copy, bytes->at, bytes->count, 0));
    return copy;
}

/* What a kill between logging a block and emptying it leaves, with the log's copy whole or torn. */
TEST(a_block_that_is_both_logged_and_live_counts_once)
{
    struct bytes live = {0};
    struct bytes log = {0};
    int log_fd = copy_of(spool.log_fd, &log);
    close(copy_of(spool.live_fd, &live));
    struct block_header *block = (struct block_header *)(live.at + 3L * SPOOL_BLOCK_SIZE);
    block->checksum = block_checksum(block);
    for (uint64_t torn = 0; torn < 2; torn++) {
        assert_int_equal(ftruncate(log_fd, (off_t)log.count), 0);
        assert_true(file_write_at(log_fd, block, torn ? sizeof *block : block_logged_size(block),
                                  log.count + 4096));
        struct share *share = converted(spool.live_fd, log_fd);
        assert_int_equal(share->tables[TABLE_losses]->count, 0);
        assert_int_equal(share->tables[TABLE_gpu_kernels]->count, THREADS * ROUNDS);
        share_free(share);
    }
    close(log_fd);
    ARRAY_FREE(&live);
    ARRAY_FREE(&log);
}

/* With the checksums mended, so that the damage reaches the decoder. */
TEST(damage_is_survived_and_no_reference_points_outside_its_table)
{
    int noticed = 0;
    for (int trial = 0; trial < 60; trial++) {
        struct bytes log = {0};
        int log_fd = copy_of(spool.log_fd, &log);
        for (size_t at = 0; at < log.count;) {
            struct block_header *block = (struct block_header *)(log.at + at);
            for (int hits = block->lane || trial % 4 == 0 ? 3 : 0; hits > 0; hits--)
                ((uint8_t *)(block + 1))[random_below((int64_t)block->size)] =
                    (uint8_t)random_word();
            block->checksum = block_checksum(block);
            at += block_logged_size(block);
        }
        assert_true(file_write_at(log_fd, log.at, log.count, 0));
        struct share *share = converted(spool.live_fd, log_fd);
        assert_null(failure());
        for (int64_t i = 0; i < share->tables[TABLE_mpi_sends]->count; i++)
            assert_in_range(ROW(share, mpi_sends, i).done + 1, 0,
                            share->tables[TABLE_mpi_calls]->count);
        noticed += share->uncounted_losses > 0;
        share_free(share);
        close(log_fd);
        ARRAY_FREE(&log);
    }
    assert_in_range(noticed, 50, 60);
}

TEST(a_spool_with_fewer_fields_reads_the_rest_as_zero)
{
    static struct spool_reader older;
    static const uint8_t records[] = {KIND_send, 10, 3, KIND_send, 1, 4};
    older.header.field_counts[KIND_send] = 2;
    struct record_reader reader = {.blocks.spool = &older, .at = records, .end = records + 6};
    struct record record;
    assert_true(record_read(&reader, &record));
    assert_memory_equal(&record.send, &((struct send_record){5, -2, 0, 0, 0}), sizeof record.send);
    assert_true(record_read(&reader, &record));
    assert_memory_equal(&record.send, &((struct send_record){4, 2, 0, 0, 0}), sizeof record.send);
    assert_false(record_read(&reader, &record) || reader.blocks.gap);
}

TEST(a_newer_spool_is_refused_by_name)
{
    static struct spool_header header = {SPOOL_MAGIC, .version = SPOOL_VERSION + 1, .ranks = 1};
    int fd = memfd_create("newer", 0);
    assert_true(file_write_at(fd, &header, sizeof header, 0));
    assert_false(spool_read_header(fd, &header));
    assert_failure_names("version 3");
    close(fd);
}

TEST(a_few_damaged_groups_cannot_take_much_memory)
{
    struct groups groups = {0};
    for (int32_t i = 0; i < 100; i++)
        groups_add(&groups, &(struct rank_run){-1, 0, 1000000 + i}, sizeof(struct rank_run), 4);
    assert_int_equal(groups.members.count, 1000000);
    assert_int_equal(groups_add(&groups, &(struct rank_run){0, 1, 4}, sizeof(struct rank_run), 4),
                     1);
    groups_free(&groups);
}

TEST(losses_of_every_table_have_tallies_of_their_own)
{
    static const enum loss_cause causes[] = {LOSS_SPOOL_LIMIT, LOSS_SPOOL_FAILED,
                                             LOSS_CAUSE_COUNT - 1};
    for (int round = 0; round < 2; round++)
        for (enum table table = 0; table < TABLE_COUNT; table++)
            for (size_t i = 0; i < COUNT_OF(causes); i++)
                loss_add(table, causes[i], 1 + table + 1000 * (int64_t)i, 0, 1);
    for (enum table table = 0; table < TABLE_COUNT; table++) {
        for (size_t i = 0; i < COUNT_OF(causes); i++)
            assert_int_equal(spool_losses(spool_header(), table, causes[i]).count,
                             2 * (1 + table + 1000 * i));
        assert_int_equal(spool_losses(spool_header(), table, LOSS_DROPPED).count, 0);
    }
    memset(spool_header()->losses, 0, sizeof spool_header()->losses);
}

RUN(CASE(a_few_damaged_groups_cannot_take_much_memory),
    CASE(losses_of_every_table_have_tallies_of_their_own), CASE(every_record_becomes_its_row),
    CASE(a_block_that_is_both_logged_and_live_counts_once),
    CASE(damage_is_survived_and_no_reference_points_outside_its_table),
    CASE(a_spool_with_fewer_fields_reads_the_rest_as_zero), CASE(a_newer_spool_is_refused_by_name))
