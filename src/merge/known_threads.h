/* The threads of one rank, and their rows of /threads. A thread is more than its lane: it may have
 * made annotations before it had one, and others name it by its kernel id, which the kernel uses
 * again. The calls must come in order of time. All zeros to begin with. */
#ifndef RANKTRACE_MERGE_KNOWN_THREADS_H
#define RANKTRACE_MERGE_KNOWN_THREADS_H

#include "merge/share.h"

struct known_thread {
    int32_t tid;
    int32_t number;             /* -1 until it has a row */
    int64_t row;                /* of /threads */
    int32_t predecessor;        /* the one that had its kernel id before, or -1 */
    int32_t os_name, nvtx_name; /* strings */
    bool has_lane, ended;
    int64_t range, external_id; /* the innermost that it has pushed, or -1 */
};

struct known_threads {
    struct ARRAY_OF(struct known_thread) all;
    struct dictionary tids;
    struct ids latest; /* for each of those, the position in `all` + 1 */
    struct known_thread spare;
};

/* These two give a position in `all`, or -1 after a failure. The first is for a thread that has
 * taken a lane, the second for whichever has the id now. */
int32_t known_thread_of_lane(struct known_threads *threads, int32_t tid);
int32_t known_thread_by_id(struct known_threads *threads, int32_t tid);

/* Valid until the next of those two. */
static inline struct known_thread *known_thread(struct known_threads *threads, int32_t position)
{
    return position < 0 ? &threads->spare : &threads->all.at[position];
}

/* Gives the rows their names, and frees the state. */
void known_threads_end(struct known_threads *threads, struct share *share);

#endif
