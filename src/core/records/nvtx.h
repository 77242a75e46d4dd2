/* The records of annotations and of threads' names. core/records.h gives the notation.
 *
 * Names are in the lane and not in the journal: a program may make millions of different ones, and
 * the journal would keep each in memory, under a lock and beyond the spool's limit. */
#ifndef RANKTRACE_CORE_RECORDS_NVTX_H
#define RANKTRACE_CORE_RECORDS_NVTX_H

/* clang-format off */
/* What the kernel now calls the lane's thread. */
#define RECORD_os_name(F)       F(TAIL, size)
#define RECORD_thread_end(F)    F(TIME, time)
/* What follows was done by this thread before there was a spool. */
#define RECORD_as_thread(F)     F(UNSIGNED, tid)
/* In the journal: RANKTRACE_NVTX_NAMES. */
#define RECORD_name_budget(F)   F(UNSIGNED, bytes)

/* These two belong to the next record below. A name that is too long for one tail begins in parts.
 * `color` is 1 more than the colour, and `payload` the bits of a double for both real types. */
#define RECORD_name_part(F)     F(TAIL, size)
#define RECORD_attributes(F)    F(UNSIGNED, category) F(UNSIGNED, color) F(UNSIGNED, payload_type) F(SIGNED, payload) F(UNSIGNED, name_lost)

/* The tail is the name, and `domain` a text. A pop has the level of its push, so one whose push is
 * not in the spool ends nothing else. */
#define RECORD_range_push(F)    F(TIME, time) F(UNSIGNED, domain) F(UNSIGNED, level) F(TAIL, size)
#define RECORD_range_pop(F)     F(TIME, time) F(UNSIGNED, domain) F(UNSIGNED, level)
#define RECORD_range_start(F)   F(TIME, time) F(UNSIGNED, domain) F(UNSIGNED, id) F(TAIL, size)
#define RECORD_range_end(F)     F(TIME, time) F(UNSIGNED, id)
#define RECORD_mark(F)          F(TIME, time) F(UNSIGNED, domain) F(TAIL, size)
#define RECORD_category_name(F) F(TIME, time) F(UNSIGNED, domain) F(UNSIGNED, category) F(TAIL, size)
#define RECORD_thread_name(F)   F(TIME, time) F(UNSIGNED, tid) F(UNSIGNED, by_nvtx) F(TAIL, size)
#define RECORD_id_push(F)       F(TIME, time) F(UNSIGNED, level) F(SIGNED, id)
#define RECORD_id_pop(F)        F(TIME, time) F(UNSIGNED, level)
/* clang-format on */

/* Up to PAYLOAD_FLOAT these are NVTX's own numbers. */
enum payload_type {
    PAYLOAD_NONE,
    PAYLOAD_UINT64,
    PAYLOAD_INT64,
    PAYLOAD_DOUBLE,
    PAYLOAD_UINT32,
    PAYLOAD_INT32,
    PAYLOAD_FLOAT,
    PAYLOAD_OTHER
};

#define NAME_NOT_KEPT "(name not kept)"

#endif
