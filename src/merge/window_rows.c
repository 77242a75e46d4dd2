#include "merge/window_rows.h"

#include "core/switches.h"

/* A row is added when its window opens, so they are born sorted. */
void window_rows_add(struct conversion *conversion)
{
    struct share *share = conversion->share;
    struct definitions *defined = &conversion->definitions;
    struct rows *rows = share->tables[TABLE_windows];
    int64_t open[PART_COUNT] = {0}; /* each part's row + 1 */
    int64_t now = conversion->from;
    bool first = true;
    for (size_t i = 0; i < defined->others.count; i++) {
        if (defined->others.at[i].kind != KIND_switched)
            continue;
        const struct switched_record *change = &defined->others.at[i].switched;
        int32_t by = defined_string(defined, change->by);
        if (!first)
            now = within(clock_map_time(&conversion->clock, change->time), now, conversion->until);
        for (int part = 0; part < PART_COUNT; part++) {
            bool on = change->on >> part & 1;
            bool begins_off = first && !on && change->asked_for >> part & 1;
            if ((on && !open[part]) || begins_off) {
                SHARE_ADD(share, windows, conversion->rank, now, on ? conversion->until : now,
                          share_text(share, part_name(part)), by,
                          share_text(share, on ? "end" : "paused"));
                open[part] = on ? rows->count : 0;
            } else if (!on && open[part]) {
                struct windows_row *row = rows_edit(rows, open[part] - 1);
                row->end = now;
                row->closed_by = by;
                open[part] = 0;
            }
        }
        first = false;
    }
}
