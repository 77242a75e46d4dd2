/* Runs the commands that read a trace, which the Python package has. */
#include "cli/commands.h"
#include "cli/environment.h"
#include "cli/programs.h"
#include "core/array.h"
#include "core/files.h"
#include "core/message.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#define START                                                                                      \
    WITHOUT_WORKING_FOLDER "import runpy; runpy.run_module('ranktrace', run_name='__main__')"

int command_analysis(int argc, char **argv)
{
    char python[PATH_MAX];
    char package[PATH_MAX];
    if (!program_find_python(python)) {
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
