#include "lifecycle/heartbeat.h"

#include "core/failure.h"
#include "core/notes.h"
#include "core/spool.h"
#include "cupti/gpu.h"

#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>
#include <unistd.h>

enum { PERIOD_MS = 1000 };

static struct {
    bool running;
    pthread_t thread;
    int wake;
} heartbeat;

static void *beat(void *unused)
{
    (void)unused;
    prctl(PR_SET_NAME, "ranktrace");
    struct pollfd wake = {.fd = heartbeat.wake, .events = POLLIN};
    while (poll(&wake, 1, PERIOD_MS) <= 0) {
        gpu_collect();
        spool_beat();
        failure_clear();
    }
    return NULL;
}

void heartbeat_start(void)
{
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    heartbeat.wake = eventfd(0, EFD_CLOEXEC);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    heartbeat.running =
        heartbeat.wake >= 0 && pthread_create(&heartbeat.thread, NULL, beat, NULL) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (!heartbeat.running)
        note("a killed job would lack its latest GPU work: no thread could be started to collect "
             "it");
}

void heartbeat_stop(void)
{
    if (!heartbeat.running)
        return;
    heartbeat.running = false;
    eventfd_write(heartbeat.wake, 1);
    pthread_join(heartbeat.thread, NULL);
    close(heartbeat.wake);
}
