#include "cli/programs.h"

#include "core/files.h"
#include "core/typed.h"

#include <fcntl.h>
#include <libgen.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static bool is_executable(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0;
}

static bool search(const char *name, bool (*fits)(const char *path), char path[static PATH_MAX])
{
    const char *list = getenv("PATH");
    char *folders = strdup(list ? list : "/usr/bin:/bin");
    bool found = false;
    for (char *rest = folders, *folder; !found && (folder = strsep(&rest, ":"));)
        found = *folder && path_join(folder, name, path) && fits(path);
    free(folders);
    return found;
}

bool program_find(const char *name, char path[static PATH_MAX])
{
    return strchr(name, '/') ? path_absolute(name, path) && is_executable(path)
                             : search(name, is_executable, path);
}

bool program_ask(const char *const *arguments, struct bytes *said)
{
    int ends[2];
    int status = 1;
    said->count = 0;
    if (pipe2(ends, O_CLOEXEC) == 0) {
        posix_spawn_file_actions_t actions;
        posix_spawn_file_actions_init(&actions);
        posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
        posix_spawn_file_actions_adddup2(&actions, ends[1], STDERR_FILENO);
        posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
        pid_t pid;
        int error = posix_spawnp(&pid, *arguments, &actions, NULL, (char **)arguments, environ);
        posix_spawn_file_actions_destroy(&actions);
        close(ends[1]);
        char piece[4096];
        for (size_t size; (size = file_read(ends[0], piece, sizeof piece)) > 0;)
            bytes_append(said, piece, size);
        close(ends[0]);
        if (error)
            bytes_append(said, strerror(error), strlen(strerror(error)));
        else
            waitpid(pid, &status, 0);
    }
    if (!bytes_terminate(said))
        exit(EXIT_FAILURE);
    return status == 0;
}

static bool has_h5py(const char *python)
{
    static const char probe[] =
        WITHOUT_WORKING_FOLDER "import importlib.util as u; sys.exit(not u.find_spec('h5py'))";
    struct bytes said = {0};
    bool has =
        is_executable(python) && program_ask((const char *[]){python, "-c", probe, NULL}, &said);
    ARRAY_FREE(&said);
    return has;
}

bool program_find_python(char python[static PATH_MAX])
{
    const char *chosen = getenv("RANKTRACE_PYTHON");
    size_t length = chosen ? typed_trim(&chosen) : 0;
    if (length)
        return snprintf(python, PATH_MAX, "%.*s", (int)length, chosen) < PATH_MAX;
    char self[PATH_MAX];
    path_of_program(self);
    const char *beside = dirname(self);
    return (path_join(beside, "python3", python) && has_h5py(python)) ||
           (path_join(beside, "ranktrace-python", python) && has_h5py(python)) ||
           search("python3", has_h5py, python);
}
