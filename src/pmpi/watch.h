/* Wait and Test null the handles that they complete, so a wrapper copies them before the call, and
 * supplies statuses where the program ignores them. Any thread; errno is kept. */
#ifndef RANKTRACE_PMPI_WATCH_H
#define RANKTRACE_PMPI_WATCH_H

#include "pmpi/followed.h"
#include "pmpi/fortran.h"
#include "pmpi/wrapper.h"

enum { WATCH_FEW = 16 };

enum language { LANGUAGE_C, LANGUAGE_FORTRAN, LANGUAGE_F08 };

struct watch {
    enum language language; /* the caller sets this and the next, and the rest to zero */
    unsigned mode;
    int count;
    const void *requests;
    MPI_Request *before;
    MPI_Status *statuses;
    struct followed *claimed;
};

/* On the wrapper's stack. More requests than this are watched on the heap. */
struct watch_room {
    MPI_Request before[WATCH_FEW];
    MPI_Status statuses[WATCH_FEW];
};

/* Room for the handles and then the statuses. Without it the lane stops, since their completions
 * cannot be recorded. */
MPI_Request *watch_allocate(int count, int statuses);
void watch_free(MPI_Request *room);

static inline MPI_Request watch_request_now(const struct watch *watch, int index)
{
    return watch->language == LANGUAGE_C
               ? ((const MPI_Request *)watch->requests)[index]
               : fortran_request(((const MPI_Fint *)watch->requests)[index]);
}

static inline int64_t watch_place(const struct watch *watch, int index)
{
    size_t size = watch->language == LANGUAGE_C ? sizeof(MPI_Request) : sizeof(MPI_Fint);
    return PLACE(watch->requests) + (int64_t)size * index;
}

/* Fortran counts from 1, but the mpi_f08 of MPICH before 4.1 hands out C's indices. */
static inline int watch_from_zero(const struct watch *watch, int index)
{
#if defined(MPICH_NUMVERSION) && MPICH_NUMVERSION < 40100000
    return index - (watch->language == LANGUAGE_FORTRAN);
#else
    return index - (watch->language != LANGUAGE_C);
#endif
}

static inline bool watch_was_live(const struct watch *watch, int index)
{
    return index >= 0 && index < watch->count && watch->before[index] != pmpi.request_null;
}

/* If not, a paused call needs no leave_ (completions.h). */
static inline bool is_watching(const struct watch *watch)
{
    return watch->count > 0;
}

static inline void watch_handles(struct watch *watch, struct watch_room *room, int count,
                                 const void *requests, int statuses)
{
    if (count <= 0 || !requests)
        return;
    bool few = __builtin_expect(count <= WATCH_FEW, 1);
    watch->before = few ? room->before : watch_allocate(count, statuses);
    if (!watch->before)
        return;
    watch->statuses = few ? room->statuses : (MPI_Status *)(watch->before + count);
    watch->count = count;
    watch->requests = requests;
    for (int i = 0; i < count; i++) {
        watch->before[i] = watch_request_now(watch, i);
        /* MPI need not fill in the status of a send, and what it leaves there is recorded. */
        if (i < statuses)
            watch->statuses[i] = (MPI_Status){0};
    }
}

/* Gives the statuses to pass on: the program's, or `own` of ours. */
static inline MPI_Status *watch_begin(struct watch *watch, struct watch_room *room, int count,
                                      const void *requests, MPI_Status *statuses, int own)
{
    bool wildcards = atomic_load_explicit(&followed_wildcards, memory_order_relaxed);
    if (!is_paused(watch->mode) || wildcards)
        watch_handles(watch, room, count, requests, own);
    if (!is_watching(watch) || !own)
        watch->statuses = statuses;
    if (wildcards && is_watching(watch))
        watch->claimed = followed_claim(watch->before, count);
    return watch->statuses;
}

static inline void watch_end(const struct watch *watch)
{
    if (__builtin_expect(watch->claimed != NULL, 0))
        followed_release(watch->claimed);
    if (__builtin_expect(watch->count > WATCH_FEW, 0))
        watch_free(watch->before);
}

#endif
