#include "pmpi/live_comms.h"

#include "core/dictionary.h"
#include "core/hash.h"
#include "core/status_items.h"
#include "core/words.h"

#include <errno.h>
#include <pthread.h>

/* How many communicators of each kind have been made from one parent. */
struct children {
    struct dictionary kinds;
    struct longs counts;
};

struct live_comm {
    struct collective_count count;
    uint64_t id;
    struct rank_runs local, remote;
    struct children children;
    char *name;
    bool asked_about;
};

struct collective_count *_Atomic collective_counts[1 << LIVE_COMM_BITS];

static struct {
    pthread_mutex_t lock;
    struct children orphans;
    int saved_errno;
} comms = {.lock = PTHREAD_MUTEX_INITIALIZER};

/* Gives the communicator with that handle, or NULL. */
static struct live_comm *lock_for(int64_t handle)
{
    pthread_mutex_lock(&comms.lock);
    comms.saved_errno = errno;
    return (struct live_comm *)collective_count_of(handle);
}

static void unlock(void)
{
    errno = comms.saved_errno;
    pthread_mutex_unlock(&comms.lock);
}

static uint64_t hash_runs(const struct rank_runs *runs)
{
    return hash_bytes(runs->at, runs->count * sizeof *runs->at);
}

/* As in the merge, every member knows the parent, the groups, and how many alike came before. The
 * two sides of an intercommunicator have the groups the other way round. */
static uint64_t identify(struct live_comm *parent, int64_t tag, const struct rank_runs *local,
                         const struct rank_runs *remote)
{
    struct children *children = parent ? &parent->children : &comms.orphans;
    uint64_t kind = hash_mix(hash_mix(parent ? parent->id : 0, (uint64_t)tag),
                             hash_runs(local) + hash_runs(remote));
    int32_t index = dictionary_add(&children->kinds, &kind, sizeof kind);
    bool counted = index >= 0 && ARRAY_REACH(&children->counts, index);
    return hash_mix(kind, counted ? (uint64_t)children->counts.at[index]++ : 0);
}

static void forget_children(struct live_comm *comm)
{
    dictionary_free(&comm->children.kinds);
    ARRAY_FREE(&comm->children.counts);
    comm->children = (struct children){0};
}

void live_comm_add(int64_t handle, int64_t parent, int64_t tag, struct rank_runs local,
                   struct rank_runs remote)
{
    struct live_comm *comm = lock_for(handle);
    if (!comm && (comm = calloc(1, sizeof *comm))) {
        comm->count = (struct collective_count){handle, 0, *collective_counts_of(handle)};
        *collective_counts_of(handle) = &comm->count;
    }
    if (comm) {
        comm->id = identify((struct live_comm *)collective_count_of(parent), tag, &local, &remote);
        comm->count.entered = 0;
        forget_children(comm);
        free(comm->name);
        comm->name = NULL;
    }
    free(comm ? comm->local.at : local.at);
    free(comm ? comm->remote.at : remote.at);
    if (comm) {
        comm->local = local;
        comm->remote = remote;
    }
    unlock();
}

static struct rank_runs copy_of(const struct rank_runs *runs)
{
    struct rank_runs copy = {0};
    if (runs->count && ARRAY_RESIZE(&copy, runs->count))
        memcpy(copy.at, runs->at, runs->count * sizeof *runs->at);
    return copy;
}

void live_comm_copy(int64_t handle, int64_t parent)
{
    const struct live_comm *original = lock_for(parent);
    struct rank_runs local = original ? copy_of(&original->local) : (struct rank_runs){0};
    struct rank_runs remote = original ? copy_of(&original->remote) : (struct rank_runs){0};
    unlock();
    live_comm_add(handle, parent, 0, local, remote);
}

void live_comm_name(int64_t handle, const char *name)
{
    struct live_comm *comm = lock_for(handle);
    if (comm) {
        free(comm->name);
        comm->name = strdup(name);
    }
    unlock();
}

void live_comm_free(int64_t handle)
{
    struct live_comm *comm = lock_for(handle);
    if (comm)
        forget_children(comm);
    unlock();
}

static int rank_in_job(const struct rank_runs *runs, int rank)
{
    for (size_t i = 0; i < runs->count; rank -= runs->at[i++].count)
        if (rank < runs->at[i].count)
            return runs->at[i].first + rank * runs->at[i].stride;
    return -1;
}

bool live_comm_translate(int64_t handle, int64_t *id, int *peer)
{
    struct live_comm *comm = lock_for(handle);
    bool known = comm && comm->local.count;
    if (known) {
        comm->asked_about = true;
        *id = (int64_t)comm->id;
    }
    if (known && *peer >= 0) {
        *peer = rank_in_job(comm->remote.count ? &comm->remote : &comm->local, *peer);
        known = *peer >= 0;
    }
    unlock();
    return known;
}

static void put_runs(struct bytes *out, const struct rank_runs *runs)
{
    for (size_t i = 0; i < runs->count; i++)
        WORDS_PUT_NUMBERS(out, runs->at[i].first, runs->at[i].stride, runs->at[i].count);
}

static void describe(struct live_comm *comm, struct bytes *out)
{
    if (comm->count.entered)
        WORDS_PUT_NUMBERS(out, ITEM_COLLECTIVES, (int64_t)comm->id, comm->count.entered);
    if (!comm->asked_about)
        return;
    comm->asked_about = false;
    WORDS_PUT_NUMBERS(out, ITEM_MEMBERS, (int64_t)comm->id,
                      (int64_t)(comm->local.count + comm->remote.count));
    put_runs(out, &comm->local);
    put_runs(out, &comm->remote);
    words_put(out, comm->name ? comm->name : "");
}

void live_comms_describe(struct bytes *out)
{
    lock_for(0);
    for (size_t i = 0; i < COUNT_OF(collective_counts); i++)
        for (struct collective_count *count = collective_counts[i]; count; count = count->next)
            describe((struct live_comm *)count, out);
    unlock();
}
