/* Records the calls of the calling thread, MPI's and CUDA's alike. A call is in the spool from the
 * moment that it is entered, so a killed job shows where each thread was. Calls may nest. */
#ifndef RANKTRACE_CORE_CALLS_H
#define RANKTRACE_CORE_CALLS_H

#include "core/lane.h"

struct call {
    int64_t start;
    uint32_t site, depth;
    enum table table;
    /* What it takes to withdraw the `enter` record. `begin` is NULL if that was not stored. */
    uint8_t *begin, *end;
    int64_t time_before;
};

/* `site` is from journal_site. */
void call_enter(struct call *call, enum table table, uint32_t site);

/* For a call that began before there was a spool. */
void call_enter_since(struct call *call, enum table table, uint32_t site, int64_t start);

/* `result` is a text, or 0 for success. */
void call_leave(const struct call *call, uint32_t result);

/* Ends a poll that found nothing. Polls with no other record between them become one row. */
void call_leave_fruitless(const struct call *call);

#endif
