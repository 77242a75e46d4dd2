#include "merge/share.h"

#include "core/failure.h"
#include "core/records.h"
#include "core/text.h"

#include <assert.h>
#include <string.h>

/* Members from outside the job are the one way for a group to be larger than the job. The
 * limit is for all groups together, since a few damaged bytes can stand for all of it. */
enum { MAX_OUTSIDERS = 1 << 20 };

#define T(name, path, meaning) static_assert(sizeof(struct name##_row) <= ROWS_MAX_SIZE, path);
TABLES(T)
#undef T

bool share_open(struct share *share)
{
    share->earliest = INT64_MAX;
    share_text(share, "");
    for (enum table table = 0; table < TABLE_COUNT; table++)
        share->tables[table] = rows_new(table_layout(table)->row_size, share->scratch_folders);
    return !failure();
}

void share_free(struct share *share)
{
    for (enum table table = 0; table < TABLE_COUNT; table++) {
        rows_free(share->tables[table]);
        ARRAY_FREE(&share->rank_starts[table]);
    }
    dictionary_free(&share->strings);
    dictionary_free(&share->frames);
    dictionary_free(&share->comms);
    dictionary_free(&share->comm_names);
    dictionary_free(&share->windows);
    dictionary_free(&share->files);
    dictionary_free(&share->file_names);
    dictionary_free(&share->devices);
    dictionary_free(&share->nccl_comms);
    groups_free(&share->groups);
}

int32_t strings_add(struct dictionary *strings, const void *text, size_t size)
{
    int32_t id = dictionary_find(strings, text, size);
    if (id >= 0)
        return id;
    struct bytes clean = {0};
    if (text_append_clean(&clean, text, size, TEXT_FOR_TRACE))
        id = dictionary_add(strings, clean.at, clean.count);
    ARRAY_FREE(&clean);
    return id < 0 ? 0 : id;
}

int32_t share_text(struct share *share, const char *text)
{
    return strings_add(&share->strings, text, strlen(text));
}

void share_add_note(struct share *share, int32_t rank, const char *text)
{
    SHARE_ADD(share, notes, rank, share_text(share, text));
}

void share_add_loss(struct share *share, struct losses_row row, enum table table,
                    enum loss_cause cause)
{
    row.what = share_text(share, table_layout(table)->path);
    row.cause = share_text(share, loss_cause_text(cause));
    memcpy(rows_append(share->tables[TABLE_losses]), &row, sizeof row);
    if (row.count < 0)
        share->uncounted_losses++;
    else
        share->lost_rows += row.count;
}

/* Leaves the members as they were unless all are sound. */
static bool append_members(struct ids *members, const uint8_t *runs, size_t size, int ranks,
                           size_t groups)
{
    size_t before = members->count;
    bool sound = size > 0 && size % sizeof(struct rank_run) == 0;
    for (size_t at = 0; sound && at < size; at += sizeof(struct rank_run)) {
        struct rank_run run;
        memcpy(&run, runs + at, sizeof run);
        sound = run.count > 0 &&
                members->count + (size_t)run.count <= groups * (size_t)ranks + MAX_OUTSIDERS;
        for (int64_t i = 0; sound && i < run.count; i++) {
            int64_t rank = run.first + i * run.stride;
            sound = rank >= -1 && rank < ranks && ARRAY_PUSH(members, (int32_t)rank);
        }
    }
    if (!sound)
        members->count = before;
    return sound;
}

int32_t groups_add(struct groups *groups, const void *runs, size_t size, int ranks)
{
    int32_t id = dictionary_find(&groups->runs, runs, size);
    if (id >= 0)
        return id;
    if (!ARRAY_REACH(&groups->first, dictionary_count(&groups->runs) + 1) ||
        !append_members(&groups->members, runs, size, ranks,
                        (size_t)dictionary_count(&groups->runs) + 1))
        return -1;
    id = dictionary_add(&groups->runs, runs, size);
    if (id >= 0)
        groups->first.at[id + 1] = (int64_t)groups->members.count;
    return id;
}

void groups_free(struct groups *groups)
{
    dictionary_free(&groups->runs);
    ARRAY_FREE(&groups->first);
    ARRAY_FREE(&groups->members);
}
