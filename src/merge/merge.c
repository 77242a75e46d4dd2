#include "merge/merge.h"

#include "core/failure.h"
#include "core/files.h"
#include "core/message.h"
#include "core/text.h"
#include "merge/chunks.h"
#include "merge/convert.h"
#include "merge/cubin_rows.h"
#include "merge/ipc_links.h"
#include "merge/progress.h"
#include "merge/tree.h"

#include <inttypes.h>
#include <libgen.h>
#include <stdio.h>
#include <unistd.h>

enum { INCOMPLETE_RANKS, LOST_ROWS, UNCOUNTED_LOSSES, EVENTS, TALLIES };

static void convert_own_ranks(const struct merge_request *request, struct share *share)
{
    for (int i = 0; i < request->rank_count && !failure(); i++) {
        int live_fd;
        int log_fd;
        progress_step(STEP_READING, i, request->rank_count);
        request->open_spool(request->context, request->first_rank + i, &live_fd, &log_fd);
        convert_rank(share, request->first_rank + i, live_fd, log_fd);
        if (live_fd >= 0)
            close(live_fd);
        if (log_fd >= 0)
            close(log_fd);
    }
}

/* An event is a row with a time span of its own, other than those about the recording. */
static void tally(const struct link *link, const struct share *share, int64_t totals[TALLIES])
{
    int64_t own[TALLIES] = {share->incomplete_ranks, share->lost_rows, share->uncounted_losses};
    for (enum table table = 0; table < TABLE_COUNT; table++)
        if (table != TABLE_losses && table != TABLE_windows && table_column(table, "start"))
            own[EVENTS] += share->tables[table]->count;
    tree_scan(link, TREE_SUM, own, TALLIES, NULL, totals);
}

static void report(const struct merge_request *request, int64_t size, const int64_t totals[TALLIES])
{
    const char *output =
        request->settle_output ? request->settle_output(request->context) : request->output;
    char size_text[16];
    char unfinished[64] = "";
    text_of_size((uint64_t)size, size_text);
    if (totals[INCOMPLETE_RANKS])
        snprintf(unfinished, sizeof unfinished, " (%" PRId64 " did not finish)",
                 totals[INCOMPLETE_RANKS]);
    bool lossy = totals[LOST_ROWS] || totals[UNCOUNTED_LOSSES];
    say("wrote %s: %s, %d rank%s%s, %" PRId64 " events, %" PRId64 " lost%s%s", output, size_text,
        request->ranks, request->ranks == 1 ? "" : "s", unfinished, totals[EVENTS],
        totals[LOST_ROWS], totals[UNCOUNTED_LOSSES] ? " and more that cannot be counted" : "",
        lossy ? " (ranktrace summary says why)" : "");
}

bool merge(const struct merge_request *request)
{
    const struct link *link = request->link;
    char output_folder[PATH_MAX] = "";
    path_join("", request->output, output_folder);
    const char *folders[] = {request->scratch_folder, dirname(output_folder), NULL};
    struct share share = {.ranks = request->ranks,
                          .first_rank = request->first_rank,
                          .rank_count = request->rank_count,
                          .clock_reference = request->clock_reference,
                          .scratch_folders = *request->scratch_folder ? folders : folders + 1};
    struct numbering numbering = {0};
    struct delivery delivery;
    int64_t totals[TALLIES] = {0};

    /* The writer loads HDF5 while the ranks convert. */
    delivery_open(&delivery, link, request->output);
    if (link->member == 0)
        progress_begin();
    if (share_open(&share))
        convert_own_ranks(request, &share);
    progress_step(STEP_WAITING, 0, 1);
    if (tree_agree(link)) {
        progress_step(STEP_JOINING, 0, 1);
        tally(link, &share, totals);
        ipc_links_make(link, &share);
        cubin_rows_agree(link, &share, &numbering);
        numbering_agree(link, &share, &numbering);
        progress_step(STEP_WRITING, 0, 1);
        chunks_deliver(link, &share, &numbering, totals[INCOMPLETE_RANKS] == 0, &delivery);
        tree_agree(link);
    }
    progress_step(STEP_SYNCING, 0, 1);
    int64_t size = delivery_close(&delivery);
    progress_end();
    numbering_free(&numbering);
    share_free(&share);

    bool written = tree_agree(link);
    if (written && link->member == 0)
        report(request, size, totals);
    return written;
}
