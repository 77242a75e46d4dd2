/* The ways in that CUDA and NVTX take, when their variables name this library, and the way out for
 * a process that never calls MPI_Init. */
#include "core/message.h"
#include "core/scheduler.h"
#include "core/variables.h"
#include "cupti/gpu.h"
#include "lifecycle/rank.h"
#include "lifecycle/recording.h"
#include "lifecycle/unlinked.h"
#include "pmpi/wrapper.h"

#include <errno.h>
#include <pthread.h>
#include <unistd.h>

static atomic_bool cuda_started;

static void begin(void)
{
    int saved_errno = errno;
    int cancellation;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellation);
    if (recording_prepare() && recording_open()) {
        rank_enter_init();
        recording_start(true);
    }
    pthread_setcancelstate(cancellation, NULL);
    errno = saved_errno;
}

/* Called once, from within cuInit. */
EXPORTED int InitializeInjection(void)
{
    bool first = !atomic_exchange(&cuda_started, true);
    if (first && recording_state() == RECORDING_DISOWNED)
        say("process %d is not recorded: it was forked from one that had already used MPI. "
            "A child that calls exec, as those of multiprocessing's spawn do, gets a trace.",
            getpid());
    begin();
    return 1;
}

/* Annotations wait in memory for a recording. To begin one here would load a CUPTI before the
 * program has loaded its own, and cost the records of the children that it is yet to fork. */
EXPORTED int InitializeInjectionNvtx2(const void *(*get_export_table)(uint32_t id))
{
    scheduler_wake();
    return gpu_attach_nvtx(get_export_table);
}

EXPORTED int InitializeInjectionNvtxExtension(const void *module)
{
    return gpu_attach_nvtx_extension(module);
}

static void say_if_cuda_went_elsewhere(void)
{
    const char *tool = variable_of_another_tool(CUDA_VARIABLE);
    if (tool && getenv(RUN_VARIABLE) && process_mentions(getpid(), "maps", tool))
        say_once_unlinked("nothing was recorded: " CUDA_VARIABLE " gave CUDA to %s.", tool);
}

/* The exit handlers have run by now: the program's, which may still use CUDA, and those that
 * collect the GPU's work. It is the last moment at which the merge can load libraries: after the
 * destructors, the loader would run the C library's constructors again. */
__attribute__((destructor)) static void on_exit_of_program(void)
{
    int saved_errno = errno;
    if (recording_state() == RECORDING_IDLE)
        say_if_cuda_went_elsewhere();
    else if (recording_state() == RECORDING_OPEN && !rank_is_linked())
        unlinked_finish(cuda_started);
    errno = saved_errno;
}
