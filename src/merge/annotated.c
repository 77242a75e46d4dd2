#include "merge/annotated.h"

#include "core/failure.h"
#include "merge/convert.h"

bool spool_is_annotated(int live_fd, int log_fd, const char *scratch_folder)
{
    const char *folders[] = {*scratch_folder ? scratch_folder : "/tmp", NULL};
    struct share share = {.ranks = 1, .rank_count = 1, .scratch_folders = folders};
    if (share_open(&share))
        convert_rank(&share, 0, live_fd, log_fd);
    bool found = failure() || share.lost_rows > 0;
    for (enum table table = 0; table < TABLE_COUNT && !found; table++)
        found = (table == TABLE_ranges || table_column(table, "domain")) &&
                share.tables[table]->count > 0;
    share_free(&share);
    return found;
}
