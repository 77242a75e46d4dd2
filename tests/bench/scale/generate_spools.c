/* Writes the spools of a job that never ran, through the real lanes. Every record is generated.
 *
 *     PROGRAM FOLDER RANKS STEPS KERNELS
 *
 * In each step a rank launches KERNELS kernels, sends to the next rank and receives from the one
 * before, and joins an all-reduce of its host's ranks and one of all. SLOW_RANK comes late to them.
 */
#include "core/failure.h"
#include "core/journal.h"
#include "core/options.h"
#include "core/switches.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum { RANKS_A_HOST = 8, SLOW_RANK = 2, WORLD = 1, HOST, HALO_BYTES = 65536 };
/* A tick is a nanosecond. */
enum { BEGINNING = 1000000, LAUNCH_NS = 6000, DELAY_NS = 5000000, CALL_NS = 4000 };
#define EPOCH INT64_C(1700000000000000000)

static struct {
    int rank, ranks;
    long steps, kernels;
    int64_t now, launches;
    uint64_t draws;
} job;

static int64_t noise(int64_t limit)
{
    return (int64_t)(hash_mix(hash_mix((uint64_t)job.rank, ++job.draws), 0) % (uint64_t)limit);
}

static uint32_t mpi_site(const char *name, int line)
{
    struct frame_record frame = {.origin = FRAME_OF_PYTHON,
                                 .function = journal_text("main"),
                                 .file = journal_text("generated.py"),
                                 .line = line};
    return journal_site(TABLE_mpi_calls, name, "MPI_SUCCESS", journal_frame(frame));
}

static void enter(uint32_t site)
{
    put_enter(&this_lane, (struct enter_record){job.now += noise(CALL_NS / 4), site});
}

/* A call ends no earlier than `until`, and within CALL_NS of that or of the last one's end. */
static void leave(int64_t until)
{
    job.now = (job.now > until ? job.now : until) + CALL_NS / 4 + noise(CALL_NS / 2);
    put_leave(&this_lane, (struct leave_record){job.now, 0});
}

static void call(uint32_t site, int64_t until)
{
    enter(site);
    leave(until);
}

static void add_comm(int64_t handle, enum comm_origin origin, struct rank_run run)
{
    put_comm(&this_lane, (struct comm_record){.comm = handle,
                                              .origin = origin,
                                              .parent = WORLD,
                                              .group = journal_bytes(&run, sizeof run)});
}

static void describe(void)
{
    char host[32];
    char uuid[32];
    snprintf(host, sizeof host, "generated%d", job.rank / RANKS_A_HOST);
    snprintf(uuid, sizeof uuid, "generated-%d", job.rank);
    struct process_record process = {journal_text(host), 1, .program = journal_text("generated")};
    struct device_record device = {0, journal_text(uuid), .name = journal_text("generated GPU")};
    unsigned parts = PART_mpi | PART_cuda | PART_gpu;
    struct switched_record switched = {BEGINNING, parts, journal_text("start"), parts};
    struct lane *journal = journal_lock();
    put_process(journal, process);
    put_device(journal, device);
    put_switched(journal, switched);
    journal_unlock();
}

#define SHAPE .grid_x = 1024, .grid_y = 1, .grid_z = 1, .block_x = 256, .block_y = 1, .block_z = 1

static void launch(uint32_t site, uint32_t name)
{
    enter(site);
    put_correlation(&this_lane, (struct correlation_record){++job.launches});
    leave(0);
    put_launch(&this_lane,
               (struct launch_record){CALL_HAS_DEVICE | CALL_HAS_CONTEXT | CALL_HAS_STREAM,
                                      .context = 1, .stream = 7, .name = name, SHAPE});
    put_kernel(&this_lane,
               (struct kernel_record){job.now, 500 + noise(100), job.launches, .context = 1,
                                      .stream = 7, .name = name, SHAPE, .registers = 32});
}

