/* MPI's ways into and out of a recording. Until one of the first is called, or one of injection.c,
 * the library does nothing. */
#include "core/whereabouts.h"
#include "lifecycle/rank.h"
#include "pmpi/fortran.h"
#include "pmpi/wrapper.h"

#include <errno.h>
#include <stdlib.h>

static struct {
    bool begun;
    struct call call;
    const void *return_address;
} finalize;

static const struct callee finalize_callee = MPI_CALLEE("MPI_Finalize");

static void note_finalize(void)
{
    whereabouts_enter(LAYER_MPI, &finalize_callee, (uintptr_t)finalize.return_address,
                      AWAITS_FINALIZE);
}

/* Delete callbacks on MPI_COMM_SELF run first thing in MPI_Finalize, the last set first, and may
 * communicate. Ours is set before any of the program's, so it runs when they are done. */
static int on_self_deleted(MPI_Comm comm, int key, void *value, void *state)
{
    (void)comm, (void)key, (void)value, (void)state;
    int saved_errno = errno;
    if (finalize.begun)
        call_leave(&finalize.call, 0);
    finalize.begun = false;
    note_finalize(); /* the program's callbacks may have made calls since */
    rank_finish();
    errno = saved_errno;
    return MPI_SUCCESS;
}

static int copy_nothing(MPI_Comm comm, int key, void *state, void *in, void *out, int *flag)
{
    (void)comm, (void)key, (void)state, (void)in, (void)out;
    *flag = 0;
    return MPI_SUCCESS;
}

/* MPICH's Fortran entries call the C ones. Only the outer call counts. */
static bool before_init(bool threaded, const void *return_address)
{
    static const struct callee callees[] = {MPI_CALLEE("MPI_Init"), MPI_CALLEE("MPI_Init_thread")};
    static bool entered;
    int saved_errno = errno;
    bool wanted = !entered && pmpi_bind() && rank_prepare(&callees[threaded], return_address);
    entered = true;
    errno = saved_errno;
    return wanted;
}

static int after_init(int result, bool wanted)
{
    int saved_errno = errno;
    if (wanted && rank_start(result)) {
        int key;
        pmpi.Comm_create_keyval(copy_nothing, on_self_deleted, &key, NULL);
        pmpi.Comm_set_attr(pmpi.self, key, NULL);
        pmpi.Comm_free_keyval(&key);
    }
    errno = saved_errno;
    return result;
}

static void before_finalize(const void *return_address)
{
    if (!finalize.begun && wrappers_mode && is_programs_call(return_address)) {
        finalize.begun = true;
        finalize.return_address = return_address;
        note_finalize();
        wrapper_enter(&finalize.call, &finalize_callee, return_address);
    }
}

/* MPICH skips the callbacks while an MPI-4 session is open. */
static int after_finalize(int result)
{
    if (result == MPI_SUCCESS)
        rank_abandon("MPI_Finalize did not run the callbacks of MPI_COMM_SELF");
    return result;
}

EXPORTED int MPI_Init(int *argc, char ***argv)
{
    bool wanted = before_init(false, __builtin_return_address(0));
    return after_init(PMPI_FORWARD(Init, argc, argv), wanted);
}

EXPORTED int MPI_Init_thread(int *argc, char ***argv, int required, int *provided)
{
    bool wanted = before_init(true, __builtin_return_address(0));
    return after_init(PMPI_FORWARD(Init_thread, argc, argv, required, provided), wanted);
}

EXPORTED int MPI_Finalize(void)
{
    before_finalize(__builtin_return_address(0));
    return after_finalize(PMPI_FORWARD(Finalize));
}

#define FORTRAN_ENTRIES(suffix)                                                                    \
    EXPORTED void mpi_init##suffix(MPI_Fint *ierror)                                               \
    {                                                                                              \
        static struct fortran_entry entry = FORTRAN_ENTRY("mpi_init" #suffix);                     \
        KEEP_ERROR(ierror);                                                                        \
        bool wanted = before_init(false, __builtin_return_address(0));                             \
        ((void (*)(MPI_Fint *))fortran_real(&entry))(ierror);                                      \
        after_init(*ierror, wanted);                                                               \
    }                                                                                              \
    EXPORTED void mpi_init_thread##suffix(void *required, void *provided, MPI_Fint *ierror)        \
    {                                                                                              \
        static struct fortran_entry entry = FORTRAN_ENTRY("mpi_init_thread" #suffix);              \
        KEEP_ERROR(ierror);                                                                        \
        bool wanted = before_init(true, __builtin_return_address(0));                              \
        ((void (*)(void *, void *, MPI_Fint *))fortran_real(&entry))(required, provided, ierror);  \
        after_init(*ierror, wanted);                                                               \
    }                                                                                              \
    EXPORTED void mpi_finalize##suffix(MPI_Fint *ierror)                                           \
    {                                                                                              \
        static struct fortran_entry entry = FORTRAN_ENTRY("mpi_finalize" #suffix);                 \
        KEEP_ERROR(ierror);                                                                        \
        before_finalize(__builtin_return_address(0));                                              \
        ((void (*)(MPI_Fint *))fortran_real(&entry))(ierror);                                      \
        after_finalize(*ierror);                                                                   \
    }
FORTRAN_ENTRIES(_)
FORTRAN_ENTRIES(_f08_)

static void after_everything(int status, void *unused)
{
    (void)status, (void)unused;
    rank_abandon("a rank exited without MPI_Finalize");
}

/* Exit handlers have run by now, but the destructors of the program's libraries have not, and one
 * of them may still finalize MPI. A handler that is added now runs after those. */
__attribute__((destructor)) static void on_exit_of_program(void)
{
    on_exit(after_everything, NULL);
}
