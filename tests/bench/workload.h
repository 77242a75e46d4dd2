/* What timer.c needs of a workload. Each benchmark program is timer.c and one workload; it calls
 * these from one thread, between MPI_Init and MPI_Finalize. */
#ifndef RANKTRACE_BENCH_WORKLOAD_H
#define RANKTRACE_BENCH_WORKLOAD_H

#ifdef __cplusplus
extern "C" {
#endif

/* Returns NULL, or why the workload cannot run on this machine. */
const char *workload_prepare(void);

/* Does its work that many times, waits for it, and returns how many events a tracer should see. */
long workload_run(long repeats);

#ifdef __cplusplus
}
#endif

#endif
