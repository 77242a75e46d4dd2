/* What the wrappers do with a call, in one word that each of them reads once. */
#ifndef RANKTRACE_PMPI_MODE_H
#define RANKTRACE_PMPI_MODE_H

#include <stdatomic.h>
#include <stdbool.h>

/* 0 is to pass calls on untouched. */
enum {
    MODE_RECORDS = 1,
    MODE_PAUSED = 2,
    MODE_QUERIES = 4,  /* they are recorded too */
    MODE_SWITCHED = 8, /* the switch has been thrown, and the next call follows it */
    MODE_WATCHES = 16, /* somebody wants to hear of the calls of one function */
    MODE_PAUSE = 32    /* the bits from here up count the pauses that have begun */
};

extern atomic_uint wrappers_mode;

static inline bool is_paused(unsigned mode)
{
    return __builtin_expect(mode & MODE_PAUSED, 0);
}

static inline unsigned pause_number(unsigned mode)
{
    return mode / MODE_PAUSE;
}

#endif
