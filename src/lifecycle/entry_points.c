/* The ways into and out of a recording. Until one of the first is called, the library does nothing.
 */
#include "lifecycle/recording.h"
#include "pmpi/wrapper.h"

#include <errno.h>

static struct {
    bool begun;
    struct call call;
} finalize;

/* Delete callbacks on MPI_COMM_SELF run first thing in MPI_Finalize, the last set first, and may
 * communicate. Ours is set before any of the program's, so it runs when they are done. */
static int on_self_deleted(MPI_Comm comm, int key, void *value, void *state)
{
    (void)comm, (void)key, (void)value, (void)state;
    int saved_errno = errno;
    if (finalize.begun)
        call_leave(&finalize.call, 0);
    finalize.begun = false;
    recording_finish();
    errno = saved_errno;
    return MPI_SUCCESS;
}

static int copy_nothing(MPI_Comm comm, int key, void *state, void *in, void *out, int *flag)
{
    (void)comm, (void)key, (void)state, (void)in, (void)out;
    *flag = 0;
    return MPI_SUCCESS;
}

static bool before_init(void)
{
    int saved_errno = errno;
    bool wanted = pmpi_bind() && recording_prepare();
    errno = saved_errno;
    return wanted;
}

static int after_init(int result, bool wanted, const struct callee *callee,
                      const void *return_address)
{
    int saved_errno = errno;
    if (result == MPI_SUCCESS && wanted && recording_start(callee, return_address)) {
        int key;
        pmpi.Comm_create_keyval(copy_nothing, on_self_deleted, &key, NULL);
        pmpi.Comm_set_attr(pmpi.self, key, NULL);
        pmpi.Comm_free_keyval(&key);
    }
    errno = saved_errno;
    return result;
}

EXPORTED int MPI_Init(int *argc, char ***argv)
{
    static const struct callee callee = MPI_CALLEE("MPI_Init");
    bool wanted = before_init();
    return after_init(PMPI_FORWARD(Init, argc, argv), wanted, &callee, __builtin_return_address(0));
}

EXPORTED int MPI_Init_thread(int *argc, char ***argv, int required, int *provided)
{
    static const struct callee callee = MPI_CALLEE("MPI_Init_thread");
    bool wanted = before_init();
    return after_init(PMPI_FORWARD(Init_thread, argc, argv, required, provided), wanted, &callee,
                      __builtin_return_address(0));
}

EXPORTED int MPI_Finalize(void)
{
    static const struct callee callee = MPI_CALLEE("MPI_Finalize");
    finalize.begun = wrapper_records(__builtin_return_address(0));
    if (finalize.begun)
        wrapper_enter(&finalize.call, &callee, __builtin_return_address(0));
    int result = PMPI_FORWARD(Finalize);
    /* MPICH skips the callbacks while an MPI-4 session is open. */
    if (result == MPI_SUCCESS)
        recording_abandon("MPI_Finalize did not run the callbacks of MPI_COMM_SELF");
    return result;
}

/* Runs after the program's exit handlers and destructors, any of which may still finalize MPI. */
__attribute__((destructor)) static void on_exit_of_program(void)
{
    recording_abandon("a rank exited without MPI_Finalize");
}
