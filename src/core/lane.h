/* A lane appends records to one block of the spool: reserve, fill, commit. It takes no lock, and
 * makes no system call until the block is full. Each thread has its own, `this_lane`. Any
 * other lane begins as all zeros, and keeps its block for good.
 *
 * put_send(lane, (struct send_record){...}) and the like give false when the record was not stored.
 * The caller then counts the row that is lost, if any, with lane_lose. A lane that has refused one
 * record refuses all later ones, so what it holds has no gaps. */
#ifndef RANKTRACE_CORE_LANE_H
#define RANKTRACE_CORE_LANE_H

#include "core/records.h"
#include "core/spool.h"

struct lane {
    uint8_t *cursor, *limit; /* a record may begin at the cursor while that is below the limit */
    struct block_header *block;
    int64_t last[CODING_DELTAS];
    uint8_t *polls_end;  /* where a run of polls ends, while nothing has followed it */
    uint32_t last_tally; /* offset in the block of that run's latest struct poll_tally, or 0 */
    uint32_t depth;      /* calls entered and not left */
    uint32_t name_hash;  /* of the thread's name as last recorded */
    bool stopped, lost_poll, exiting;
    enum loss_cause cause;
};

extern _Thread_local struct lane this_lane __attribute__((tls_model("initial-exec")));

/* Gives the lane an empty block, or its first. Keeps errno. */
__attribute__((cold)) bool lane_refill(struct lane *lane);
void lane_stop(struct lane *lane, enum loss_cause cause);
__attribute__((cold)) void lane_lose(const struct lane *lane, enum table table);

/* Whether a stopped lane can still store the end of a call whose beginning it holds. */
bool lane_has_spare_room(const struct lane *lane);

/* For records with a tail, which put_ would leave out: the fields first, then this. */
void lane_commit_tail(struct lane *lane, uint8_t *at, const void *tail, size_t size);

static inline bool lane_has_room(const struct lane *lane)
{
    return __builtin_expect(lane->cursor < lane->limit, 1);
}

static inline bool lane_reserve(struct lane *lane)
{
    return lane_has_room(lane) || lane_refill(lane);
}

static inline void lane_commit(struct lane *lane, uint8_t *end)
{
    lane->cursor = end;
    __atomic_store_n(&lane->block->size, end - (uint8_t *)(lane->block + 1), __ATOMIC_RELEASE);
}

static inline __attribute__((always_inline)) uint8_t *lane_encode(struct lane *lane, uint8_t *at,
                                                                  enum coding coding, int64_t field)
{
    uint64_t value = (uint64_t)field;
    bool far = coding == CODING_HANDLE && (value ^ (uint64_t)lane->last[coding]) >> 26;
    if (far)
        handle_swap(lane->last);
    /* The usual cases, which the general code below would write the same. */
    if ((coding == CODING_HANDLE || coding == CODING_COMM) &&
        __builtin_expect(field == lane->last[coding], 1)) {
        *at = far;
        return at + 1;
    }
    if (coding == CODING_SIGNED && __builtin_expect(value < 64, 1)) {
        *at = (uint8_t)(value << 1);
        return at + 1;
    }
    if (coding < CODING_DELTAS) {
        value -= (uint64_t)lane->last[coding];
        lane->last[coding] = field;
    }
    /* Whether a time takes one byte or two cannot be predicted, so it always takes two. */
    if (coding == CODING_TIME && __builtin_expect(value < 1 << 13, 1)) {
        at[0] = (uint8_t)(value << 1 | 0x80);
        at[1] = (uint8_t)(value >> 6);
        return at + 2;
    }
    if (coding < CODING_DELTAS || coding == CODING_SIGNED)
        value = value << 1 ^ -(value >> 63);
    if (coding == CODING_HANDLE)
        value = value << 1 | far;
    for (; __builtin_expect(value >= 0x80, 0); value >>= 7)
        *at++ = (uint8_t)(value | 0x80);
    *at++ = (uint8_t)value;
    return at;
}

/* fill_ writes a record into reserved room and gives its end; put_ does all three steps. */
#define F(coding, name) at = lane_encode(lane, at, CODING_##coding, record.name);
#define R(name)                                                                                    \
    static inline __attribute__((always_inline))                                                   \
    uint8_t *fill_##name(struct lane *lane, struct name##_record record)                           \
    {                                                                                              \
        uint8_t *at = lane->cursor;                                                                \
        *at++ = KIND_##name;                                                                       \
        RECORD_##name(F) return at;                                                                \
    }                                                                                              \
    static inline __attribute__((always_inline)) bool put_##name(struct lane *lane,                \
                                                                 struct name##_record record)      \
    {                                                                                              \
        if (!lane_reserve(lane))                                                                   \
            return false;                                                                          \
        lane_commit(lane, fill_##name(lane, record));                                              \
        return true;                                                                               \
    }
RECORDS(R)
#undef R
#undef F

#endif
