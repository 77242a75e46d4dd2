#include "core/output_path.h"

#include "core/failure.h"
#include "core/files.h"

#include <errno.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

bool output_expand(const char *pattern, const struct output_names *names, char out[static PATH_MAX])
{
    static const char codes[] = "jprh%";
    char rank[16];
    snprintf(rank, sizeof rank, "%d", names->rank);
    const char *values[] = {names->job, names->program, rank, names->host, "%"};
    size_t used = 0;
    for (; *pattern; pattern++) {
        const char *code = pattern[0] == '%' && pattern[1] ? strchr(codes, pattern[1]) : NULL;
        const char *piece = code ? values[code - codes] : pattern;
        size_t length = code ? strlen(piece) : 1;
        if (used + length >= PATH_MAX) {
            out[used] = 0;
            return fail("the trace's path has more than %d bytes", PATH_MAX - 1);
        }
        memcpy(out + used, piece, length);
        used += length;
        pattern += code != NULL;
    }
    out[used] = 0;
    return true;
}

bool output_names_rank(const char *pattern)
{
    for (; (pattern = strchr(pattern, '%')) && pattern[1]; pattern += 2)
        if (pattern[1] == 'r')
            return true;
    return false;
}

bool output_mark(const char *path, const char *mark, char out[static PATH_MAX])
{
    const char *slash = strrchr(path, '/');
    const char *dot = strrchr(slash ? slash : path, '.');
    int stem = (int)(dot ? (size_t)(dot - path) : strlen(path));
    char marked[PATH_MAX + 1];
    snprintf(marked, sizeof marked, "%.*s-%s%s", stem, path, mark, path + stem);
    return path_join("", marked, out) || fail("the trace's path is too long");
}

bool output_resolve(const char *path, char out[static PATH_MAX])
{
    /* realpath would follow another user's link in a folder such as /tmp, where the kernel does
     * not. */
    struct stat status;
    if (stat(path, &status) != 0 && errno == EACCES && path_absolute(path, out))
        return fail("cannot write %s: %s", out, strerror(EACCES));
    if (!realpath(path, out) && !path_absolute(path, out))
        return fail("cannot write %s: %s", path, strerror(errno));

    /* The trace is renamed into place, which would replace a device such as /dev/null. */
    if (stat(out, &status) == 0 && !S_ISREG(status.st_mode))
        return fail("cannot write %s: it is %s", out,
                    S_ISDIR(status.st_mode) ? "a folder" : "not a regular file");
    if (out[strlen(out) - 1] == '/')
        return fail("cannot write %s: it names a folder", out);
    char folder[PATH_MAX];
    memcpy(folder, out, strlen(out) + 1);
    if (access(dirname(folder), W_OK | X_OK) != 0)
        return fail("cannot write %s: %s", out, strerror(errno));
    return true;
}
