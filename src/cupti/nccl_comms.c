#include "cupti/nccl_comms.h"

#include "core/records.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { PER_PAGE = 256, PAGES = NCCL_MAX_COMMS / PER_PAGE };

static struct {
    pthread_mutex_t lock; /* for writers */
    struct nccl_comm *pages[PAGES];
    atomic_uint count;
    _Atomic uint64_t pid;
} comms = {.lock = PTHREAD_MUTEX_INITIALIZER};

struct nccl_comm *nccl_comm_new(int version, int *mask)
{
    struct nccl_comm *comm = NULL;
    pthread_mutex_lock(&comms.lock);
    uint32_t id = comms.count;
    if (id == 0)
        comms.pid = (uint64_t)getpid();
    if (id < NCCL_MAX_COMMS && !comms.pages[id / PER_PAGE])
        comms.pages[id / PER_PAGE] = calloc(PER_PAGE, sizeof *comm);
    if (id < NCCL_MAX_COMMS && comms.pages[id / PER_PAGE]) {
        comm = &comms.pages[id / PER_PAGE][id % PER_PAGE];
        *comm =
            (struct nccl_comm){.id = id, .version = version, .mask = mask, .size = -1, .nodes = -1};
        comms.count = id + 1;
    }
    pthread_mutex_unlock(&comms.lock);
    return comm;
}

void nccl_comm_identify(struct nccl_comm *comm, uint64_t hash, int rank, const char *name)
{
    if (comm->identified)
        return;
    pthread_mutex_lock(&comms.lock);
    if (!comm->identified) {
        comm->hash = hash;
        comm->rank = rank;
        snprintf(comm->name, sizeof comm->name, "%s", name ? name : "");
        comm->identified = true;
    }
    pthread_mutex_unlock(&comms.lock);
}

struct nccl_comm *nccl_comm_at(uint32_t id)
{
    return id < comms.count ? &comms.pages[id / PER_PAGE][id % PER_PAGE] : NULL;
}

void *nccl_comm_context(const struct nccl_comm *comm)
{
    return (void *)(uintptr_t)(comms.pid << 32 | comm->id);
}

struct nccl_comm *nccl_comm_of(const void *context)
{
    uint64_t bits = (uintptr_t)context;
    return bits >> 32 == comms.pid ? nccl_comm_at((uint32_t)bits) : NULL;
}
