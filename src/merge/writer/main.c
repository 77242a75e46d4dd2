/* The helper program that writes a trace: `writer TRACE`, with orders on stdin (writer_protocol.h).
 * It writes beside the trace and renames, so a trace that exists is replaced only by a whole one.
 */
#include "core/array.h"
#include "core/failure.h"
#include "core/files.h"
#include "merge/writer/draft.h"
#include "merge/writer/trace_file.h"

#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* True once the order to commit has come. */
static bool obey_orders(void)
{
    struct bytes data = {0};
    struct order order = {0};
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
            trace_file_obey(draft_path(), &order, data.at);
        draft_has_grown(order.size);
    }
    ARRAY_FREE(&data);
    return committed;
}

int main(int argc, char **argv)
{
    if (argc != 2) {
        fputs("This program is started by ranktrace.\n", stderr);
        return 2;
    }
    signal(SIGXFSZ, SIG_IGN);
    signal(SIGPIPE, SIG_IGN);
    int64_t size;
    bool written =
        draft_create(argv[1]) && obey_orders() && trace_file_close() && draft_publish(&size);
    if (written) {
        printf(WRITER_SUCCESS "%" PRId64 "\n", size);
    } else {
        draft_remove();
        printf("cannot write %s: %s\n", argv[1], failure());
    }
    return !written;
}
