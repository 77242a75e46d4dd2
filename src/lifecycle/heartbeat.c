#include "lifecycle/heartbeat.h"

#include "core/failure.h"
#include "core/notes.h"
#include "core/own_thread.h"
#include "core/spool.h"
#include "cupti/gpu.h"

#include <poll.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum { PERIOD_MS = 1000 };

static struct {
    bool running;
    pthread_t thread;
    int wake;
} heartbeat;

static void beat(void)
{
    struct pollfd wake = {.fd = heartbeat.wake, .events = POLLIN};
    while (poll(&wake, 1, PERIOD_MS) <= 0) {
        gpu_collect();
        spool_beat();
        failure_clear();
    }
}

void heartbeat_start(void)
{
    heartbeat.wake = eventfd(0, EFD_CLOEXEC);
    heartbeat.running = heartbeat.wake >= 0 && own_thread_start(&heartbeat.thread, beat);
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
