#include "pmpi/waiting.h"

#include "core/clock.h"

#include <sched.h>

enum { YIELD_FOR_NS = 200000, LONGEST_SLEEP_NS = 500000 };

/* Sleeping an eighth of the time waited so far makes no wait more than an eighth longer. */
void wait_a_little(int64_t since)
{
    int64_t waited = clock_monotonic_ns() - since;
    if (waited < YIELD_FOR_NS)
        sched_yield();
    else
        clock_sleep(waited / 8 < LONGEST_SLEEP_NS ? waited / 8 : LONGEST_SLEEP_NS);
}

bool wait_for(MPI_Request *request, int64_t limit_ns)
{
    /* Open MPI looks at its sockets only in some of its polls. */
    enum { POLLS_AT_A_TIME = 16 };
    for (int64_t since = clock_monotonic_ns();; wait_a_little(since)) {
        for (int poll = 0; poll < POLLS_AT_A_TIME; poll++) {
            int done = 0;
            if (pmpi.Test(request, &done, MPI_STATUS_IGNORE) != MPI_SUCCESS || done)
                return done;
        }
        if (limit_ns >= 0 && clock_monotonic_ns() - since > limit_ns)
            return false;
    }
}
