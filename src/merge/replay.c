#include "merge/replay.h"

#include "core/failure.h"
#include "merge/call_rows.h"
#include "merge/counter_rows.h"
#include "merge/cpu_rows.h"
#include "merge/gpu_rows.h"
#include "merge/heap.h"
#include "merge/mpi_rows.h"
#include "merge/nccl_rows.h"
#include "merge/range_rows.h"

struct lane_replay {
    struct record_reader reader;
    struct record waiting; /* the next record that has a time */
    struct thread_calls calls;
};

struct replay {
    struct conversion *conversion;
    struct ARRAY_OF(struct lane_replay) lanes;
    struct mpi_rows mpi;
    struct gpu_rows gpu;
    struct range_rows ranges;
    struct nccl_rows nccl;
    struct counter_rows counter;
    struct cpu_rows cpu;
};

/* In the order of how often their records come. */
static inline void take(struct replay *replay, struct lane_replay *lane)
{
    struct conversion *conversion = replay->conversion;
    struct thread_calls *calls = &lane->calls;
    const struct record *record = &lane->waiting;
    if (record->kind == KIND_enter)
        call_rows_enter(conversion, calls, record->enter.site);
    else if (record->kind == KIND_leave)
        call_rows_leave(conversion, calls, record->leave.result);
    else if (!mpi_rows_take(conversion, &replay->mpi, &calls->position, record) &&
             !call_rows_take(conversion, calls, record) &&
             !gpu_rows_take(conversion, &replay->gpu, &calls->position, record) &&
             !range_rows_take(conversion, &replay->ranges, calls, record) &&
             !cpu_rows_take(conversion, &replay->cpu, record) &&
             !counter_rows_take(conversion, &replay->counter, calls, record) &&
             !nccl_rows_take(conversion, &replay->nccl, calls, record))
        conversion_damaged(conversion, calls->position.now);
}

static void end_early(struct conversion *conversion, int64_t time)
{
    if (spool_may_lag(&conversion->spool->header))
        conversion->unsaved = true;
    else
        conversion_damaged(conversion, time);
}

/* Takes the records that belong to the lane's present moment, and says when its next one is. Calls
 * that begin together are ordered by thread, and a new thread's number will be the highest. */
static inline bool advance(struct replay *replay, uint32_t index, struct heap_item *next)
{
    struct lane_replay *lane = &replay->lanes.at[index];
    int64_t now = lane->calls.position.now;
    for (;;) {
        bool more = record_read(&lane->reader, &lane->waiting);
        if (lane->reader.blocks.gap) {
            lane->reader.blocks.gap = false;
            conversion_damaged(replay->conversion, now);
            call_rows_interrupt(replay->conversion, &lane->calls);
        }
        if (!more) {
            if (!lane->reader.blocks.has_ended)
                end_early(replay->conversion, now);
            return false;
        }
        if (lane->waiting.timed)
            break;
        take(replay, lane);
    }
    /* A thread that moves to another core may see its counter step back a little. */
    int64_t time = clock_map_time(&replay->conversion->clock, lane->waiting.fields[0]);
    *next = (struct heap_item){time > now ? time : now, (uint32_t)lane->calls.thread, index};
    return true;
}

/* Plays the lane that is first for as long as it stays so, but for a look at failures. */
static void play_first(struct replay *replay, struct heap *heap)
{
    enum { MOMENTS_AT_A_TIME = 1024 };
    struct conversion *conversion = replay->conversion;
    struct heap_item next = heap->at[0];
    struct lane_replay *lane = &replay->lanes.at[next.stream];
    int64_t second = heap_second_key(heap);
    int moments = 0;
    do {
        lane->calls.position.now = next.key;
        conversion->until = greatest(conversion->until, next.key);
        take(replay, lane);
        if (!advance(replay, next.stream, &next)) {
            heap_pop(heap);
            return;
        }
    } while (next.key < second && ++moments < MOMENTS_AT_A_TIME);
    heap_replace(heap, next);
}

static void open_lanes(struct replay *replay)
{
    const struct spool_reader *spool = replay->conversion->spool;
    for (size_t first = 0; first < spool->blocks.count;) {
        struct lane_replay lane = {.reader.blocks = block_stream_at(spool, first)};
        first = lane.reader.blocks.end;
        call_rows_begin(&lane.calls, replay->conversion->from);
        if (lane.reader.blocks.lane != SPOOL_JOURNAL_LANE && !ARRAY_PUSH(&replay->lanes, lane))
            return;
    }
    /* A spool has a thread's lane from its beginning, and lanes are numbered without holes. */
    size_t count = replay->lanes.count;
    if (count == 0 || count + 1 < spool->header.lanes)
        conversion_damaged(replay->conversion, replay->conversion->from);
    else if (replay->lanes.at[count - 1].reader.blocks.lane != count)
        end_early(replay->conversion, replay->conversion->from);
}

void replay(struct conversion *conversion)
{
    struct replay replay = {.conversion = conversion};
    struct heap heap = {0};
    struct heap_item next;
    open_lanes(&replay);
    for (uint32_t i = 0; i < replay.lanes.count; i++)
        if (advance(&replay, i, &next))
            heap_push(&heap, next);

    while (heap.count && !failure())
        play_first(&replay, &heap);

    for (size_t i = 0; i < replay.lanes.count; i++) {
        call_rows_end(conversion, &replay.lanes.at[i].calls);
        block_stream_free(&replay.lanes.at[i].reader.blocks);
    }
    mpi_rows_end(conversion, &replay.mpi);
    gpu_rows_end(conversion, &replay.gpu);
    range_rows_end(conversion, &replay.ranges);
    nccl_rows_end(conversion, &replay.nccl);
    cpu_rows_end(conversion, &replay.cpu);
    counter_rows_end(conversion, &replay.counter);
    known_threads_end(&conversion->known_threads, conversion->share);
    ARRAY_FREE(&replay.lanes);
    ARRAY_FREE(&heap);
}
