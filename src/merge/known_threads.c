#include "merge/known_threads.h"

static int32_t find(struct known_threads *threads, int32_t tid, bool takes_lane)
{
    int32_t key = dictionary_add(&threads->tids, &tid, sizeof tid);
    if (key < 0 || !ARRAY_REACH(&threads->latest, key))
        return -1;
    int32_t position = threads->latest.at[key] - 1;
    const struct known_thread *latest = known_thread(threads, position);
    if (position < 0 || latest->ended || (takes_lane && latest->has_lane)) {
        struct known_thread next = {
            .tid = tid, .number = -1, .predecessor = position, .range = -1, .external_id = -1};
        if (!ARRAY_PUSH(&threads->all, next))
            return -1;
        threads->latest.at[key] = (int32_t)threads->all.count;
        position = threads->latest.at[key] - 1;
    }
    threads->all.at[position].has_lane |= takes_lane;
    return position;
}

int32_t known_thread_of_lane(struct known_threads *threads, int32_t tid)
{
    return find(threads, tid, true);
}

int32_t known_thread_by_id(struct known_threads *threads, int32_t tid)
{
    return find(threads, tid, false);
}

void known_threads_end(struct known_threads *threads, struct share *share)
{
    for (size_t i = threads->all.count; i-- > 0;) {
        const struct known_thread *thread = &threads->all.at[i];
        if (thread->number >= 0) {
            struct threads_row *row = rows_edit(share->tables[TABLE_threads], thread->row);
            row->name = thread->nvtx_name ? thread->nvtx_name : thread->os_name;
        } else if (!thread->has_lane && thread->nvtx_name && thread->predecessor >= 0) {
            /* A short-lived thread may have ended before its parent got round to naming it. */
            threads->all.at[thread->predecessor].nvtx_name = thread->nvtx_name;
        }
    }
    ARRAY_FREE(&threads->all);
    ARRAY_FREE(&threads->latest);
    dictionary_free(&threads->tids);
}
