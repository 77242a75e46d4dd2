/* Runs the commands that read a trace, which the Python package has. */
#include "cli/commands.h"
#include "cli/environment.h"
#include "core/array.h"
#include "core/files.h"
#include "core/message.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

/* With -c or -m Python would look in the working folder first, where a folder named ranktrace or a
 * file named like any module would be taken for it. */
#define WITHOUT_WORKING_FOLDER "import sys; sys.path[:] = filter(None, sys.path); "
#define PROBE WITHOUT_WORKING_FOLDER "import importlib.util as u; sys.exit(not u.find_spec('h5py'))"
#define START                                                                                      \
    WITHOUT_WORKING_FOLDER "import runpy; runpy.run_module('ranktrace', run_name='__main__')"

static bool has_h5py(char *python)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        posix_spawn_file_actions_addopen(&actions, fd, "/dev/null", O_RDWR, 0);
    pid_t pid;
    int status = 1;
    if (posix_spawn(&pid, python, &actions, NULL, (char *[]){python, "-c", PROBE, NULL}, environ) ==
        0)
        waitpid(pid, &status, 0);
    posix_spawn_file_actions_destroy(&actions);
    return status == 0;
}

static bool usable_in(const char *folder, char python[static PATH_MAX])
{
    return path_join(folder, "python3", python) && access(python, X_OK) == 0 && has_h5py(python);
}

static bool find_python(char python[static PATH_MAX])
{
    const char *chosen = getenv("RANKTRACE_PYTHON");
    if (chosen && *chosen)
        return path_join("", chosen, python);
    char self[PATH_MAX];
    path_of_program(self);
    bool found = usable_in(dirname(self), python);
    const char *path = getenv("PATH");
    char *folders = strdup(path ? path : "/usr/bin");
    for (char *rest = folders, *folder; !found && (folder = strsep(&rest, ":"));)
        found = *folder && usable_in(folder, python);
    free(folders);
    return found;
}

int command_analysis(int argc, char **argv)
{
    char python[PATH_MAX];
    char package[PATH_MAX];
    if (!find_python(python)) {
        say("%s needs a Python with h5py and pandas: install them (pip install h5py pandas), or "
            "name one in RANKTRACE_PYTHON.",
            argv[0]);
        return EXIT_FAILURE;
    }
    char **arguments = allocate((size_t)argc + 4, sizeof *arguments);
    if (arguments && path_in_installation("ranktrace/python", package) &&
        environment_prepend("PYTHONPATH", package)) {
        arguments[0] = python;
        arguments[1] = "-c";
        arguments[2] = START;
        memcpy(arguments + 3, argv, (size_t)argc * sizeof *argv);
        execvp(python, arguments);
    }
    say("cannot run %s: %s.", python, strerror(errno));
    free(arguments);
    return EXIT_FAILURE;
}
