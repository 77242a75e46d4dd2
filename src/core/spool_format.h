/* The layout of a spool on disk, shared by its writer (spool.h) and its reader. Little-endian.
 *
 * A spool is a folder with two files. `live` is a header and then one block for each lane; it is
 * mapped, so it outlasts a killed process. A lane's block is appended to `log` when it is full,
 * and then reused. Lane 0 is the journal; each of the others is one thread's at a time.
 *
 * A lane that no thread ever takes is a parking place. Behind its header, which says that it is
 * empty, it may hold another lane's block as the log will have it. */
#ifndef RANKTRACE_CORE_SPOOL_FORMAT_H
#define RANKTRACE_CORE_SPOOL_FORMAT_H

#include "core/clock_fit.h"
#include "core/hash.h"

#include <assert.h>

#define SPOOL_PREFIX "ranktrace-spool-"
#define SPOOL_LIVE_FILE "live"
#define SPOOL_LOG_FILE "log"
#define SPOOL_MAGIC "ranktrace spool"

enum {
    SPOOL_VERSION = 2,
    SPOOL_BLOCK_SIZE = 64 << 10, /* also the room for the header; whole pages on every machine */
    SPOOL_BLOCK_MAGIC = 0x6b6c4272,
    SPOOL_LOG_ALIGNMENT = 32,
    SPOOL_JOURNAL_LANE = 0,
    SPOOL_MAX_KINDS = 256,
    SPOOL_MAX_TALLIES = 1536 /* pairs of a table and a cause that one rank loses rows by */
};

struct block_header {
    uint32_t magic, lane;
    uint64_t sequence;
    uint64_t size;     /* of the records that follow; raised only once a record is whole */
    uint64_t checksum; /* in the log only */
};

enum { BLOCK_CAPACITY = SPOOL_BLOCK_SIZE - sizeof(struct block_header) };

/* A block of the log is padded with zeros to this size. */
static inline uint64_t block_logged_size(const struct block_header *block)
{
    uint64_t size = sizeof *block + block->size;
    return (size + SPOOL_LOG_ALIGNMENT - 1) / SPOOL_LOG_ALIGNMENT * SPOOL_LOG_ALIGNMENT;
}

/* Of the padded records that follow the header in memory, and of the header. */
static inline uint64_t block_checksum(const struct block_header *block)
{
    typedef uint64_t words __attribute__((vector_size(16), may_alias, aligned(8)));
    const words *at = (const words *)(block + 1);
    words sum = {0};
    words weighted = {0};
    for (uint64_t left = block_logged_size(block) - sizeof *block; left; left -= sizeof *at) {
        sum += *at++;
        weighted += sum;
    }
    uint64_t all[] = {block->lane, block->sequence, block->size, sum[0],
                      sum[1],      weighted[0],     weighted[1]};
    return hash_bytes(all, sizeof all);
}

enum clock_phase { PHASE_INIT, PHASE_FINALIZE, CLOCK_PHASES };

struct clock_measurement {
    struct clock_point point;
    int64_t round_trip_ns;
    int32_t peer, round, exchanges, shared;
};

struct spool_clock {
    uint32_t phases; /* how many measurements there are; `map` is final when there are both */
    uint32_t tsc;
    struct clock_measurement measurements[CLOCK_PHASES];
    struct clock_map map;
};

struct loss_tally {
    uint64_t key; /* 0 while the tally is unused */
    int64_t count, start, end;
};

static inline uint64_t loss_key(uint32_t table, uint32_t cause)
{
    return ((uint64_t)table + 1) << 32 | cause;
}

/* What stands in for MPI when the spools of processes that never used it are joined. */
struct spool_unlinked {
    uint64_t counter_id;   /* equal where processes read one counter; 0 if that is unknown */
    int64_t wall_error_ns; /* the most that the kernel has said its wall clock is off; or -1 */
    /* By the wall clock. A task is the process that the launcher started for the rank. */
    int64_t process_started_ns, task_started_ns;
    uint32_t is_helper; /* its job is itself alone, and another process is the program */
    uint32_t applies;   /* 0 from MPI_Init on */
};

/* New fields go at the end, where older spools hold zeros. */
struct spool_header {
    char magic[16];
    uint32_t version, complete;
    uint64_t job;
    int32_t rank, ranks;
    uint8_t field_counts[SPOOL_MAX_KINDS];
    struct clock_pair started;
    /* The latest is pairs[beats % 2], so a kill never leaves half of one. */
    uint64_t beats;
    struct clock_pair pairs[2];
    struct spool_clock clock;
    struct loss_tally losses[SPOOL_MAX_TALLIES];
    int64_t backdated; /* how many ticks before `started` the earliest record is from */
    struct spool_unlinked unlinked;
    uint64_t identity;   /* spool_identity, from version 2 on */
    uint64_t former_job; /* what the launcher's variables gave, until the ranks agreed on `job` */
    uint32_t lanes;      /* how many blocks follow in `live` */
    uint16_t unmapped;   /* `live` is only as new as the last beat */
    uint16_t merged;     /* the job's trace is in place, and its spools are being deleted */
    int64_t uncounted_since; /* the counter at a pause whose counts were not all stored, or 0 */
};

static inline struct clock_pair spool_latest_pair(const struct spool_header *header)
{
    return header->pairs[header->beats % 2];
}

static inline uint64_t spool_identity(const struct spool_header *header)
{
    return hash_mix(hash_mix(header->job, (uint64_t)header->rank), (uint64_t)header->ranks);
}

/* The tally that has this key, or else the unused one where it belongs; -1 if all are in use. */
static inline int spool_find_tally(const struct spool_header *header, uint64_t key)
{
    for (uint64_t step = 0, first = hash_mix(0, key) >> 32; step < SPOOL_MAX_TALLIES; step++) {
        int at = (int)((first + step) % SPOOL_MAX_TALLIES);
        uint64_t found = __atomic_load_n(&header->losses[at].key, __ATOMIC_RELAXED);
        if (found == key || found == 0)
            return at;
    }
    return -1;
}

static_assert(offsetof(struct spool_header, merged) == 49758, "no field of a release may move");
static_assert(sizeof(struct spool_header) <= SPOOL_BLOCK_SIZE, "the header has one block");

#endif
