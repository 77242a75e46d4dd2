#include "core/own_thread.h"

#include <signal.h>
#include <sys/prctl.h>

static void *begin(void *run)
{
    prctl(PR_SET_NAME, OWN_THREAD_NAME);
    ((void (*)(void))run)();
    return NULL;
}

bool own_thread_start(pthread_t *thread, void (*run)(void))
{
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    bool started = pthread_create(thread, NULL, begin, (void *)run) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (started)
        pthread_setname_np(*thread, OWN_THREAD_NAME);
    return started;
}
