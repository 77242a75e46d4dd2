/* The steps that every wrapper takes. Any thread. */
#ifndef RANKTRACE_PMPI_WRAPPER_H
#define RANKTRACE_PMPI_WRAPPER_H

#include "core/calls.h"
#include "pmpi/library.h"
#include "stack/call_site.h"

#include <stdatomic.h>

#define EXPORTED __attribute__((visibility("default")))
#define MPI_CALLEE(name)                                                                           \
    {                                                                                              \
        TABLE_mpi_calls, name, "MPI_SUCCESS"                                                       \
    }

enum recording_level { RECORD_NOTHING, RECORD_CALLS, RECORD_QUERIES };

/* The lifecycle sets the first and reads the second. */
extern atomic_int wrappers_recording;
extern atomic_bool wrappers_saw_session;

bool is_mpi_library_code(const void *address);

/* MPI libraries call MPI_ functions themselves, as ROMIO does. A call from one of the program's
 * callbacks is also inside another call, but is still the program's. */
static inline bool wrapper_records(enum recording_level level, const void *return_address)
{
    return atomic_load_explicit(&wrappers_recording, memory_order_acquire) >= (int)level &&
           (this_lane.depth == 0 || !is_mpi_library_code(return_address));
}

static inline void wrapper_enter(struct call *call, const struct callee *callee,
                                 const void *return_address)
{
    call_enter(call, TABLE_mpi_calls, call_site(callee, return_address));
}

int error_class(int code);

/* The name of the code's class, as a text of the journal. */
uint32_t error_text(int code);

static inline void wrapper_leave(const struct call *call, int result)
{
    call_leave(call, result == MPI_SUCCESS ? 0 : error_text(result));
}

static inline void wrapper_leave_poll(const struct call *call, int result, const int *flag)
{
    if (result == MPI_SUCCESS && !*flag)
        call_leave_fruitless(call);
    else
        wrapper_leave(call, result);
}

#endif
