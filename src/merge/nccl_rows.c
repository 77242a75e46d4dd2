#include "merge/nccl_rows.h"

#include "core/failure.h"
#include "merge/nccl_kernels.h"
#include "merge/nccl_sequence.h"

/* Threads take ids and read the clock in either order, so an id may come a little early. */
enum { MAX_ID_JUMP = 1 << 16 };

static int64_t sane_count(int64_t count)
{
    return (int64_t)((uint64_t)count % (UINT64_C(1) << 40));
}

static void define_members(struct conversion *conversion, struct nccl_rows *rows)
{
    struct definitions *defined = &conversion->definitions;
    struct dictionary alike = {0};
    struct ids counts = {0};
    for (size_t i = 0; i < defined->others.count; i++) {
        const struct record *record = &defined->others.at[i];
        const struct nccl_comm_record *comm = &record->nccl_comm;
        if (record->kind == KIND_nccl_start)
            rows->wanted = record->nccl_start.wanted != 0;
        if (record->kind != KIND_nccl_comm || (uint64_t)comm->id >= NCCL_MAX_COMMS ||
            !ARRAY_REACH(&rows->members, comm->id))
            continue;
        int64_t identity[] = {comm->hash, comm->rank};
        int32_t like = dictionary_add(&alike, identity, sizeof identity);
        if (like < 0 || !ARRAY_REACH(&counts, like))
            break;
        struct nccl_member_key key = {.hash = comm->hash,
                                      .ordinal = counts.at[like]++,
                                      .comm_rank = (int32_t)comm->rank,
                                      .world_rank = conversion->rank,
                                      .size = (int32_t)comm->size,
                                      .nodes = (int32_t)comm->nodes,
                                      .name = defined_string(defined, comm->name)};
        rows->members.at[comm->id] = (struct nccl_member){
            .known = true,
            .tells_calls = comm->tells_calls != 0,
            .key = dictionary_add(&conversion->share->nccl_comms, &key, sizeof key),
            .comm_rank = key.comm_rank,
            .batch = -1,
            .last_batch = -1,
            .first_capture = INT64_MAX,
            .collectives = sane_count(comm->earlier),
            .unrecorded = sane_count(comm->earlier),
            .doubts = (unsigned)comm->doubts};
    }
    dictionary_free(&alike);
    ARRAY_FREE(&counts);
}

static bool begin(struct conversion *conversion, struct nccl_rows *rows)
{
    if (!rows->begun) {
        const char *const *folders = conversion->share->scratch_folders;
        rows->begun = true;
        rows->operations = rows_new(sizeof(struct nccl_operation), folders);
        rows->launches = rows_new(sizeof(struct nccl_launch), folders);
        rows->batches = rows_new(sizeof(struct nccl_batch), folders);
        rows->runs = rows_new(sizeof(struct nccl_run), folders);
        define_members(conversion, rows);
    }
    return !failure();
}

static struct nccl_member *member_of(const struct nccl_rows *rows, int64_t id)
{
    return (uint64_t)id < rows->members.count && rows->members.at[id].known ? &rows->members.at[id]
                                                                            : NULL;
}

/* Makes room for the id, with blanks before it. */
static bool reach(struct rows *rows, int64_t id, const void *blank)
{
    if (id < 1 || id > rows->count + MAX_ID_JUMP)
        return false;
    while (rows->count < id)
        memcpy(rows_append(rows), blank, rows->row_size);
    return true;
}

static bool add_operation(struct conversion *conversion, struct nccl_rows *rows, int64_t now,
                          const struct nccl_operation_record *record)
{
    struct nccl_member *member = member_of(rows, record->comm);
    if (!member || !reach(rows->operations, record->id, &(struct nccl_operation){0}))
        return false;
    if (member->tells_calls && member->batch < 0) {
        member->batch = member->last_batch = rows->batches->count;
        *(struct nccl_batch *)rows_append(rows->batches) =
            (struct nccl_batch){.first_launch = -1, .last_launch = -1};
    }
    struct definitions *defined = &conversion->definitions;
    *(struct nccl_operation *)rows_edit(rows->operations, record->id - 1) =
        (struct nccl_operation){.time = now,
                                .bytes = record->bytes < 0 ? -1 : record->bytes,
                                .number = -1,
                                .unrecorded = sane_count(record->earlier),
                                .doubts = (unsigned)record->doubts,
                                .batch = member->batch,
                                .launch = -1,
                                .call = -1,
                                .kernel = -1,
                                .member = (int32_t)record->comm,
                                .name = defined_string(defined, record->name),
                                .datatype = defined_string(defined, record->datatype),
                                .peer = (int32_t)record->root,
                                .deferred_plan = -1,
                                .known = true,
                                .message = record->message != 0,
                                .captured = record->captured != 0};
    return true;
}

