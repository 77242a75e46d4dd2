/* The envelope that each request was last posted with, for the rare moment at which somebody asks.
 * It takes no lock and is never cleaned, so it may have forgotten a request, and has an old answer
 * for a handle that is no message now. Any thread. */
#ifndef RANKTRACE_PMPI_POSTED_H
#define RANKTRACE_PMPI_POSTED_H

#include "pmpi/envelope.h"
#include "pmpi/mode.h"

enum { POSTED_BITS = 12 };

struct posted {
    struct envelope envelope;
    uint64_t mode;
    uint64_t check; /* with the handle in it; it also exposes what two threads wrote at once */
};

extern struct posted posted_requests[1 << POSTED_BITS];

/* The one handle that MPI gives to all sends that complete at once, or 0. Nobody waits for it and
 * it cannot be cancelled, so it is not remembered: every thread would write to the same slot. */
extern int64_t always_complete_request;

/* Within MPI_Init, before any of the program's calls. */
void posted_start(void);

static inline struct posted *posted_slot(int64_t request)
{
    return &posted_requests[(uint64_t)request * 0x9e3779b97f4a7c15U >> (64 - POSTED_BITS)];
}

static inline uint64_t posted_check(int64_t request, const struct posted *posted)
{
    return (((uint64_t)request << 17) - (uint64_t)posted->envelope.comm + posted->mode) ^
           posted->envelope.rest;
}

/* `request` is 0 for a blocking call. */
static inline void posted_remember(unsigned mode, int64_t request, struct envelope envelope)
{
    if (!request || request == always_complete_request)
        return;
    struct posted posted = {envelope, mode, 0};
    posted.check = posted_check(request, &posted);
    *posted_slot(request) = posted;
}

static inline bool posted_find(int64_t request, struct posted *posted)
{
    *posted = *posted_slot(request);
    return posted->check == posted_check(request, posted);
}

#endif
