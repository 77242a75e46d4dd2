#include "pmpi/library.h"

#include "core/message.h"
#include "stack/modules.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

struct pmpi pmpi;

static struct {
    pthread_mutex_t lock;
    atomic_bool bound;
    void *handle;
    bool profiled; /* stand-ins for MPI, as sequential builds of solvers have, lack PMPI */
} library = {.lock = PTHREAD_MUTEX_INITIALIZER};

/* The global scope comes first: an executable holds its own copy of Open MPI's handles. */
static void *find(const char *symbol)
{
    void *found = library.profiled ? dlsym(RTLD_DEFAULT, symbol) : NULL;
    return found || !library.handle ? found : dlsym(library.handle, symbol);
}

#ifdef OPEN_MPI
#undef OMPI_PREDEFINED_GLOBAL
#define OMPI_PREDEFINED_GLOBAL(type, global) ((type)find(#global))
#endif

static bool bind(void)
{
    library.handle = module_defining("PMPI_Init");
    library.profiled = library.handle || dlsym(RTLD_DEFAULT, "PMPI_Init");
    if (!library.profiled && !(library.handle = module_defining("MPI_Init")))
        return false;
#define F(name) pmpi.name = find(&"PMPI_" #name[!library.profiled]);
    MPI_FUNCTIONS(F)
#undef F
    pmpi.world = MPI_COMM_WORLD;
    pmpi.self = MPI_COMM_SELF;
    pmpi.comm_null = MPI_COMM_NULL;
    pmpi.request_null = MPI_REQUEST_NULL;
    pmpi.info_null = MPI_INFO_NULL;
    pmpi.byte = MPI_BYTE;
    pmpi.no_op = MPI_NO_OP;
    pmpi.errors_return = MPI_ERRORS_RETURN;
    return true;
}

bool pmpi_bind(void)
{
    if (!library.bound) {
        int saved_errno = errno;
        pthread_mutex_lock(&library.lock);
        library.bound = library.bound || bind();
        pthread_mutex_unlock(&library.lock);
        dlerror();
        errno = saved_errno;
    }
    return library.bound;
}

const char *pmpi_version(void)
{
    static char text[1 << 14]; /* room for what any library says, not only ours */
    int length;
    if (!text[0] && pmpi.Get_library_version) {
        pmpi.Get_library_version(text, &length);
        text[strcspn(text, "\n")] = 0;
        for (char *tab; (tab = strchr(text, '\t'));)
            *tab = ' ';
    }
    return text;
}

bool pmpi_recordable(void)
{
#ifdef OPEN_MPI
    static const bool for_open_mpi = true;
#else
    static const bool for_open_mpi = false;
#endif
    if (!library.profiled) {
        say_once_unlinked(
            "no MPI call is recorded: the program's MPI has no profiling interface (PMPI).");
        return false;
    }
    bool is_open_mpi = find("ompi_mpi_comm_world") != NULL;
    dlerror();
    if (is_open_mpi != for_open_mpi)
        say_once_unlinked("no MPI call is recorded: ranktrace was built for %s, but the program "
                          "uses %s. Rebuild it "
                          "with cmake -DMPI_C_COMPILER= the program's mpicc.",
                          for_open_mpi ? "Open MPI" : "MPICH", pmpi_version());
    return is_open_mpi == for_open_mpi;
}

int pmpi_missing(const char *name)
{
    say("the program called MPI_%s, which no library that it has loaded defines.", name);
    return MPI_ERR_OTHER;
}
