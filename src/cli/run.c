/* `ranktrace run`: turns flags into variables, preloads the library, and becomes the program. */
#include "cli/commands.h"
#include "cli/environment.h"
#include "cli/option_help.h"
#include "core/failure.h"
#include "core/files.h"
#include "core/message.h"

#include <errno.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define LIBRARY "libranktrace.so"

static void print_usage(void)
{
    puts(
        "usage: ranktrace run [OPTIONS] [--] PROGRAM [ARGUMENTS]\n\n"
        "Runs one rank of a job with recording on. Put it between the launcher and the program:\n\n"
        "  mpirun -np 4 ranktrace run --output trace.h5 -- ./app\n\n"
        "Each option is also a variable; the flag counts if both are given.\n");
    print_option_help();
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
    if (!value && option->kind == OPTION_SWITCH &&
        !(has_next && option_parse(option, argv[*at], &checked)))
        value = "on";
    failure_clear();
    if (!value && !has_next)
        return fail("%s needs a value: %s", option_flag(option), option_values(option));
    value = value ? value : argv[(*at)++];
    if (!option_parse(option, value, &checked)) {
        char cause[FAILURE_SIZE];
        snprintf(cause, sizeof cause, "%s", failure());
        failure_clear();
        return fail("%s: %s", option_flag(option), cause);
    }
    return setenv(option->variable, value, 1) == 0 || fail("out of memory");
}

/* LD_PRELOAD is split at spaces and colons, LD_LIBRARY_PATH at colons only. */
static bool preload(void)
{
    char path[PATH_MAX] = LIBRARY;
    if (!path_in_installation(LIBRARY, path) || access(path, R_OK) != 0)
        return fail("cannot find %s: %s", path, strerror(errno));
    if (strchr(path, ':'))
        return fail("cannot preload %s: the loader takes no path with a colon in it", path);
    bool set = strchr(path, ' ') ? environment_prepend("LD_LIBRARY_PATH", dirname(path)) &&
                                       environment_prepend("LD_PRELOAD", LIBRARY)
                                 : environment_prepend("LD_PRELOAD", path);
    return set || fail("out of memory");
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
    if (preload()) {
        execvp(argv[at], argv + at);
        failure_set("cannot run %s: %s", argv[at], strerror(errno));
    }
    say("%s.", failure());
    return EXIT_FAILURE;
}
