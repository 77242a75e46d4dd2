/* What the solver asks of the processor that holds the grid. A process runs one back end, from one
 * thread. All ranks call each function together; a failure ends the job. */
#ifndef JACOBI_BACKEND_H
#define JACOBI_BACKEND_H

#include <stdbool.h>

#include "slab.h"

struct backend {
    const char *name;
    int default_size;
    /* Makes a grid of zeros. `ipc` is a wish: the result is how many neighbours CUDA IPC reaches.
     */
    int (*start)(const struct slab *slab, bool ipc);
    /* An iteration calls the next three in order. The first two may leave work running. */
    void (*sweep)(void);
    void (*exchange_halos)(void);
    /* Waits for that work, and returns the sum of this rank's squared residuals. */
    double (*squared_residual)(void);
    void (*stop)(void);
};

extern const struct backend cpu_backend;

#ifdef JACOBI_CUDA
extern const struct backend gpu_backend;

/* Picks the GPU for the nth rank of a host. Returns NULL, or why this rank cannot use one. */
const char *gpu_select(int local_rank);
#endif

#endif
