#include "pmpi/fortran.h"

#include "core/array.h"
#include "core/message.h"
#include "stack/modules.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

static struct {
    const void *in_place[2], *ignored[4];
} sentinels;

/* In the scope, or else in a library that was loaded with local symbols. */
static void *find_from(void *scope, const char *symbol)
{
    void *found = dlsym(scope, symbol);
    void *library = found ? NULL : module_defining(symbol);
    return library ? dlsym(library, symbol) : found;
}

/* The global scope comes first: an executable holds its own copy of the common blocks. */
static void *find(const char *symbol)
{
    return find_from(RTLD_DEFAULT, symbol);
}

#ifdef OPEN_MPI
static void find_sentinels(void)
{
    sentinels.in_place[0] = find("mpi_fortran_in_place_");
    sentinels.ignored[0] = find("mpi_fortran_status_ignore_");
    sentinels.ignored[1] = find("mpi_fortran_statuses_ignore_");
}
#else
static const void *value_of(const char *symbol)
{
    const void *const *variable = find(symbol);
    return variable ? *variable : NULL;
}

/* MPICH learns the addresses at the first Fortran call, which we come before. */
static void find_sentinels(void)
{
    void (*learn_addresses)(void) = find("mpirinitf_");
    if (learn_addresses)
        learn_addresses();
    sentinels.in_place[0] = value_of("MPIR_F_MPI_IN_PLACE");
    sentinels.in_place[1] = find("MPIR_F08_MPI_IN_PLACE");
    sentinels.ignored[0] = value_of("MPI_F_STATUS_IGNORE");
    sentinels.ignored[1] = value_of("MPI_F_STATUSES_IGNORE");
    sentinels.ignored[2] = value_of("MPI_F08_STATUS_IGNORE");
    sentinels.ignored[3] = value_of("MPI_F08_STATUSES_IGNORE");
}
#endif

static void no_entry(void)
{
    say("the program made a Fortran MPI call that no library that it has loaded defines.");
}

/* MPICH's mpi_f08 names its profiling entries pmpir_. A stand-in for MPI has none at all. */
void *fortran_find_real(struct fortran_entry *entry)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    static const char *const prefixes[] = {"pmpi", "pmpir", "mpi"};
    int saved_errno = errno;
    pthread_once(&once, find_sentinels);
    void *real = NULL;
    for (size_t i = 0; i < COUNT_OF(prefixes) && !real; i++) {
        char symbol[128];
        snprintf(symbol, sizeof symbol, "%s%s", prefixes[i], entry->symbol + strlen("mpi"));
        real = find_from(RTLD_NEXT, symbol);
    }
    dlerror();
    entry->modern = strstr(entry->symbol, "_f08") != NULL;
    entry->descriptors = strstr(entry->symbol, "_f08ts") != NULL;
    atomic_store_explicit(&entry->real, real, memory_order_release);
    errno = saved_errno;
    return real ? real : (void *)no_entry;
}

static bool is_among(const void *address, const void *const *list, size_t count)
{
    for (size_t i = 0; address && i < count; i++)
        if (list[i] == address)
            return true;
    return false;
}

/* Every compiler's descriptor begins with the address of the data. */
const void *fortran_buffer(const struct fortran_entry *entry, const void *buffer)
{
    if (entry->descriptors && buffer)
        buffer = *(const void *const *)buffer;
    return is_among(buffer, sentinels.in_place, COUNT_OF(sentinels.in_place)) ? MPI_IN_PLACE
                                                                              : buffer;
}

bool fortran_ignores(const void *status)
{
    return is_among(status, sentinels.ignored, COUNT_OF(sentinels.ignored));
}

/* Older compilers pass the length as an int, and leave the upper half to chance. */
size_t fortran_length(const char *text, size_t length)
{
    length = (uint32_t)length;
    while (length && text[length - 1] == ' ')
        length--;
    return length;
}
