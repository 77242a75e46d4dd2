/* `ranktrace run`: turns flags into variables, hands the library to the loader, CUDA, NVTX and
 * NCCL, and becomes the program. */
#include "cli/commands.h"
#include "cli/environment.h"
#include "cli/option_flags.h"
#include "cli/option_help.h"
#include "core/chosen_parts.h"
#include "core/failure.h"
#include "core/files.h"
#include "core/message.h"
#include "core/schedule.h"
#include "core/variables.h"

#include <errno.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define LIBRARY LIBRARY_STEM ".so"

static void print_usage(void)
{
    puts("usage: ranktrace run [OPTIONS] [--] PROGRAM [ARGUMENTS]\n\n"
         "Runs one rank of a job with recording on. Put it between the launcher and the program.\n"
         "Each option is also a variable; the flag counts if both are given.\n");
    print_option_help();
    puts("\nexample: mpirun -np 4 ranktrace run --output trace.h5 -- ./app");
}

/* LD_PRELOAD is split at spaces and colons, LD_LIBRARY_PATH at colons only. */
static bool preload(const char *library)
{
    char path[PATH_MAX];
    path_join("", library, path);
    if (strchr(path, ':'))
        return fail("cannot preload %s: the loader takes no path with a colon in it", path);
    bool done = strchr(path, ' ') ? environment_prepend("LD_LIBRARY_PATH", dirname(path)) &&
                                        environment_prepend("LD_PRELOAD", LIBRARY)
                                  : environment_prepend("LD_PRELOAD", path);
    return done || fail("out of memory");
}

/* Another tool's value stays, and the library notes it. That of an outer `ranktrace run` does not.
 */
static bool inject(const char *variable, bool wanted, const char *library)
{
    if (variable_of_another_tool(variable))
        return true;
    return wanted ? environment_set(variable, library) : unsetenv(variable) == 0;
}

/* NCCL loads one plugin, so ours goes in front of the user's, or else out of its way. */
static bool inject_into_nccl(const struct options *options, const char *library)
{
    bool wanted = options->nccl && RANKTRACE_HAVE_CUPTI;
    const char *theirs = variable_of_another_tool(NCCL_VARIABLE);
    if (!wanted && !theirs && options->nccl_plugin[0])
        return environment_set(NCCL_VARIABLE, options->nccl_plugin);
    if (!wanted || !theirs)
        return inject(NCCL_VARIABLE, wanted, library);
    if (!options->nccl_plugin[0])
        return environment_set("RANKTRACE_NCCL_PLUGIN", theirs) &&
               environment_set(NCCL_VARIABLE, library);
    if (strcmp(options->nccl_plugin, theirs) != 0)
        say_once_unlinked(NCCL_VARIABLE
                          "=%s is not loaded: RANKTRACE_NCCL_PLUGIN names %s instead.",
                          theirs, options->nccl_plugin);
    return environment_set(NCCL_VARIABLE, library);
}

static bool mark_run(void)
{
    char value[64];
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    snprintf(value, sizeof value, "%d:%lld%09ld", getpid(), (long long)now.tv_sec, now.tv_nsec);
    return environment_set(RUN_VARIABLE, value);
}

/* The library names bad variables, once for the job. */
static void keep_quiet(const char *format, ...)
{
    (void)format;
}

static bool hand_library_on(const struct options *options)
{
    char library[PATH_MAX] = LIBRARY;
    if (!path_in_installation(LIBRARY, library) || access(library, R_OK) != 0)
        return fail("cannot find %s: %s", library, strerror(errno));
    return preload(library) && inject(CUDA_VARIABLE, options->gpu, library) &&
           inject(NVTX_VARIABLE, options->nvtx, library) && inject_into_nccl(options, library) &&
           mark_run();
}

static int say_why_not(const char *program, const struct option_definition *bare)
{
    int error = errno;
    if (error == ENOENT && bare && !strchr(program, '/')) {
        say("\"%s\" is neither a program nor a value of %s, which takes %s.", program,
            option_flag(bare), option_values(bare));
        return EXIT_WRONG_CALL;
    }
    say("cannot run %s: %s%s.", program, strerror(error),
        strchr(program, '\r') ? "; the job file has Windows line ends, which dos2unix removes"
                              : "");
    return EXIT_FAILURE;
}

int command_run(int argc, char **argv)
{
    struct flags flags;
    int status = flags_take(argc, argv, print_usage, &flags);
    if (status != GO_ON)
        return status;
    if (flags.program == argc) {
        say("the program to run is missing: ranktrace run [OPTIONS] -- PROGRAM [ARGUMENTS].");
        return EXIT_WRONG_CALL;
    }
    static struct options options;
    options_from_environment(&options, keep_quiet);
    if (!schedule_read(&options, &(struct schedule){0}) || !chosen_parts_check(&options)) {
        say("%s.", failure());
        return EXIT_WRONG_CALL;
    }
    if (!hand_library_on(&options)) {
        say("%s.", failure());
        return EXIT_FAILURE;
    }
    execvp(argv[flags.program], argv + flags.program);
    return say_why_not(argv[flags.program], flags.bare);
}
