/* `ranktrace doctor`: whether this machine can record, and how to mend what is wrong. */
#include "cli/commands.h"
#include "cli/findings.h"
#include "cli/option_flags.h"
#include "cli/programs.h"
#include "core/clock.h"
#include "core/failure.h"
#include "core/files.h"
#include "core/helper.h"
#include "core/message.h"
#include "core/output_path.h"
#include "core/spool.h"
#include "core/spool_medium.h"
#include "core/text.h"
#include "core/variables.h"
#include "stack/symbols.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define REINSTALL "install ranktrace again, or put the library that is named on LD_LIBRARY_PATH"

enum { HELPER_PATIENCE_MS = 30000 };

static void print_usage(void)
{
    puts("usage: ranktrace doctor [OPTIONS] [--] [PROGRAM]\n\n"
         "Checks whether this machine can record, and says how to mend what is wrong. With a\n"
         "PROGRAM it also checks which MPI that uses, without running it. It takes the options of\n"
         "ranktrace run, changes nothing, and exits with 1 only if recording cannot work.\n\n"
         "example: srun ranktrace doctor --spool /scratch ./app");
}

static __attribute__((format(printf, 1, 2))) void report_variable(const char *format, ...)
{
    char text[2 * FAILURE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    finding(VERDICT_WARNING, "options", "%s", text);
    remedy("correct or unset it; ranktrace run --help lists the options");
}

static void examine_options(struct options *options)
{
    options_from_environment(options, report_variable);
    const char *const injected[] = {options->gpu ? CUDA_VARIABLE : "",
                                    options->nvtx ? NVTX_VARIABLE : ""};
    for (size_t i = 0; i < COUNT_OF(injected); i++) {
        const char *tool = variable_of_another_tool(injected[i]);
        if (tool) {
            finding(VERDICT_WARNING, "options", "%s gives the events to %s", injected[i], tool);
            remedy("unset it, or run without that tool");
        }
    }
    if (findings_count(VERDICT_WARNING) == 0)
        finding(VERDICT_OK, "options", "every RANKTRACE_ variable is understood");
}

static void examine_library(void)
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

static void examine_helpers(void)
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

static void examine_clock(const struct options *options)
{
    struct bytes file = {0};
    char source[32];
    const char *text = proc_read(CLOCK_SOURCE_FILE, &file);
    snprintf(source, sizeof source, "%.*s", *text ? (int)strcspn(text, "\n") : 7,
             *text ? text : "unknown");
    ARRAY_FREE(&file);
    const char *doubt = clock_choose(options->clock);
    if (doubt) {
        finding(VERDICT_WARNING, "clock", "%s (the kernel's is %s)", doubt, source);
        remedy("unset RANKTRACE_CLOCK");
    } else if (!strcmp(source, "hpet") || !strcmp(source, "acpi_pm") || strstr(source, "jiffies")) {
        finding(VERDICT_WARNING, "clock", "the kernel's source is %s, which is slow or coarse",
                source);
        remedy("an administrator can look in dmesg for why the kernel does not use tsc");
    } else {
        finding(VERDICT_OK, "clock", "stamps come from %s; the kernel's source is %s",
                clock_is_tsc() ? "the processor's counter" : "clock_gettime", source);
    }
}

/* A job makes the folder if it is missing, so the nearest one that exists counts. */
static int open_nearest_folder(const char *path)
{
    char folder[PATH_MAX];
    if (!path_absolute(path, folder))
        return -1;
    while (access(folder, F_OK) != 0 && errno == ENOENT)
        strrchr(folder, '/')[strrchr(folder, '/') == folder] = 0;
    return access(folder, W_OK | X_OK) == 0 ? open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC) : -1;
}

static void examine_spool(const struct options *options)
{
    static const char elsewhere[] = "set RANKTRACE_SPOOL to a folder on a local disk";
    const char *parent = spool_parent(options->spool);
    struct statvfs system;
    int fd = open_nearest_folder(parent);
    if (fd < 0 || fstatvfs(fd, &system) != 0) {
        finding(VERDICT_WARNING, "spool",
                "cannot write in %s: %s; a rank keeps only 64 MiB, in memory", parent,
                strerror(errno));
        remedy("%s", elsewhere);
        return;
    }
    struct spool_medium medium = spool_medium_of(fd);
    close(fd);
    uint64_t room = (uint64_t)system.f_bavail * system.f_frsize;
    char available[16];
    char limit[16];
    text_of_size(room, available);
    text_of_size((uint64_t)options->max_spool, limit);
    const char *flaw = medium.most_used ? "is in memory, which counts against the job's"
                       : !medium.mapped
                           ? "is on a network or copy-on-write file system, or one not known to be "
                             "safe to map: a killed job loses its last second"
                           : NULL;
    bool is_short = room < (uint64_t)options->max_spool;
    finding(flaw || is_short ? VERDICT_WARNING : VERDICT_OK, "spool",
            "%s %s; it has %s free, and each rank may use %s", parent,
            flaw ? flaw : "is on a local disk", available, limit);
    if (flaw || is_short)
        remedy("%s%s", elsewhere, is_short ? " with more room, or lower RANKTRACE_MAX_SPOOL" : "");
}

static void examine_output(const struct options *options, const char *program)
{
    char host[HOST_NAME_MAX + 1] = "";
    char expanded[PATH_MAX];
    char path[PATH_MAX];
    gethostname(host, sizeof host - 1);
    const char *job = getenv("SLURM_JOB_ID");
    const char *slash = program ? strrchr(program, '/') : NULL;
    struct output_names names = {job ? job : "%j",
                                 slash     ? slash + 1
                                 : program ? program
                                           : "%p",
                                 host, 0};
    if (output_expand(options->output[0] ? options->output : "%p-DATE.h5", &names, expanded) &&
        output_resolve(expanded, path)) {
        finding(VERDICT_OK, "output", "%s can be written", dirname(path));
    } else {
        finding(VERDICT_WARNING, "output", "%s; the trace would have to be recovered", failure());
        remedy("make the folder, or set RANKTRACE_OUTPUT to a file in one that you may write");
    }
    failure_clear();
}

static void examine_python(void)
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

int command_doctor(int argc, char **argv)
{
    static struct options options;
    struct flags flags;
    int status = flags_take(argc, argv, print_usage, &flags);
    if (status != GO_ON)
        return status;
    const char *program = argv[flags.program];
    examine_options(&options);
    examine_library();
    examine_helpers();
    examine_mpi(program);
    examine_clock(&options);
    examine_spool(&options);
    examine_output(&options, program);
    examine_python();
    examine_gpu(&options);

    int warnings = findings_count(VERDICT_WARNING);
    if (findings_count(VERDICT_FAILED)) {
        say("recording cannot work until what has FAILED is mended.");
        return EXIT_FAILURE;
    }
    printf("\nRecording works here, with %d warning%s.\n", warnings, warnings == 1 ? "" : "s");
    return EXIT_SUCCESS;
}
