#include "cupti/nccl_handles.h"

#include "core/dictionary.h"

#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

#define OWN_BITS (UINT64_C(0xa7c5) << 48)
#define NUMBER_BITS ((UINT64_C(1) << 48) - 1)

/* The low bits of an own handle, under the operation's id. */
enum kind { PLAIN, LAUNCH, RECENT, LASTING, KINDS };

/* An operation outside a graph is named once more, by its task. NCCL's and CUDA's queues hold far
 * fewer than this many that wait for theirs. */
enum { RECENT_COUNT = 1 << 18 };

static struct {
    atomic_int_fast64_t id;
    _Atomic(void *) theirs;
} recent[RECENT_COUNT];

static struct {
    pthread_mutex_t lock;
    struct dictionary ids;
    struct ARRAY_OF(void *) theirs;
} lasting = {.lock = PTHREAD_MUTEX_INITIALIZER};

static _Thread_local void *their_launch;

static void *own(enum kind kind, int64_t id)
{
    return (void *)(uintptr_t)(OWN_BITS | ((uint64_t)id * KINDS + kind));
}

static bool is_own(const void *handle)
{
    return ((uintptr_t)handle & ~NUMBER_BITS) == OWN_BITS;
}

void *nccl_handle_of_event(void *theirs)
{
    return theirs ? theirs : own(PLAIN, 0);
}

void *nccl_handle_of_operation(int64_t id, bool captured, void *theirs)
{
    if (!id)
        return nccl_handle_of_event(theirs);
    if (!theirs)
        return own(PLAIN, id);
    if (!captured) {
        recent[id % RECENT_COUNT].id = id;
        recent[id % RECENT_COUNT].theirs = theirs;
        return own(RECENT, id);
    }
    pthread_mutex_lock(&lasting.lock);
    int32_t at = dictionary_add(&lasting.ids, &id, sizeof id);
    bool kept = at >= 0 && ARRAY_REACH(&lasting.theirs, at);
    if (kept)
        lasting.theirs.at[at] = theirs;
    pthread_mutex_unlock(&lasting.lock);
    return kept ? own(LASTING, id) : theirs;
}

void *nccl_handle_of_launch(void *theirs)
{
    their_launch = theirs;
    return own(LAUNCH, 0);
}

bool nccl_handle_is_launch(const void *handle)
{
    return handle == own(LAUNCH, 0);
}

int64_t nccl_handle_operation(const void *handle)
{
    return is_own(handle) ? (int64_t)(((uintptr_t)handle & NUMBER_BITS) / KINDS) : 0;
}

void *nccl_handle_theirs(void *handle)
{
    if (!is_own(handle))
        return handle;
    int64_t id = nccl_handle_operation(handle);
    enum kind kind = (uintptr_t)handle % KINDS;
    void *theirs = kind == LAUNCH ? their_launch : NULL;
    if (kind == RECENT) {
        theirs = recent[id % RECENT_COUNT].theirs;
        theirs = recent[id % RECENT_COUNT].id == id ? theirs : NULL;
    } else if (kind == LASTING) {
        pthread_mutex_lock(&lasting.lock);
        int32_t at = dictionary_find(&lasting.ids, &id, sizeof id);
        theirs = at < 0 ? NULL : lasting.theirs.at[at];
        pthread_mutex_unlock(&lasting.lock);
    }
    return theirs;
}
