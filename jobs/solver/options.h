/* The solver's command line. Every rank parses the same arguments and reaches the same verdict, so
 * only rank 0 prints. */
#ifndef JACOBI_OPTIONS_H
#define JACOBI_OPTIONS_H

#include <stdbool.h>

/* A GPU needs a much larger grid than a CPU before a sweep lasts long enough to look into. */
enum { DEFAULT_CPU_SIZE = 1000, DEFAULT_GPU_SIZE = 10000 };

struct options {
    int size; /* 0 leaves it to the back end */
    int iterations;
    int slow_rank; /* -1 for none */
    double slow_factor;
    bool ipc, cpu;
};

enum verdict { OPTIONS_RUN, OPTIONS_HELP_SHOWN, OPTIONS_WRONG };

enum verdict options_parse(struct options *options, int argc, char **argv, int rank, int ranks);

#endif
