/* Everything that is recorded from GPUs, as the lifecycle sees it. Whatever cannot be had costs
 * that feature and a note (core/notes.h). None of it initialises CUDA: programs choose their
 * devices, and may fork, after MPI_Init. */
#ifndef RANKTRACE_CUPTI_GPU_H
#define RANKTRACE_CUPTI_GPU_H

#include "core/options.h"

/* The options must last. False if no CUDA call will be recorded. `inside_cuda` says that the caller
 * is within cuInit, where the driver may be asked nothing. */
bool gpu_start(const struct options *options, bool inside_cuda);

/* Whether the program has had a CUDA context since then. Any thread. */
bool gpu_was_used(void);

/* For NVTX's two entries, with their arguments and results. Any thread, at any time. */
int gpu_attach_nvtx(const void *(*get_export_table)(uint32_t id));
int gpu_attach_nvtx_extension(const void *module);

/* Whether the address is in device or managed memory. Any thread, once gpu_start has given true. */
bool gpu_holds(const void *address);

/* Moves what the GPUs have finished into the spool. From a thread of our own. */
void gpu_collect(void);

/* Does what a pause or a detach leaves to do. From that thread, whenever it wakes. */
void gpu_tend(void);

/* Once the GPU's parts are off (core/switches.h): has CUPTI released at the end of a CUDA call of
 * the program, after the work of the windows has come. Switching one of those parts on calls that
 * off, or attaches CUPTI again. A refusal is a note. Any thread; it does not wait. */
void gpu_detach_soon(void);

/* Also true if CUPTI was never attached. Any thread. */
bool gpu_is_detached(void);

/* Waits a bounded time for work in flight, collects the rest, and counts what is missing. */
void gpu_stop(void);

/* In the child of a fork, where a call of CUPTI would hang. */
void gpu_disown(void);

#endif
