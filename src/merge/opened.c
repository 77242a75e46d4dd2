#include "merge/opened.h"

/* Every way to make one is recorded, so a handle that is used again simply gets its new meaning. */
void opened_add(struct conversion *conversion, struct opened_things *things, struct comms *comms,
                int64_t time, const struct opened_record *record)
{
    struct share *share = conversion->share;
    struct opened opened = {.id = -1, .comm = comms_find(conversion, comms, record->comm, time)};
    if (opened.comm >= 0) {
        struct comm *comm = &comms->all.at[opened.comm];
        bool is_file = record->table == TABLE_mpi_files;
        struct opened_key key = {comm->id, is_file ? comm->files++ : comm->windows++};
        opened.id = dictionary_add(is_file ? &share->files : &share->windows, &key, sizeof key);
        struct name_key name = {opened.id, defined_string(&conversion->definitions, record->name)};
        if (is_file && opened.id >= 0)
            dictionary_add(&share->file_names, &name, sizeof name);
    }
    if (!ARRAY_REACH(&things->all, dictionary_count(&things->handles)))
        return;
    int32_t slot = dictionary_add(&things->handles, (int64_t[]){record->table, record->handle},
                                  2 * sizeof(int64_t));
    if (slot >= 0) {
        ARRAY_FREE(&things->all.at[slot].in_flight);
        things->all.at[slot] = opened;
    }
}

struct opened *opened_find(const struct conversion *conversion, struct opened_things *things,
                           enum table table, int64_t handle, int64_t time)
{
    int32_t slot = dictionary_find(&things->handles, (int64_t[]){table, handle}, 2 * sizeof handle);
    if (slot >= 0 && time <= conversion->gap)
        return &things->all.at[slot];
    things->unknown.id = things->unknown.comm = -1;
    things->unknown.in_flight.count = 0;
    return &things->unknown;
}

void opened_complete(struct conversion *conversion, struct opened *window, int32_t target,
                     int64_t call)
{
    size_t kept = 0;
    for (size_t i = 0; i < window->in_flight.count; i++) {
        int64_t index = window->in_flight.at[i];
        struct mpi_one_sided_row *row =
            rows_edit(conversion->share->tables[TABLE_mpi_one_sided], index);
        if (target >= 0 && row->target != target)
            window->in_flight.at[kept++] = index;
        else if (row->done < 0)
            row->done = call;
    }
    window->in_flight.count = kept;
}

void opened_forget_in_flight(struct opened_things *things)
{
    for (size_t i = 0; i < things->all.count; i++)
        things->all.at[i].in_flight.count = 0;
}

void opened_free(struct opened_things *things)
{
    for (size_t i = 0; i < things->all.count; i++)
        ARRAY_FREE(&things->all.at[i].in_flight);
    ARRAY_FREE(&things->unknown.in_flight);
    ARRAY_FREE(&things->all);
    dictionary_free(&things->handles);
}
