/* What timer.c needs of a workload. Each benchmark program is timer.c and one workload; it calls
 * these between MPI_Init and MPI_Finalize. */
#ifndef RANKTRACE_BENCH_WORKLOAD_H
#define RANKTRACE_BENCH_WORKLOAD_H

#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { WORKLOAD_THREADS = 8 };

/* Whether the word is on the command line. */
bool timer_has_word(const char *word);

/* Returns NULL, or why the workload cannot run on this machine. */
const char *workload_prepare(void);

/* Does its work that many times, and returns how many events a tracer should see. With the word
 * `threads`, that many call it at once. */
long workload_run(int thread, long repeats);

/* Waits for the work that was only started. Optional. */
__attribute__((weak)) void workload_wait(void);

/* After the last run. Returns how many more events there were. Optional. */
__attribute__((weak)) long workload_finish(void);

#ifdef __cplusplus
}
#endif

#endif
