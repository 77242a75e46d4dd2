#include "options.h"

#include <getopt.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { DEFAULT_ITERATIONS = 100, DEFAULT_SLOW_FACTOR = 3 };
enum { MAX_SIZE = 1000000, MAX_SLOW_FACTOR = 1000 };

static void print_help(void)
{
    printf("usage: mpirun -np RANKS jacobi [options]\n"
           "\n"
           "Solves a Poisson equation on a square by Jacobi iteration, each rank a band of rows,\n"
           "and prints the residual. It computes on GPUs if every rank has one.\n"
           "\n"
           "  --size N         points along a side (default: %d on GPUs, %d on the CPU)\n"
           "  --iterations N   sweeps over the grid (default: %d)\n"
           "  --halo mpi|ipc   how edge rows reach the neighbours: by MPI through host memory\n"
           "                   (default), or from GPU to GPU by CUDA IPC where that is possible\n"
           "  --slow-rank R    give rank R more work; the result stays the same\n"
           "  --slow-factor F  how many times the work, from 1 (default: %d)\n"
           "  --cpu            compute on the CPU even if there are GPUs\n"
           "  --help           show this text\n",
           DEFAULT_GPU_SIZE, DEFAULT_CPU_SIZE, DEFAULT_ITERATIONS, DEFAULT_SLOW_FACTOR);
}

__attribute__((format(printf, 2, 3))) static enum verdict refuse(int rank, const char *format, ...)
{
    char text[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    if (rank == 0)
        fprintf(stderr, "jacobi: %s (see --help)\n", text);
    return OPTIONS_WRONG;
}

static enum verdict read_whole(int rank, const char *flag, int least, int most, int *value)
{
    char *end;
    long long number = strtoll(optarg, &end, 10);
    if (end == optarg || *end || number < least || number > most)
        return refuse(rank, "%s takes a whole number from %d to %d, not '%s'", flag, least, most,
                      optarg);
    *value = (int)number;
    return OPTIONS_RUN;
}

static enum verdict read_factor(int rank, double *value)
{
    char *end;
    *value = strtod(optarg, &end);
    if (!*end && *value >= 1 && *value <= MAX_SLOW_FACTOR)
        return OPTIONS_RUN;
    return refuse(rank, "--slow-factor takes a number from 1 to %d, not '%s'", MAX_SLOW_FACTOR,
                  optarg);
}

static enum verdict read_halo(int rank, bool *ipc)
{
    *ipc = strcmp(optarg, "ipc") == 0;
    if (*ipc || strcmp(optarg, "mpi") == 0)
        return OPTIONS_RUN;
    return refuse(rank, "--halo takes mpi or ipc, not '%s'", optarg);
}

static enum verdict read_next(struct options *options, int argc, char **argv, int rank, int ranks)
{
    static const struct option flags[] = {
        {"size", required_argument, NULL, 'n'},
        {"iterations", required_argument, NULL, 'i'},
        {"halo", required_argument, NULL, 'x'},
        {"slow-rank", required_argument, NULL, 'r'},
        {"slow-factor", required_argument, NULL, 'f'},
        {"cpu", no_argument, NULL, 'c'},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    const char *word = argv[optind];
    switch (getopt_long(argc, argv, "+:h", flags, NULL)) {
    case 'n':
        /* Every rank needs a row of its own. */
        return read_whole(rank, "--size", ranks, MAX_SIZE, &options->size);
    case 'i':
        return read_whole(rank, "--iterations", 1, INT_MAX, &options->iterations);
    case 'x':
        return read_halo(rank, &options->ipc);
    case 'r':
        return read_whole(rank, "--slow-rank", 0, ranks - 1, &options->slow_rank);
    case 'f':
        return read_factor(rank, &options->slow_factor);
    case 'c':
        options->cpu = true;
        return OPTIONS_RUN;
    case 'h':
        if (rank == 0)
            print_help();
        return OPTIONS_HELP_SHOWN;
    case ':':
        return refuse(rank, "%s needs a value", word);
    default:
        return refuse(rank, "unknown argument '%s'", word);
    }
}

enum verdict options_parse(struct options *options, int argc, char **argv, int rank, int ranks)
{
    *options = (struct options){.iterations = DEFAULT_ITERATIONS, .slow_rank = -1};
    while (optind < argc) {
        enum verdict verdict = read_next(options, argc, argv, rank, ranks);
        if (verdict != OPTIONS_RUN)
            return verdict;
    }
    if (options->slow_factor == 0)
        options->slow_factor = DEFAULT_SLOW_FACTOR;
    else if (options->slow_rank < 0)
        return refuse(rank, "--slow-factor needs --slow-rank");
    return OPTIONS_RUN;
}
