/* Whether the parts of this installation are there, and start. */
#include "cli/doctor/checks.h"
#include "cli/programs.h"
#include "core/failure.h"
#include "core/files.h"
#include "core/helper.h"
#include "core/variables.h"
#include "stack/symbols.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#define REINSTALL "install ranktrace again, or put the library that is named on LD_LIBRARY_PATH"

enum { HELPER_PATIENCE_MS = 30000 };

void examine_library(void)
{
    char path[PATH_MAX] = LIBRARY_STEM ".so";
    if (!path_in_installation(LIBRARY_STEM ".so", path) || access(path, R_OK) != 0) {
        finding(VERDICT_FAILED, "library", "cannot read %s: %s", path, strerror(errno));
        remedy("install ranktrace again, and keep its bin and lib folders side by side");
    } else if (strchr(path, ':')) {
        finding(VERDICT_FAILED, "library", "the loader cannot preload %s", path);
        remedy("move the installation to a path without a colon");
    } else {
        finding(VERDICT_OK, "library", "%s, version " RANKTRACE_VERSION, path);
    }
}

/* Started as a job starts it, and given nothing to do. */
static bool helper_answers(const char *name, const char *answer, enum verdict otherwise,
                           const char *cost)
{
    struct bytes reply = {0};
    int socket = helper_start(name, NULL);
    if (socket >= 0)
        helper_finish(socket, HELPER_PATIENCE_MS, &reply);
    const char *said = failure() ? failure() : reply.count ? (char *)reply.at : "it says nothing";
    bool answers = strncmp(said, answer, strlen(answer)) == 0;
    if (!answers) {
        finding(otherwise, name, "%s: %.*s", cost, (int)strcspn(said, "\n"), said);
        remedy(REINSTALL);
    }
    failure_clear();
    ARRAY_FREE(&reply);
    return answers;
}

void examine_helpers(void)
{
    if (helper_answers("writer", "This program is started by ranktrace", VERDICT_FAILED,
                       "no trace can be written"))
        finding(VERDICT_OK, "writer", "it starts, with its HDF5");
    if (!helper_answers("symbolizer", SYMBOLS_GREETING, VERDICT_WARNING, "call sites get no names"))
        return;
#ifdef RANKTRACE_HAVE_LIBDW
    finding(VERDICT_OK, "symbolizer", "it starts, with libdw");
#else
    finding(VERDICT_WARNING, "symbolizer", "built without libdw: call sites get no file or line");
    remedy("install libdw-dev or elfutils-devel, and build ranktrace again");
#endif
}

void examine_python(void)
{
    static const char probe[] = WITHOUT_WORKING_FOLDER
        "sys.version_info < (3, 9) and sys.exit('it is older than 3.9'); "
        "import h5py, numpy, pandas; print('Python %s, h5py %s, pandas %s' % "
        "(sys.version.split()[0], h5py.__version__, pandas.__version__))";
    char python[PATH_MAX];
    struct bytes said = {0};
    bool found = program_find_python(python);
    bool works = found && program_ask((const char *[]){python, "-c", probe, NULL}, &said);
    while (said.count && said.at[said.count - 1] == '\n')
        said.at[--said.count] = 0;
    const char *last = found ? strrchr((char *)said.at, '\n') : NULL;
    if (found)
        finding(works ? VERDICT_OK : VERDICT_WARNING, "python", "%s: %s", python,
                last ? last + 1 : (char *)said.at);
    else
        finding(VERDICT_WARNING, "python", "no python3 with h5py was found");
    if (!works)
        remedy("only reading traces needs it: pip install h5py pandas, or name a Python that has "
               "them in RANKTRACE_PYTHON");
    ARRAY_FREE(&said);
}
