#include "lifecycle/heartbeat.h"

#include "core/bell.h"
#include "core/failure.h"
#include "core/notes.h"
#include "core/own_thread.h"
#include "core/spool.h"
#include "cupti/gpu.h"

#include <pthread.h>
#include <stdatomic.h>

enum { PERIOD_NS = 1000000000 };

static struct {
    bool running;
    atomic_bool ending;
    pthread_t thread;
} heartbeat;

static void beat(void)
{
    int64_t due = clock_monotonic_ns() + PERIOD_NS;
    for (;;) {
        bell_wait(due - clock_monotonic_ns());
        if (heartbeat.ending)
            return;
        if (clock_monotonic_ns() >= due) {
            due = clock_monotonic_ns() + PERIOD_NS;
            gpu_collect();
            spool_beat();
        }
        gpu_tend();
        failure_clear();
    }
}

void heartbeat_start(void)
{
    heartbeat.running = own_thread_start(&heartbeat.thread, beat);
    if (!heartbeat.running)
        note("a killed job would lack its latest GPU work: no thread could be started to collect "
             "it");
}

void heartbeat_stop(void)
{
    if (!heartbeat.running)
        return;
    heartbeat.running = false;
    heartbeat.ending = true;
    bell_ring();
    pthread_join(heartbeat.thread, NULL);
}
