#include "merge/progress.h"

#include "core/bell.h"
#include "core/clock.h"
#include "core/message.h"
#include "core/own_thread.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

static struct {
    bool running;
    atomic_bool ending;
    pthread_t thread;
    int64_t began;
    atomic_int step, part, parts;
    atomic_int_fast64_t expected, done;
} progress;

static void describe(int64_t elapsed, char *text, size_t size)
{
    static const char *const steps[] = {"reading the spools", "waiting for the slowest rank",
                                        "joining names and symbols", "writing the trace",
                                        "waiting for the disk"};
    int step = progress.step;
    int64_t expected = progress.expected;
    int64_t done = progress.done;
    int64_t of_part = done < expected ? 100 * done / expected : expected ? 100 : 0;
    char share[32] = "";
    if (step == STEP_READING || step == STEP_WRITING)
        snprintf(share, sizeof share, ", %" PRId64 "%%",
                 (INT64_C(100) * progress.part + of_part) / progress.parts);
    snprintf(text, size, "merging for %" PRId64 " s: %s%s", elapsed / SECOND_NS, steps[step],
             share);
}

static void speak(void)
{
    bool in_place = isatty(STDERR_FILENO);
    bool shown = false;
    for (int64_t due = in_place ? SECOND_NS : 10 * SECOND_NS; !progress.ending;) {
        int64_t elapsed = clock_monotonic_ns() - progress.began;
        if (elapsed < due) {
            bell_wait(SECOND_NS / 50);
            continue;
        }
        char text[100];
        describe(elapsed, text, sizeof text);
        if (in_place)
            say_in_place(text);
        else
            say("%s", text);
        shown = in_place;
        due = elapsed + (in_place                   ? SECOND_NS / 4
                         : elapsed < 60 * SECOND_NS ? 10 * SECOND_NS
                                                    : 60 * SECOND_NS);
    }
    if (shown)
        say_in_place("");
}

void progress_begin(void)
{
    progress_step(STEP_READING, 0, 1);
    progress.began = clock_monotonic_ns();
    progress.ending = false;
    progress.running = own_thread_start(&progress.thread, speak);
}

void progress_end(void)
{
    if (!progress.running)
        return;
    progress.running = false;
    progress.ending = true;
    bell_ring();
    pthread_join(progress.thread, NULL);
}

void progress_step(enum merge_step step, int part, int parts)
{
    progress.expected = 0;
    progress.done = 0;
    progress.part = part;
    progress.parts = parts;
    progress.step = (int)step;
}

void progress_expect(int64_t more_work)
{
    progress.expected += more_work;
}

void progress_advance(void)
{
    progress.done++;
}
