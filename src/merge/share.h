/* One member's share of the trace: the rows of its ranks, and the dictionaries that they refer to.
 * Until the chunks are made, every number in it is the member's own, and times count from 1970. */
#ifndef RANKTRACE_MERGE_SHARE_H
#define RANKTRACE_MERGE_SHARE_H

#include "core/dictionary.h"
#include "core/losses.h"
#include "merge/rows.h"

/* The keys of the dictionaries. They have no padding, since they are compared as bytes. */
struct __attribute__((packed)) frame_key {
    int32_t parent, module, build_id;
    int64_t offset;
    int32_t origin, function, file, line;
};

/* Every rank of a communicator arrives at the same key without talking: ranks make the
 * communicators of one parent in the same order, so `ordinal` counts those with equal other fields.
 * An intercommunicator's `group` is the one with the lower first member. */
struct comm_key {
    int32_t parent, group, remote_group, origin, tag, ordinal;
};

/* Windows and files are made in one order by all ranks of their communicator. */
struct opened_key {
    int32_t comm, ordinal;
};

/* The name that a rank has for a communicator or a file. */
struct name_key {
    int32_t id, name;
};

struct __attribute__((packed)) device_key {
    struct gpu_devices_row row;
    int32_t ordinal; /* only to keep apart the devices that have no UUID */
};

/* Groups of ranks, keyed by their struct rank_run. A group's members are first[id] to
 * first[id + 1] of `members`. */
struct groups {
    struct dictionary runs;
    struct longs first;
    struct ids members;
};

struct share {
    int ranks, first_rank, rank_count;
    const char *const *scratch_folders;
    const struct spool_header *clock_reference; /* see merge_request */
    struct rows *tables[TABLE_COUNT];
    struct longs rank_starts[TABLE_COUNT]; /* each rank's first row */
    struct dictionary strings, frames, comms, comm_names, windows, files, file_names, devices;
    struct dictionary nccl_comms;
    struct groups groups;
    int64_t earliest;
    int64_t incomplete_ranks, lost_rows, uncounted_losses;
};

/* Takes the first three fields and the folders as set. Free it whatever this gives. */
bool share_open(struct share *share);
void share_free(struct share *share);

#define SHARE_ADD(share, table, ...)                                                               \
    (*(struct table##_row *)rows_append((share)->tables[TABLE_##table]) =                          \
         (struct table##_row){__VA_ARGS__})

/* The number of the text, made valid UTF-8. After a failure it is 0, the empty text. */
int32_t strings_add(struct dictionary *strings, const void *text, size_t size);
int32_t share_text(struct share *share, const char *text);

void share_add_note(struct share *share, int32_t rank, const char *text);

/* Fills in the row's texts. */
void share_add_loss(struct share *share, struct losses_row row, enum table table,
                    enum loss_cause cause);

/* -1 unless the runs make a group of a job of so many ranks. */
int32_t groups_add(struct groups *groups, const void *runs, size_t size, int ranks);
void groups_free(struct groups *groups);

static inline int64_t group_size(const struct groups *groups, int32_t id)
{
    return id < 0 ? 0 : groups->first.at[id + 1] - groups->first.at[id];
}

/* The world rank, or -1. */
static inline int32_t group_rank(const struct groups *groups, int32_t id, int64_t index)
{
    return index >= 0 && index < group_size(groups, id)
               ? groups->members.at[groups->first.at[id] + index]
               : -1;
}

#endif
