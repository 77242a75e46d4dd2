#include "merge/comms.h"

/* The latest communicator with the handle, freed or not. */
static struct comm *latest(struct comms *comms, int64_t handle)
{
    if (!comms->last_slot || handle != comms->last_handle) {
        comms->last_handle = handle;
        comms->last_slot = dictionary_find(&comms->handles, &handle, sizeof handle) + 1;
    }
    return comms->last_slot ? &comms->all.at[comms->of_handle.at[comms->last_slot - 1]] : NULL;
}

int32_t comms_find(struct conversion *conversion, struct comms *comms, int64_t handle, int64_t time)
{
    struct comm *comm = latest(comms, handle);
    if (!comm || comm->freed < time) {
        comms->met_unknown |= time <= conversion->gap;
        return -1;
    }
    /* After a gap the handle may have been freed and used again. */
    if (time > conversion->gap && comm->key.origin > ORIGIN_SELF)
        return -1;
    if (comm->id < 0)
        comm->id = dictionary_add(&conversion->share->comms, &comm->key, sizeof comm->key);
    return (int32_t)(comm - comms->all.at);
}

static int32_t group_of(struct conversion *conversion, int64_t text)
{
    size_t size;
    const void *runs = defined_bytes(&conversion->definitions, text, &size);
    return groups_add(&conversion->share->groups, runs, size, conversion->share->ranks);
}

static void set_key_groups(const struct groups *groups, struct comm *comm)
{
    bool swap = group_rank(groups, comm->peers, 0) < group_rank(groups, comm->local, 0);
    comm->key.group = swap ? comm->peers : comm->local;
    comm->key.remote_group = comm->peers == comm->local ? -1 : swap ? comm->local : comm->peers;
}

static void add(struct conversion *conversion, struct comms *comms,
                const struct lane_position *position, const struct comm_record *record)
{
    int64_t time = position->after.start;
    bool has_parent = record->origin == ORIGIN_COPY || record->origin == ORIGIN_PARENT;
    int32_t parent = has_parent ? comms_find(conversion, comms, record->parent, time) : -1;
    struct comm comm = {.key = {.parent = parent < 0 ? -1 : comms->all.at[parent].id,
                                .origin = (int32_t)record->origin,
                                .tag = (int32_t)record->tag},
                        .id = -1,
                        .created = position->now,
                        .freed = INT64_MAX};
    if (record->origin == ORIGIN_COPY && parent >= 0) {
        comm.local = comms->all.at[parent].local;
        comm.peers = comms->all.at[parent].peers;
        comm.unordered = comms->all.at[parent].unordered; /* MPI-3 copies hints */
    } else {
        comm.local = group_of(conversion, record->group);
        comm.peers = record->remote_group ? group_of(conversion, record->remote_group) : comm.local;
    }
    if (comm.local < 0 || comm.peers < 0 ||
        (time > conversion->gap && record->origin > ORIGIN_SELF))
        return;
    set_key_groups(&conversion->share->groups, &comm);

    int32_t kind = dictionary_add(&comms->siblings, &comm.key, sizeof comm.key);
    if (kind < 0 || !ARRAY_REACH(&comms->sibling_counts, kind) || !ARRAY_PUSH(&comms->all, comm) ||
        !ARRAY_REACH(&comms->of_handle, dictionary_count(&comms->handles)))
        return;
    int32_t slot = dictionary_add(&comms->handles, &record->comm, sizeof record->comm);
    if (slot < 0)
        return;
    comms->of_handle.at[slot] = (int32_t)comms->all.count - 1;
    comms->all.at[comms->all.count - 1].key.ordinal = comms->sibling_counts.at[kind]++;
    comms->last_slot = 0;
    if (record->origin != ORIGIN_SELF)
        comms_find(conversion, comms, record->comm, time);
}

bool comms_take(struct conversion *conversion, struct comms *comms,
                const struct lane_position *position, const struct record *record)
{
    struct comm *comm;
    switch (record->kind) {
    case KIND_comm:
        add(conversion, comms, position, &record->comm);
        return true;
    case KIND_comm_name:
        if ((comm = latest(comms, record->comm_name.comm)))
            comm->name = defined_string(&conversion->definitions, record->comm_name.name);
        return true;
    case KIND_comm_unordered:
        if ((comm = latest(comms, record->comm_unordered.comm)))
            comm->unordered = true;
        return true;
    case KIND_comm_free:
        /* Another thread may have been given the handle again before this record was made. */
        comm = latest(comms, record->comm_free.comm);
        if (comm && comm->created <= position->after.start)
            comm->freed = position->now;
        return true;
    default:
        return false;
    }
}

void comms_end(struct conversion *conversion, struct comms *comms)
{
    struct share *share = conversion->share;
    for (size_t i = 0; i < comms->all.count; i++) {
        struct name_key key = {comms->all.at[i].id, comms->all.at[i].name};
        if (key.id >= 0 && key.name)
            dictionary_add(&share->comm_names, &key, sizeof key);
    }
    if (comms->met_unknown)
        share_add_note(share, conversion->rank,
                       "some operations have no comm, peer or seq: their communicator "
                       "was made by a call that was not recorded");
    if (comms->met_unordered)
        share_add_note(share, conversion->rank,
                       "some messages have no seq: their communicator lets them "
                       "overtake each other (mpi_assert_allow_overtaking)");
    ARRAY_FREE(&comms->all);
    dictionary_free(&comms->handles);
    dictionary_free(&comms->siblings);
    ARRAY_FREE(&comms->of_handle);
    ARRAY_FREE(&comms->sibling_counts);
}
