#include "merge/cuda_pauses.h"

#include "core/switches.h"

int64_t pause_from(const struct conversion *conversion, unsigned parts, int64_t since)
{
    const struct definitions *defined = &conversion->definitions;
    bool paused = false;
    for (size_t i = 0; i < defined->others.count; i++) {
        if (defined->others.at[i].kind != KIND_switched)
            continue;
        const struct switched_record *change = &defined->others.at[i].switched;
        int64_t time = clock_map_time(&conversion->clock, change->time);
        if (paused && time > since)
            return since;
        paused = ~change->on & parts;
        if (paused && time > since)
            return time;
    }
    return paused ? since : INT64_MAX;
}

void pauses_of_cuda(struct share *share, int32_t rank, struct longs *starts)
{
    struct rows *windows = share->tables[TABLE_windows];
    int32_t cuda = share_text(share, part_name(PART_NUMBER_cuda));
    int32_t end = share_text(share, "end");
    for (int64_t i = share->rank_starts[TABLE_windows].at[rank - share->first_rank];
         i < windows->count; i++) {
        const struct windows_row *row = rows_at(windows, i);
        if (row->rank != rank ||
            (row->part == cuda && row->closed_by != end && !ARRAY_PUSH(starts, row->end)))
            return;
    }
}
