#include "pmpi/communicators.h"

#include "core/array.h"
#include "core/journal.h"
#include "pmpi/live_comms.h"

#include <errno.h>

static bool append_rank(struct rank_runs *runs, int rank)
{
    struct rank_run *run = runs->count ? &runs->at[runs->count - 1] : NULL;
    if (run && run->count == 1)
        run->stride = rank - run->first;
    if (!run || rank != run->first + (int64_t)run->stride * run->count)
        return ARRAY_PUSH(runs, (struct rank_run){rank, 0, 1});
    run->count++;
    return true;
}

/* The world's ranks are known without asking, which in Open MPI would take size^2 steps. */
static uint32_t describe_group(MPI_Group group, bool is_world, struct rank_runs *runs)
{
    int saved_errno = errno;
    int size = 0;
    pmpi.Group_size(group, &size);
    int *ranks = calloc(2 * (size_t)size + 1, sizeof *ranks);
    for (int i = 0; ranks && i < size; i++)
        ranks[i] = ranks[size + i] = i;
    if (ranks && !is_world) {
        MPI_Group world;
        pmpi.Comm_group(pmpi.world, &world);
        pmpi.Group_translate_ranks(group, size, ranks + size, world, ranks);
        pmpi.Group_free(&world);
    }
    bool whole = ranks != NULL;
    for (int i = 0; whole && i < size; i++)
        whole = append_rank(runs, ranks[i] == MPI_UNDEFINED ? -1 : ranks[i]);
    uint32_t text = whole ? journal_bytes(runs->at, runs->count * sizeof *runs->at) : 0;
    free(ranks);
    pmpi.Group_free(&group);
    errno = saved_errno;
    return text;
}

static void record_comm(MPI_Comm made, enum comm_origin origin, int64_t parent, int tag)
{
    if (made == pmpi.comm_null)
        return;
    struct comm_record record = {HANDLE(made), origin, parent, tag, 0, 0};
    struct rank_runs local = {0};
    struct rank_runs remote = {0};
    MPI_Group group;
    int inter = 0;
    if (pmpi.Comm_group(made, &group) == MPI_SUCCESS)
        record.group = describe_group(group, origin == ORIGIN_WORLD, &local);
    pmpi.Comm_test_inter(made, &inter);
    if (inter && pmpi.Comm_remote_group(made, &group) == MPI_SUCCESS)
        record.remote_group = describe_group(group, false, &remote);
    live_comm_add(HANDLE(made), parent, tag, local, remote);
    put_comm(&this_lane, record);
}

void record_predefined_comms(void)
{
    MPI_Comm parent = pmpi.comm_null;
    pmpi.Comm_get_parent(&parent);
    record_comm(pmpi.world, ORIGIN_WORLD, 0, 0);
    record_comm(pmpi.self, ORIGIN_SELF, 0, 0);
    record_unrelated_comm(parent);
    record_comm_name(pmpi.world);
    record_comm_name(pmpi.self);
}

void record_copied_comm(MPI_Comm parent, MPI_Comm made)
{
    live_comm_copy(HANDLE(made), HANDLE(parent));
    put_comm(&this_lane, (struct comm_record){HANDLE(made), ORIGIN_COPY, HANDLE(parent), 0, 0, 0});
}

void record_child_comm(MPI_Comm parent, int tag, MPI_Comm made)
{
    record_comm(made, ORIGIN_PARENT, HANDLE(parent), tag);
}

void record_unrelated_comm(MPI_Comm made)
{
    record_comm(made, ORIGIN_UNRELATED, 0, 0);
}

void record_comm_hints(MPI_Comm comm, MPI_Info info)
{
    char value[8] = "";
    int found = 0;
    if (comm != pmpi.comm_null && info != pmpi.info_null)
        pmpi.Info_get(info, "mpi_assert_allow_overtaking", sizeof value - 1, value, &found);
    if (found && strchr("tTyY1", value[0]))
        put_comm_unordered(&this_lane, (struct comm_unordered_record){HANDLE(comm)});
}

void record_comm_name(MPI_Comm comm)
{
    char name[MPI_MAX_OBJECT_NAME + 1] = "";
    int length;
    pmpi.Comm_get_name(comm, name, &length);
    live_comm_name(HANDLE(comm), name);
    put_comm_name(&this_lane, (struct comm_name_record){HANDLE(comm), journal_text(name)});
}

void record_comm_free(int64_t handle)
{
    live_comm_free(handle);
    put_comm_free(&this_lane, (struct comm_free_record){handle});
}
