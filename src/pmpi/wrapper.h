/* The steps that every wrapper takes. Any thread. */
#ifndef RANKTRACE_PMPI_WRAPPER_H
#define RANKTRACE_PMPI_WRAPPER_H

#include "core/calls.h"
#include "pmpi/library.h"
#include "pmpi/pause.h"
#include "stack/call_site.h"

#include <stdatomic.h>

#define EXPORTED __attribute__((visibility("default")))
#define MPI_CALLEE(name)                                                                           \
    {                                                                                              \
        TABLE_mpi_calls, name, "MPI_SUCCESS"                                                       \
    }

/* For the lifecycle. */
extern atomic_bool wrappers_saw_session;

/* Calls what the lifecycle has put here, once. */
extern void (*_Atomic wrappers_on_abort)(void);
void wrapper_tell_of_abort(void);

bool is_mpi_library_code(const void *address);

/* MPI libraries call MPI_ functions themselves, as ROMIO does. A call from one of the program's
 * callbacks is also inside another call, but is still the program's. */
static inline bool is_programs_call(const void *return_address)
{
    return this_lane.depth == 0 || !is_mpi_library_code(return_address);
}

/* The call's mode (mode.h): with MODE_RECORDS, with MODE_PAUSED, or 0. */
static inline unsigned wrapper_mode(const struct callee *callee, const void *return_address)
{
    unsigned mode = atomic_load_explicit(&wrappers_mode, memory_order_acquire);
    if (!mode || !is_programs_call(return_address))
        return 0;
    return __builtin_expect(mode & (MODE_SWITCHED | MODE_WATCHES), 0) ? pause_attend(callee->name)
                                                                      : mode;
}

/* Programs make queries from threads that may not call MPI, so these leave the pauses alone. */
static inline unsigned wrapper_query_mode(const void *return_address)
{
    unsigned mode = atomic_load_explicit(&wrappers_mode, memory_order_acquire);
    bool wanted = mode & MODE_SWITCHED ? pause_wants_queries() : mode & MODE_QUERIES;
    return wanted && is_programs_call(return_address) ? MODE_RECORDS : 0;
}

static inline void wrapper_enter(struct call *call, const struct callee *callee,
                                 const void *return_address)
{
    call_enter(call, TABLE_mpi_calls, call_site(callee, return_address));
}

/* A paused call has a depth too, by which the library's own calls inside it are told apart. */
static inline void wrapper_begin(unsigned mode, struct call *call, const struct callee *callee,
                                 const void *return_address)
{
    if (is_paused(mode))
        *call = (struct call){.depth = this_lane.depth++};
    else
        wrapper_enter(call, callee, return_address);
}

static inline void wrapper_end_paused(const struct call *call)
{
    this_lane.depth = call->depth;
}

int error_class(int code);

/* A receive that was truncated has still taken its message. */
static inline bool has_taken_effect(int result)
{
    return result == MPI_SUCCESS || error_class(result) == MPI_ERR_TRUNCATE;
}

/* The name of the code's class, as a text of the journal. */
__attribute__((cold)) uint32_t error_text(int code);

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
