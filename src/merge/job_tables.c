#include "merge/job_tables.h"

#include <string.h>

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
