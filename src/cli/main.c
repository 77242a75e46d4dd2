#include "cli/commands.h"

#include "cli/built_for.h"
#include "core/array.h"
#include "core/message.h"
#include "core/typed.h"

#include <stdio.h>

static const struct {
    const char *name;
    int (*run)(int argc, char **argv);
    const char *purpose;
} commands[] = {
    {"run", command_run, "record a program: mpirun -np 4 ranktrace run -- ./app"},
    {"start", command_control, "switch recording on, on all ranks of a running job"},
    {"stop", command_control, "pause it again"},
    {"status", command_control, "show where each rank of a running job is, and who waits for whom"},
    {"summary", command_analysis, "say what held the run up, and where the time went"},
    {"report", command_analysis, "write one HTML page with the findings and a timeline"},
    {"findings", command_analysis, "say in plain words what held the run up"},
    {"analyze", command_analysis, "total the wait states and the critical path"},
    {"waits", command_analysis, "list who waited for whom, and where in the code"},
    {"critical-path", command_analysis, "list the work that decided how long the run took"},
    {"idle", command_analysis, "list why each GPU ran nothing"},
    {"paths", command_analysis, "list GPU time, MPI time or samples by call path"},
    {"hotspots", command_analysis, "print the GPU's hottest source lines, and why they stall"},
    {"cubins", command_analysis, "list or extract the GPU binaries that have PC samples"},
    {"counters", command_analysis, "print the GPU counters of a trace, by kernel or over time"},
    {"kernels", command_analysis, "print GPU time by kernel"},
    {"calls", command_analysis, "print time by MPI call, CUDA call, NCCL operation or range"},
    {"launches", command_analysis, "print launch latency by kernel, or queue depth by stream"},
    {"overlap", command_analysis, "print shares of GPU time, and hidden communication"},
    {"copies", command_analysis, "print the GPUs' copies and their bandwidth"},
    {"memory", command_analysis, "print GPU memory: its peak, over time, or still held"},
    {"messages", command_analysis, "print the communication matrix, or message sizes"},
    {"efficiency", command_analysis, "print load balance and communication efficiency (POP)"},
    {"skew", command_analysis, "line up each kernel's launches over the ranks"},
    {"stragglers", command_analysis, "find the slow ranks of each iteration"},
    {"diff", command_analysis, "compare two traces, and fail past a threshold"},
    {"plot", command_analysis, "draw a timeline, a heat map or the communication matrix"},
    {"export", command_analysis, "write a trace for Perfetto, HTA, Vampir, Jaeger or flame graphs"},
    {"cut", command_analysis, "write a smaller trace of some ranks and times"},
    {"check", command_analysis, "verify a trace's format, and that causes precede effects"},
    {"recover", command_recover, "write the trace of a job that did not write its own"},
    {"metrics", command_metrics, "list the metrics that a GPU can count, and the presets"},
    {"doctor", command_doctor, "check whether this machine can record, and say what to mend"},
    {"reference", command_reference, "print the tables or the options, as Markdown"},
};

static void print_usage(void)
{
    puts("usage: ranktrace COMMAND [ARGUMENTS]\n\n"
         "Records the MPI calls and GPU work of all ranks of a job in one HDF5 file.\n");
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        printf("  %-14s %s\n", commands[i].name, commands[i].purpose);
    puts("\nranktrace COMMAND --help says more; ranktrace --version gives the version.");
}

int main(int argc, char **argv)
{
    if (argc < 2) {
        say("a command is missing; ranktrace --help lists them.");
        return EXIT_WRONG_CALL;
    }
    if (argc > 2 && strcmp(argv[1], "help") == 0) {
        argv[1] = argv[2];
        argv[2] = "--help";
    }
    if (asks_for_help(argv[1]) || strcmp(argv[1], "help") == 0) {
        print_usage();
        return EXIT_SUCCESS;
    }
    if (strcmp(argv[1], "--version") == 0) {
        printf("ranktrace " RANKTRACE_VERSION "\nMPI:   %s\nCUPTI: %s\nHDF5:  %s\n", built_for.mpi,
               built_for.cupti, built_for.hdf5);
        return EXIT_SUCCESS;
    }
    const char *typed = argv[1];
    size_t length = typed_trim(&typed);
    const char *nearest = NULL;
    for (size_t i = 0, least = TYPED_UNLIKE; i < COUNT_OF(commands); i++) {
        size_t distance = typed_distance(typed, length, commands[i].name);
        if (distance == 0) {
            argv[1] = (char *)commands[i].name;
            return commands[i].run(argc - 1, argv + 1);
        }
        if (distance < least) {
            least = distance;
            nearest = commands[i].name;
        }
    }
    if (nearest)
        say("there is no command \"%s\"; the nearest is %s.", argv[1], nearest);
    else
        say("there is no command \"%s\"; %sranktrace --help lists them.", argv[1],
            *typed == '-' || strchr(typed, '/') ? "ranktrace run records a program, and " : "");
    return EXIT_WRONG_CALL;
}