/* Each wait ends at a time that all ranks know, and that the slow one has arrived by. */
static void take_steps(void)
{
    uint32_t launching = journal_site(TABLE_cuda_calls, "cudaLaunchKernel", "cudaSuccess", 0);
    uint32_t kernel = journal_text("sweep");
    uint32_t exchange = mpi_site("MPI_Sendrecv", 30);
    uint32_t reduce[] = {mpi_site("MPI_Allreduce", 40), mpi_site("MPI_Allreduce", 50)};
    int next = (job.rank + 1) % job.ranks;
    int previous = (job.rank + job.ranks - 1) % job.ranks;
    int64_t length = job.kernels * LAUNCH_NS + DELAY_NS + 8L * CALL_NS;
    for (int64_t step = 0, begins = 2L * BEGINNING; step < job.steps; step++, begins += length) {
        int64_t launched = begins + job.kernels * LAUNCH_NS;
        int64_t late = launched + DELAY_NS + CALL_NS;
        job.now = begins;
        for (long i = 0; i < job.kernels; i++)
            launch(launching, kernel);
        job.now = job.rank == SLOW_RANK ? launched + DELAY_NS : job.now;
        call(exchange, previous == SLOW_RANK ? late : launched + CALL_NS);
        put_send(&this_lane, (struct send_record){WORLD, next, 0, HALO_BYTES, 0});
        put_receive(&this_lane, (struct receive_record){WORLD, previous, 0, HALO_BYTES, 0});
        call(reduce[0], (job.rank < RANKS_A_HOST ? late : launched) + 3L * CALL_NS);
        put_collective(&this_lane, (struct collective_record){HOST, RECORD_ANY, 8, 8});
        call(reduce[1], late + 5L * CALL_NS);
        put_collective(&this_lane, (struct collective_record){WORLD, RECORD_ANY, 8, 8});
    }
}

static void set_clock(struct spool_header *header)
{
    struct clock_point first = {BEGINNING, EPOCH, 0};
    struct clock_point last = {job.now, EPOCH + job.now - BEGINNING, 0};
    header->clock = (struct spool_clock){
        CLOCK_PHASES, 0, {{first, .peer = -1}, {last, .peer = -1}}, clock_fit(first, last, 1)};
    header->pairs[0] = header->pairs[1] =
        (struct clock_pair){last.counter, last.counter, last.time};
}

static bool write_spool(const char *folder)
{
    job.now = BEGINNING;
    if (!spool_open(&(struct spool_settings){
            folder, INT64_MAX, 1, job.rank, job.ranks, {BEGINNING, BEGINNING, EPOCH}}))
        return false;
    describe();
    int first = job.rank - job.rank % RANKS_A_HOST;
    int on_host = job.ranks - first < RANKS_A_HOST ? job.ranks - first : RANKS_A_HOST;
    call(mpi_site("MPI_Init", 10), BEGINNING + CALL_NS);
    add_comm(WORLD, ORIGIN_WORLD, (struct rank_run){0, 1, job.ranks});
    call(mpi_site("MPI_Comm_split_type", 20), 0);
    add_comm(HOST, ORIGIN_PARENT, (struct rank_run){first, 1, on_host});
    take_steps();
    call(mpi_site("MPI_Finalize", 60), 0);
    set_clock(spool_header());
    int unused;
    spool_close(true, &unused, &unused);
    return !failure();
}

/* A process has one spool. */
int main(int argc, char **argv)
{
    if (argc != 5) {
        fprintf(stderr, "usage: %s FOLDER RANKS STEPS KERNELS\n", argv[0]);
        return 2;
    }
    job.ranks = (int)strtol(argv[2], NULL, 10);
    job.steps = strtol(argv[3], NULL, 10);
    job.kernels = strtol(argv[4], NULL, 10);
    int status = 0;
    for (; job.rank < job.ranks && status == 0; job.rank++) {
        pid_t child = fork();
        if (child == 0)
            _exit(write_spool(argv[1]) ? 0 : (fprintf(stderr, "%s\n", failure()), 1));
        if (child < 0 || waitpid(child, &status, 0) < 0)
            return 1;
    }
    return status != 0;
}
