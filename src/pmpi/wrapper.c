#include "pmpi/wrapper.h"

#include "core/array.h"
#include "core/journal.h"

#include <dlfcn.h>
#include <stdio.h>

atomic_bool wrappers_saw_session;
void (*_Atomic wrappers_on_abort)(void);

void wrapper_tell_of_abort(void)
{
    void (*hear)(void) = atomic_exchange(&wrappers_on_abort, NULL);
    if (hear)
        hear();
}

/* The C++ bindings only pass on the program's calls. The Fortran ones are wrapped themselves, and
 * may leave by a jump, with our own return address. */
static bool is_in_mpi_library(const void *address)
{
    static const char *const prefixes[] = {
        "libmpi.so", "libmpich.so", "libmpi_cray",  "libmpi_gnu",   "libmca_",    "mca_",
        "libopen-",  "libmpifort",  "libmpichfort", "libmpi_mpifh", "libmpi_use", "libranktrace"};
    Dl_info info;
    if (!dladdr(address, &info) || !info.dli_fname)
        return false;
    const char *slash = strrchr(info.dli_fname, '/');
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (strncmp(slash ? slash + 1 : info.dli_fname, prefixes[i], strlen(prefixes[i])) == 0)
            return true;
    return false;
}

/* dladdr takes microseconds, and under MPICH every Fortran call comes here. */
bool is_mpi_library_code(const void *address)
{
    enum { REMEMBERED = 4096 };
    static atomic_uintptr_t verdicts[REMEMBERED]; /* the address, then one bit */
    atomic_uintptr_t *slot = &verdicts[hash_mix(0, (uintptr_t)address) % REMEMBERED];
    uintptr_t verdict = atomic_load_explicit(slot, memory_order_relaxed);
    if (verdict >> 1 != (uintptr_t)address) {
        verdict = (uintptr_t)address << 1 | is_in_mpi_library(address);
        atomic_store_explicit(slot, verdict, memory_order_relaxed);
    }
    return verdict & 1;
}

/* Open MPI's classes are their own codes. Its MPI_Error_class would raise the program's error
 * handler for a code that it does not know, such as one that a callback made up. */
int error_class(int code)
{
#ifdef OPEN_MPI
    return code;
#else
    int class = code;
    pmpi.Error_class(code, &class);
    return class;
#endif
}

/* clang-format off */
#define ERROR_CLASSES(E) \
    E(BUFFER) E(COUNT) E(TYPE) E(TAG) E(COMM) E(RANK) E(REQUEST) E(ROOT) E(GROUP) E(OP) \
    E(TOPOLOGY) E(DIMS) E(ARG) E(UNKNOWN) E(TRUNCATE) E(OTHER) E(INTERN) E(IN_STATUS) E(PENDING) \
    E(ACCESS) E(AMODE) E(ASSERT) E(BAD_FILE) E(BASE) E(CONVERSION) E(DISP) E(DUP_DATAREP) \
    E(FILE_EXISTS) E(FILE_IN_USE) E(FILE) E(INFO_KEY) E(INFO_NOKEY) E(INFO_VALUE) E(INFO) E(IO) \
    E(KEYVAL) E(LOCKTYPE) E(NAME) E(NO_MEM) E(NOT_SAME) E(NO_SPACE) E(NO_SUCH_FILE) E(PORT) \
    E(QUOTA) E(READ_ONLY) E(RMA_CONFLICT) E(RMA_SYNC) E(SERVICE) E(SIZE) E(SPAWN) \
    E(UNSUPPORTED_DATAREP) E(UNSUPPORTED_OPERATION) E(WIN) E(RMA_RANGE) E(RMA_ATTACH) \
    E(RMA_FLAVOR) E(RMA_SHARED)
/* clang-format on */

uint32_t error_text(int code)
{
    static const struct {
        int class;
        const char *name;
    } classes[] = {
#define E(name) {MPI_ERR_##name, "MPI_ERR_" #name},
        ERROR_CLASSES(E)
#undef E
    };
    int class = error_class(code);
    for (size_t i = 0; i < COUNT_OF(classes); i++)
        if (classes[i].class == class)
            return journal_text(classes[i].name);
    char text[32];
    snprintf(text, sizeof text, "MPI error %d", class);
    return journal_text(text);
}
