/* The program's own ways to throw the switches: MPI_Pcontrol, and the functions that
 * include/ranktrace.h looks up. Any thread, at any time. */
#include "core/failure.h"
#include "core/notes.h"
#include "core/scheduler.h"
#include "core/switches.h"
#include "cupti/gpu.h"
#include "lifecycle/recording.h"
#include "pmpi/fortran.h"
#include "pmpi/wrapper.h"

#include <errno.h>

static void switch_parts(const char *names, enum switch_position position, const char *by)
{
    int saved_errno = errno;
    scheduler_wake();
    int parts = names ? parts_parse(names) : ALL_PARTS;
    if (parts >= 0)
        switches_set((unsigned)parts, position, by);
    else if (recording_state() < RECORDING_ENDED)
        note("a call of %s_parts is ignored: %s", by, failure());
    failure_clear();
    errno = saved_errno;
}

EXPORTED void ranktrace_start_parts(const char *parts)
{
    switch_parts(parts, SWITCH_ON, "ranktrace_start");
}

EXPORTED void ranktrace_stop_parts(const char *parts)
{
    switch_parts(parts, SWITCH_OFF, "ranktrace_stop");
}

EXPORTED int ranktrace_detach(void)
{
    int saved_errno = errno;
    switches_set(CUPTI_PARTS, SWITCH_OFF, "ranktrace_detach");
    gpu_detach_soon();
    errno = saved_errno;
    return gpu_is_detached();
}

EXPORTED void ranktrace_next_iteration(void)
{
    scheduler_wake();
    iteration_begin(BY_HEADER);
}

/* Level 2 asks for buffers to be flushed, and a spool needs no flush. The rest are each tool's own.
 */
static void follow_level(int level)
{
    if (level == 0 || level == 1)
        switch_parts(NULL, level ? SWITCH_ON : SWITCH_OFF, "MPI_Pcontrol");
}

/* C cannot pass the other arguments on, and MPI libraries ignore them. */
EXPORTED int MPI_Pcontrol(const int level, ...)
{
    follow_level(level);
    return PMPI_FORWARD(Pcontrol, level);
}

/* The standard gives it no `ierror`, but some libraries take one. */
#define FORTRAN_PCONTROL(suffix)                                                                   \
    EXPORTED void mpi_pcontrol##suffix(MPI_Fint *level, void *ierror)                              \
    {                                                                                              \
        static struct fortran_entry entry = FORTRAN_ENTRY("mpi_pcontrol" #suffix);                 \
        follow_level(*level);                                                                      \
        ((void (*)(MPI_Fint *, void *))fortran_real(&entry))(level, ierror);                       \
    }
FORTRAN_PCONTROL(_)
FORTRAN_PCONTROL(_f08_)
