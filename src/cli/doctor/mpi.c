/* Whether the launcher and a program use the family of MPI that ranktrace was built for. */
#include "cli/built_for.h"
#include "cli/doctor/checks.h"
#include "cli/programs.h"
#include "stack/elf_file.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum family { NO_MPI, NO_PROFILING, OPEN_MPI_FAMILY, MPICH_FAMILY };
static const char *const family_names[] = {
    [OPEN_MPI_FAMILY] = "Open MPI", [MPICH_FAMILY] = "MPICH or a relative"};

#define REBUILD "build ranktrace with cmake -DMPI_C_COMPILER= the program's mpicc"

static void examine_launcher(enum family ours)
{
    char path[PATH_MAX];
    if (!program_find("mpirun", path) && !program_find("mpiexec", path))
        return;
    struct bytes said = {0};
    program_ask((const char *[]){path, "--version", NULL}, &said);
    const char *text = (char *)said.at;
    enum family family = strstr(text, "Open MPI") || strstr(text, "OpenRTE") ? OPEN_MPI_FAMILY
                         : strstr(text, "HYDRA") || strstr(text, "Intel")    ? MPICH_FAMILY
                                                                             : NO_MPI;
    if (family != NO_MPI)
        finding(family == ours ? VERDICT_OK : VERDICT_WARNING, "launcher", "%s is that of %s", path,
                family_names[family]);
    if (family != NO_MPI && family != ours)
        remedy("put the other MPI first on the PATH, or " REBUILD);
    ARRAY_FREE(&said);
}

/* The library tells the families apart by the same symbol. */
static enum family family_defined_in(const char *path)
{
    static const char mark[] = "ompi_mpi_comm_world";
    struct elf_file file;
    enum family family = NO_MPI;
    if (elf_open(path, &file) && elf_function_named(&file, "PMPI_Init"))
        family =
            memmem(file.names, file.names_size, mark, sizeof mark) ? OPEN_MPI_FAMILY : MPICH_FAMILY;
    else if (!strstr(path, "libranktrace") && elf_function_named(&file, "MPI_Init"))
        family = NO_PROFILING;
    elf_close(&file);
    return family;
}

struct loaded {
    enum family family;
    char library[PATH_MAX], missing[NAME_MAX];
};

/* ldd prints "NAME => PATH (ADDRESS)", "PATH (ADDRESS)" or "NAME => not found". */
static void read_libraries(char *listing, struct loaded *loaded)
{
    for (char *line; (line = strsep(&listing, "\n"));) {
        line += strspn(line, "\t ");
        char *arrow = strstr(line, " => ");
        char *path = arrow ? arrow + strlen(" => ") : line;
        char *address = strrchr(path, '(');
        if (arrow && strcmp(path, "not found") == 0)
            snprintf(loaded->missing, sizeof loaded->missing, "%.*s", (int)(arrow - line), line);
        if (!address || address == path || loaded->family > NO_PROFILING)
            continue;
        address[-1] = 0;
        enum family family = family_defined_in(path);
        if (family > loaded->family) {
            loaded->family = family;
            snprintf(loaded->library, sizeof loaded->library, "%s", path);
        }
    }
}

/* Python's MPI is that of mpi4py's extension, which is found and not imported. */
static void follow_python(char path[static PATH_MAX])
{
    static const char probe[] = WITHOUT_WORKING_FOLDER
        "import importlib.util as u; print(u.find_spec('mpi4py.MPI').origin)";
    struct bytes said = {0};
    if (strncmp(strrchr(path, '/') + 1, "python", strlen("python")) == 0 &&
        program_ask((const char *[]){path, "-c", probe, NULL}, &said) && said.at[0] == '/')
        snprintf(path, PATH_MAX, "%.*s", (int)strcspn((char *)said.at, "\n"), (char *)said.at);
    ARRAY_FREE(&said);
}

static void examine_libraries(const char *program, const char *path, enum family ours)
{
    static struct loaded loaded;
    struct bytes said = {0};
    bool listed = program_ask((const char *[]){"env", "LC_ALL=C", "ldd", path, NULL}, &said);
    read_libraries((char *)said.at, &loaded);
    ARRAY_FREE(&said);
    if (*loaded.missing) {
        finding(VERDICT_FAILED, "program", "%s needs %s, which is not found", program,
                loaded.missing);
        remedy("load the modules that it was built with, or set LD_LIBRARY_PATH");
    } else if (loaded.family == ours) {
        finding(VERDICT_OK, "program", "%s uses %s (%s)", program, family_names[ours],
                loaded.library);
    } else if (loaded.family == NO_PROFILING) {
        finding(VERDICT_FAILED, "program", "the MPI of %s has no profiling interface (%s)", program,
                loaded.library);
        remedy("link it with Open MPI or MPICH");
    } else if (loaded.family != NO_MPI) {
        finding(VERDICT_FAILED, "program", "%s uses %s (%s)", program, family_names[loaded.family],
                loaded.library);
        remedy(REBUILD);
    } else {
        finding(VERDICT_WARNING, "program", "%s %s; one that it loads or starts later must be %s",
                program, listed ? "links no MPI" : "shows no MPI, being a script or static",
                family_names[ours]);
        remedy("if it uses MPI, name the executable or library that does");
    }
}

static void examine_program(const char *program, enum family ours)
{
    char path[PATH_MAX];
    struct stat status;
    bool is_library = strstr(program, ".so") && realpath(program, path);
    if ((!is_library && !program_find(program, path)) || stat(path, &status) != 0) {
        finding(VERDICT_FAILED, "program", "%s is not found, or not executable", program);
        remedy("give its path, as in ./app");
    } else if (((status.st_mode & S_ISUID) && status.st_uid != getuid()) ||
               ((status.st_mode & S_ISGID) && status.st_gid != getgid())) {
        finding(VERDICT_FAILED, "program", "%s is setuid or setgid, so nothing is preloaded",
                program);
        remedy("trace a copy without that mode");
    } else if (!is_library && family_defined_in(path) != NO_MPI) {
        finding(VERDICT_FAILED, "program",
                "%s has MPI_Init linked into it, where no preloaded library sees the calls",
                program);
        remedy("link it with the shared MPI library, and with no other MPI profiler");
    } else {
        follow_python(path);
        examine_libraries(program, path, ours);
    }
}

void examine_mpi(const char *program)
{
    enum family ours = built_for.open_mpi ? OPEN_MPI_FAMILY : MPICH_FAMILY;
    finding(VERDICT_OK, "mpi", "built for %s", built_for.mpi);
    examine_launcher(ours);
    if (program)
        examine_program(program, ours);
}
