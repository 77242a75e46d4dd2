#include "merge/job_tables.h"

#include "core/failure.h"
#include "core/message.h"
#include "stack/symbols.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

static int32_t add_text(struct dictionary *strings, const char *text)
{
    return strings_add(strings, text, strlen(text));
}

static int32_t add_address_as_name(struct dictionary *strings, const struct frame_key *frame)
{
    const char *path = dictionary_key(strings, frame->module);
    const char *slash = strrchr(path, '/');
    char name[NAME_MAX + 32];
    snprintf(name, sizeof name, "%.*s%s0x%" PRIx64, NAME_MAX, slash ? slash + 1 : path,
             *path ? "+" : "", (uint64_t)frame->offset);
    return add_text(strings, name);
}

void job_tables_add_stacks(struct share *share, struct dictionary *strings,
                           const struct dictionary *frames, struct ids *leaves)
{
    struct symbols symbols = {0};
    for (int32_t id = 0; id < dictionary_count(frames); id++) {
        const struct frame_key *frame = dictionary_key(frames, id);
        symbols_ask(&symbols, dictionary_key(strings, frame->module),
                    dictionary_key(strings, frame->build_id), frame->offset);
    }
    if (!failure() && !symbols_resolve(&symbols)) {
        say("call sites have a module and an offset but no name: %s.",
            failure() ? failure() : "lib/ranktrace/symbolizer gave no answer");
        failure_clear();
    }

    /* The compiler may make several calls of one line, and each inlined call repeats its callers.
     */
    struct dictionary nodes = {0};
    for (int32_t id = 0; id < dictionary_count(frames) && !failure(); id++) {
        const struct frame_key *frame = dictionary_key(frames, id);
        struct source_frame inlined[SYMBOLS_MAX_INLINED];
        int count = symbols_next(&symbols, inlined);
        int32_t row = (size_t)frame->parent < leaves->count ? leaves->at[frame->parent] : -1;
        for (const struct source_frame *source = inlined; source < inlined + count; source++) {
            int32_t function = *source->function ? add_text(strings, source->function)
                                                 : add_address_as_name(strings, frame);
            struct stacks_row node = {
                row,          function,      add_text(strings, source->file),
                source->line, frame->module, source->line ? -1 : frame->offset};
            row = dictionary_add(&nodes, &node, sizeof node);
        }
        (void)ARRAY_PUSH(leaves, row);
    }
    for (int32_t id = 0; id < dictionary_count(&nodes); id++)
        memcpy(rows_append(share->tables[TABLE_stacks]), dictionary_key(&nodes, id),
               sizeof(struct stacks_row));
    dictionary_free(&nodes);
    ARRAY_FREE(&symbols.words);
}

/* After another member's failure a key may name no group; the merge is then given up. */
static int32_t use_group(const struct share *share, const struct dictionary *groups, int32_t id,
                         struct groups *used)
{
    if (id < 0 || id >= dictionary_count(groups))
        return -1;
    return groups_add(used, dictionary_key(groups, id), dictionary_key_size(groups, id),
                      share->ranks);
}

void job_tables_add_comms(struct share *share, const struct dictionary *groups,
                          const struct dictionary *comms)
{
    struct groups used = {0};
    for (int32_t id = 0; id < dictionary_count(comms); id++) {
        const struct comm_key *comm = dictionary_key(comms, id);
        int32_t first = use_group(share, groups, comm->group, &used);
        int32_t second = use_group(share, groups, comm->remote_group, &used);
        SHARE_ADD(share, mpi_comms, (int32_t)group_size(&used, first), 0, comm->parent,
                  first < 0 ? -1 : used.first.at[first], (int32_t)group_size(&used, second),
                  second < 0 ? -1 : used.first.at[second]);
    }
    for (size_t i = 0; i < used.members.count; i++)
        SHARE_ADD(share, mpi_members, used.members.at[i]);
    groups_free(&used);
}

void job_tables_add_opened(struct share *share, enum table table, const struct dictionary *opened)
{
    for (int32_t id = 0; id < dictionary_count(opened); id++) {
        const struct opened_key *key = dictionary_key(opened, id);
        if (table == TABLE_mpi_windows)
            SHARE_ADD(share, mpi_windows, key->comm);
        else
            SHARE_ADD(share, mpi_files, key->comm, 0);
    }
}

/* The lowest rank's name comes first, so it is written last. */
void job_tables_set_names(struct share *share, enum table table, const struct dictionary *names)
{
    struct rows *rows = share->tables[table];
    size_t offset = table_column(table, "name")->offset;
    for (int32_t id = dictionary_count(names); id-- > 0;) {
        const struct name_key *key = dictionary_key(names, id);
        if (key->id < rows->count)
            memcpy((uint8_t *)rows_edit(rows, key->id) + offset, &key->name, sizeof key->name);
    }
}
