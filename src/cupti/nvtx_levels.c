#include "cupti/nvtx_levels.h"

#include <errno.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>

struct named_levels {
    uint32_t domain;
    struct nvtx_levels levels;
};

/* Small, because a library that is loaded late has little room for these. */
static _Thread_local struct {
    struct nvtx_levels default_domain, ids;
    struct named_levels *named;
    uint32_t count;
    bool exiting;
} thread;

static pthread_key_t thread_exit_key;
static bool have_thread_exit_key;

/* Waits for the second round of destructors, since the program's own may still pop. */
static void free_levels(void *value)
{
    if (!thread.exiting) {
        thread.exiting = true;
        if (pthread_setspecific(thread_exit_key, value) == 0)
            return;
    }
    free(thread.named);
    thread.named = NULL;
    thread.count = 0;
}

static void create_thread_exit_key(void)
{
    have_thread_exit_key = pthread_key_create(&thread_exit_key, free_levels) == 0;
}

static struct named_levels *add_levels(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    int saved_errno = errno;
    pthread_once(&once, create_thread_exit_key);
    if (have_thread_exit_key)
        pthread_setspecific(thread_exit_key, &thread);
    struct named_levels *more = realloc(thread.named, (thread.count + 1) * sizeof *more);
    errno = saved_errno;
    if (!more)
        return NULL;
    thread.named = more;
    return &more[thread.count++];
}

/* An empty stack gives its place to another domain, so the search is over those in use. */
struct nvtx_levels *nvtx_levels_of_domain(uint32_t domain)
{
    if (domain == 0)
        return &thread.default_domain;
    struct named_levels *vacant = NULL;
    for (uint32_t i = 0; i < thread.count; i++) {
        if (thread.named[i].domain == domain)
            return &thread.named[i].levels;
        if (thread.named[i].levels.open == 0)
            vacant = &thread.named[i];
    }
    if (!vacant && !(vacant = add_levels()))
        return NULL;
    *vacant = (struct named_levels){.domain = domain};
    return &vacant->levels;
}

struct nvtx_levels *nvtx_levels_of_ids(void)
{
    return &thread.ids;
}
