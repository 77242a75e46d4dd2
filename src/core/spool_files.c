#include "core/spool_files.h"

#include "core/files.h"
#include "core/spool_format.h"

#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static void make_parents(char *path)
{
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = 0;
        mkdir(path, 0755);
        *slash = '/';
    }
}

/* Whoever may write to the parent can put something else under the folder's name, so its files are
 * made and deleted by its descriptor. The mode is set again because of the umask. */
static bool enter_folder(struct spool_files *files, const char *folder)
{
    files->folder_fd = open(folder, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (files->folder_fd >= 0)
        fchmod(files->folder_fd, 0700); /* some file systems have no modes */
    return files->folder_fd >= 0;
}

static int create_file(const struct spool_files *files, const char *name)
{
    return openat(files->folder_fd, name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
}

static void name_folder(uint64_t job, int rank, const char *ending, char name[static NAME_MAX])
{
    snprintf(name, NAME_MAX, SPOOL_PREFIX "%016" PRIx64 "-%d-%s", job, rank, ending);
}

bool spool_files_create(struct spool_files *files, const char *parent, uint64_t job, int rank)
{
    char absolute[PATH_MAX];
    char name[NAME_MAX];
    char folder[PATH_MAX];
    name_folder(job, rank, "XXXXXX", name);
    if (!path_absolute(parent, absolute) || !path_join(absolute, name, folder))
        return false;
    make_parents(folder);
    if (!mkdtemp(folder) || !enter_folder(files, folder))
        return false;
    memcpy(files->folder, folder, sizeof folder);
    return (files->live_fd = create_file(files, SPOOL_LIVE_FILE)) >= 0 &&
           (files->log_fd = create_file(files, SPOOL_LOG_FILE)) >= 0;
}

bool spool_files_create_in_memory(struct spool_files *files)
{
    return (files->live_fd = memfd_create("ranktrace-live", MFD_CLOEXEC)) >= 0 &&
           (files->log_fd = memfd_create("ranktrace-log", MFD_CLOEXEC)) >= 0;
}

void spool_files_rename(struct spool_files *files, uint64_t job, int rank)
{
    char parent[PATH_MAX];
    char name[NAME_MAX];
    char folder[PATH_MAX];
    memcpy(parent, files->folder, sizeof parent);
    name_folder(job, rank, strrchr(files->folder, '-') + 1, name);
    if (path_join(dirname(parent), name, folder) && rename(files->folder, folder) == 0)
        memcpy(files->folder, folder, sizeof folder);
}

static void close_descriptors(struct spool_files *files)
{
    if (files->folder_fd >= 0)
        close(files->folder_fd);
    if (files->live_fd >= 0)
        close(files->live_fd);
    if (files->log_fd >= 0)
        close(files->log_fd);
    files->folder_fd = files->live_fd = files->log_fd = -1;
}

void spool_files_close(struct spool_files *files, bool remove)
{
    remove = remove && *files->folder;
    if (remove) {
        unlinkat(files->folder_fd, SPOOL_LIVE_FILE, 0);
        unlinkat(files->folder_fd, SPOOL_LOG_FILE, 0);
    }
    close_descriptors(files);
    if (remove) {
        rmdir(files->folder);
        files->folder[0] = 0;
    }
}
