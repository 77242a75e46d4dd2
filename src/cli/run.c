/* `ranktrace run`: turns flags into variables, hands the library to the loader, CUDA, NVTX and
 * NCCL, and becomes the program. */
#include "cli/commands.h"
#include "cli/environment.h"
#include "cli/option_help.h"
#include "core/failure.h"
#include "core/files.h"
#include "core/message.h"
#include "core/pairs.h"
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
    puts(
        "usage: ranktrace run [OPTIONS] [--] PROGRAM [ARGUMENTS]\n\n"
        "Runs one rank of a job with recording on. Put it between the launcher and the program:\n\n"
        "  mpirun -np 4 ranktrace run --output trace.h5 -- ./app\n\n"
        "Each option is also a variable; the flag counts if both are given.\n");
    print_option_help();
}

static bool set(const char *variable, const char *value)
{
    return setenv(variable, value, 1) == 0 || fail("out of memory");
}

/* A pair is added to those that the variable has. */
static bool set_option(const struct option_definition *option, const char *value)
{
    static struct options checked;
    if (option->kind != OPTION_PAIRS)
        return option_parse(option, value, &checked) && set(option->variable, value);
    const char *old = getenv(option->variable);
    struct bytes list = {0};
    bool done = (!old || !*old || bytes_append(&list, old, strlen(old))) &&
                pairs_append(&list, value) && option_parse(option, (char *)list.at, &checked) &&
                set(option->variable, (char *)list.at);
    ARRAY_FREE(&list);
    return done;
}

/* Takes the flag at argv[*at], and its value. A switch may stand alone. */
static bool take_flag(int argc, char **argv, int *at)
{
    const char *flag = argv[(*at)++];
    const char *name = strcmp(flag, "-o") == 0 ? "output" : flag + strspn(flag, "-");
    size_t length = strcspn(name, "=");
    const struct option_definition *option = option_named(name, length);
    if (!option) {
        option = option_nearest(name, length);
        return fail("there is no option %.*s; %s%s", (int)strcspn(flag, "="), flag,
                    option ? "the nearest is " : "ranktrace run --help lists them",
                    option ? option_flag(option) : "");
    }

    static struct options checked;
    const char *value = name[length] ? name + length + 1 : NULL;
    bool has_next = *at < argc && strncmp(argv[*at], "--", 2) != 0;
    if (!value && (option->kind == OPTION_SWITCH || option->kind == OPTION_RATE) &&
        !(has_next && option_parse(option, argv[*at], &checked)))
        value = "on";
    failure_clear();
    if (!value && !has_next)
        return fail("%s needs a value: %s", option_flag(option), option_values(option));
    value = value ? value : argv[(*at)++];
    if (!set_option(option, value)) {
        char cause[FAILURE_SIZE];
        snprintf(cause, sizeof cause, "%s", failure());
        failure_clear();
        return fail("%s: %s", option_flag(option), cause);
    }
    return true;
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
    return wanted ? set(variable, library) : unsetenv(variable) == 0;
}

/* NCCL loads one plugin, so ours goes in front of the user's, or else out of its way. */
static bool inject_into_nccl(const struct options *options, const char *library)
{
    bool wanted = options->nccl && RANKTRACE_HAVE_CUPTI;
    const char *theirs = variable_of_another_tool(NCCL_VARIABLE);
    if (!wanted && !theirs && options->nccl_plugin[0])
        return set(NCCL_VARIABLE, options->nccl_plugin);
    if (!wanted || !theirs)
        return inject(NCCL_VARIABLE, wanted, library);
    if (!options->nccl_plugin[0])
        return set("RANKTRACE_NCCL_PLUGIN", theirs) && set(NCCL_VARIABLE, library);
    if (strcmp(options->nccl_plugin, theirs) != 0)
        say_once_unlinked(NCCL_VARIABLE
                          "=%s is not loaded: RANKTRACE_NCCL_PLUGIN names %s instead.",
                          theirs, options->nccl_plugin);
    return set(NCCL_VARIABLE, library);
}

static bool mark_run(void)
{
    char value[64];
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    snprintf(value, sizeof value, "%d:%lld%09ld", getpid(), (long long)now.tv_sec, now.tv_nsec);
    return set(RUN_VARIABLE, value);
}

/* The library names bad variables, once for the job. */
static void keep_quiet(const char *format, ...)
{
    (void)format;
}

static bool hand_library_on(void)
{
    static struct options options;
    char library[PATH_MAX] = LIBRARY;
    if (!path_in_installation(LIBRARY, library) || access(library, R_OK) != 0)
        return fail("cannot find %s: %s", library, strerror(errno));
    options_from_environment(&options, keep_quiet);
    return preload(library) && inject(CUDA_VARIABLE, options.gpu, library) &&
           inject(NVTX_VARIABLE, options.nvtx, library) && inject_into_nccl(&options, library) &&
           mark_run();
}

int command_run(int argc, char **argv)
{
    int at = 1;
    while (at < argc && argv[at][0] == '-') {
        if (strcmp(argv[at], "--") == 0) {
            at++;
            break;
        }
        if (asks_for_help(argv[at])) {
            print_usage();
            return EXIT_SUCCESS;
        }
        if (!take_flag(argc, argv, &at)) {
            say("%s.", failure());
            return EXIT_WRONG_CALL;
        }
    }
    if (at == argc) {
        say("the program to run is missing: ranktrace run [OPTIONS] -- PROGRAM [ARGUMENTS].");
        return EXIT_WRONG_CALL;
    }
    if (hand_library_on()) {
        execvp(argv[at], argv + at);
        failure_set("cannot run %s: %s", argv[at], strerror(errno));
    }
    say("%s.", failure());
    return EXIT_FAILURE;
}
