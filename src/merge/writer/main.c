/* The helper program that writes a trace: `writer TRACE`, with orders on stdin (writer_protocol.h).
 * It writes beside the trace and renames, so a trace that exists is replaced only by a whole one.
 */
#include "core/array.h"
#include "core/failure.h"
#include "core/files.h"
#include "merge/writer/trace_file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static char draft[PATH_MAX];

static void remove_draft_and_exit(int signal_number)
{
    unlink(draft);
    _exit(128 + signal_number);
}

static int create_draft(const char *output)
{
    char folder[PATH_MAX];
    int fd = -1;
    if (path_join("", output, folder) && path_join(dirname(folder), ".ranktrace-XXXXXX", draft))
        fd = mkstemp(draft);
    if (fd < 0)
        failure_set("%s", strerror(errno));
    return fd;
}

/* True once the order to commit has come. */
static bool obey_orders(void)
{
    struct bytes data = {0};
    struct order order;
    bool committed = false;
    while (!failure() && !committed) {
        if (file_read(STDIN_FILENO, &order, sizeof order) != sizeof order ||
            !ARRAY_RESERVE(&data, order.size + 1) ||
            file_read(STDIN_FILENO, data.at, order.size) != order.size)
            failure_set("the merge was given up");
        else if (order.kind == ORDER_BEGIN && (order.size != sizeof WRITER_BUILD ||
                                               memcmp(data.at, WRITER_BUILD, order.size) != 0))
            failure_set("ranktrace was replaced by another version while the job ran");
        else if (order.kind == ORDER_COMMIT)
            committed = true;
        else
            trace_file_obey(draft, &order, data.at);
    }
    ARRAY_FREE(&data);
    return committed;
}

/* The spools are deleted on our word, so the data must be on the disk first. */
static bool publish(int fd, const char *output, struct stat *status)
{
    mode_t mask = umask(0);
    fchmod(fd, 0666 & ~mask); /* some file systems have no modes */
    if ((fsync(fd) != 0 && errno != EINVAL) || fstat(fd, status) != 0 || rename(draft, output) != 0)
        return fail("%s", strerror(errno));
    return true;
}

int main(int argc, char **argv)
{
    if (argc != 2) {
        fputs("This program is started by ranktrace.\n", stderr);
        return 2;
    }
    signal(SIGXFSZ, SIG_IGN);
    signal(SIGPIPE, SIG_IGN);
    int fd = create_draft(argv[1]);
    signal(SIGTERM, remove_draft_and_exit);
    signal(SIGINT, remove_draft_and_exit);

    struct stat status;
    bool written = fd >= 0 && obey_orders() && trace_file_close() && publish(fd, argv[1], &status);
    if (written) {
        printf(WRITER_SUCCESS "%" PRId64 "\n", (int64_t)status.st_size);
    } else {
        printf("cannot write %s: %s\n", argv[1], failure());
        if (fd >= 0)
            unlink(draft);
    }
    return !written;
}