/* NCCL launches through the driver. If that call is not recorded, the lane's last is another. */
static int64_t launching_call(const struct conversion *conversion, struct call_row last,
                              int64_t since)
{
    if (last.table != TABLE_cuda_calls || last.row < 0 ||
        (since && last.start < clock_map_time(&conversion->clock, since)))
        return -1;
    const struct cuda_calls_row *call = rows_at(conversion->share->tables[last.table], last.row);
    const char *name = dictionary_key(&conversion->share->strings, call->name);
    return !failure() && strstr(name, "LaunchKernel") ? last.row : -1;
}

static bool add_launch(struct conversion *conversion, struct nccl_rows *rows, struct call_row last,
                       const struct nccl_launch_record *record)
{
    struct nccl_member *member = member_of(rows, record->comm);
    struct nccl_launch launch = {.call = -1, .batch = -1, .next = -1};
    if (!member || !reach(rows->launches, record->id, &launch))
        return false;
    int64_t index = record->id - 1;
    launch.call = launching_call(conversion, last, record->since);
    rows->partial_launches += record->partial != 0;
    launch.batch = record->partial && member->batch < 0 ? -1 : member->last_batch;
    *(struct nccl_launch *)rows_edit(rows->launches, index) = launch;
    member->batch = -1;
    if (launch.batch < 0)
        return true;
    struct nccl_batch *batch = rows_edit(rows->batches, launch.batch);
    if (batch->launches++)
        ((struct nccl_launch *)rows_edit(rows->launches, batch->last_launch))->next = index;
    else
        batch->first_launch = index;
    batch->last_launch = index;
    return true;
}

/* A graph's deferred plans come again at each replay, and say nothing new. */
static void add_task(struct conversion *conversion, struct nccl_rows *rows,
                     const struct nccl_task_record *record)
{
    if (record->operation < 1 || record->operation > rows->operations->count)
        return;
    struct nccl_operation *operation = rows_edit(rows->operations, record->operation - 1);
    if (!operation->known || operation->planned)
        return;
    operation->planned = true;
    operation->number = record->number < 0 ? -1 : record->number;
    operation->algorithm = defined_string(&conversion->definitions, record->algorithm);
    operation->protocol = defined_string(&conversion->definitions, record->protocol);
    if (operation->message)
        operation->peer = (int32_t)record->peer;

    struct nccl_batch spare = {0};
    struct nccl_batch *batch =
        operation->batch < 0 ? &spare : rows_edit(rows->batches, operation->batch);
    struct nccl_launch *launch = record->launch >= 1 && record->launch <= rows->launches->count
                                     ? rows_edit(rows->launches, record->launch - 1)
                                     : NULL;
    if (launch && launch->batch == operation->batch) {
        operation->launch = record->launch - 1;
        batch->followed += !launch->followed;
        launch->followed = true;
    } else {
        batch->deferred += record->first_of_plan != 0;
        operation->deferred_plan = batch->deferred - 1;
    }
}

bool nccl_rows_take(struct conversion *conversion, struct nccl_rows *rows,
                    struct thread_calls *calls, const struct record *record)
{
    const struct lane_position *position = &calls->position;
    switch (record->kind) {
    case KIND_nccl_operation:
        return begin(conversion, rows) &&
               add_operation(conversion, rows, position->now, &record->nccl_operation);
    case KIND_nccl_launch:
        return begin(conversion, rows) &&
               add_launch(conversion, rows, position->after, &record->nccl_launch);
    case KIND_nccl_task:
        if (begin(conversion, rows))
            add_task(conversion, rows, &record->nccl_task);
        return true;
    default:
        return false;
    }
}

void nccl_rows_end(struct conversion *conversion, struct nccl_rows *rows)
{
    if (begin(conversion, rows) && rows->wanted) {
        nccl_find_runs(conversion, rows);
        nccl_add_numbered_rows(conversion, rows);
    }
    rows_free(rows->operations);
    rows_free(rows->launches);
    rows_free(rows->batches);
    rows_free(rows->runs);
    ARRAY_FREE(&rows->members);
}
