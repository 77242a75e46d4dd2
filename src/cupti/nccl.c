#include "cupti/nccl.h"

#include "core/journal.h"
#include "core/switches.h"

static struct {
    atomic_bool recording;
    unsigned part;
    atomic_int_fast64_t operations, launches;
} nccl;

static _Thread_local struct {
    int64_t since;
    int64_t launched; /* the launch that no plan has followed yet, or 0 */
    int64_t of_plan;  /* the one that the current plan followed */
    uint32_t comm;
    bool plan_is_new, partial;
} current;

static bool is_on(void)
{
    return nccl.recording && switch_is_on(nccl.part);
}

void nccl_start(const struct options *options)
{
    put_nccl_start(journal_lock(), (struct nccl_start_record){options->nccl});
    journal_unlock();
    nccl.part = options->gpu ? PART_cuda : PART_mpi;
    nccl.recording = options->nccl;
    for (uint32_t id = 0; nccl_comm_at(id); id++)
        nccl_record_comm(nccl_comm_at(id));
}

void nccl_stop(void)
{
    nccl.recording = false;
}

void nccl_record_comm(struct nccl_comm *comm)
{
    if (!nccl.recording || !comm->identified || comm->described ||
        atomic_exchange(&comm->described, true))
        return;
    struct nccl_comm_record record = {.id = comm->id,
                                      .hash = (int64_t)comm->hash,
                                      .size = comm->size,
                                      .nodes = comm->nodes,
                                      .rank = comm->rank,
                                      .name = journal_text(comm->name),
                                      .tells_calls = comm->version >= NCCL_FIRST_WITH_CALLS,
                                      .earlier = comm->earlier,
                                      .doubts = comm->doubts};
    struct lane *lane = journal_lock();
    if (!put_nccl_comm(lane, record))
        lane_lose(lane, TABLE_nccl_comms);
    journal_unlock();
}

/* So that a rank that begins to record later than another still agrees with it. */
static void count_unrecorded(struct nccl_comm *comm, bool message, bool may_be_captured)
{
    if (may_be_captured)
        comm->doubts |= DOUBT_ALL;
    else if (message)
        comm->doubts |= DOUBT_MESSAGES;
    else
        comm->earlier++;
}

static bool has_root(const char *function)
{
    return function && (strcmp(function, "Broadcast") == 0 || strcmp(function, "Reduce") == 0 ||
                        strcmp(function, "Gather") == 0 || strcmp(function, "Scatter") == 0);
}

/* An id is taken only when there is room for its record, so ids have no holes. */
static int64_t record_operation(struct nccl_comm *comm, const struct nccl_task *task, bool captured)
{
    nccl_record_comm(comm);
    struct nccl_operation_record record = {.comm = comm->id,
                                           .name = journal_text(task->function),
                                           .datatype = journal_text(task->datatype),
                                           .bytes = nccl_bytes(task->datatype, task->count),
                                           .root = has_root(task->function) ? task->peer : -1,
                                           .message = task->message,
                                           .captured = captured,
                                           .earlier = comm->earlier,
                                           .doubts = comm->doubts};
    if (!lane_reserve(&this_lane)) {
        lane_lose(&this_lane, TABLE_nccl_operations);
        return 0;
    }
    record.time = clock_now();
    record.id = ++nccl.operations;
    put_nccl_operation(&this_lane, record);
    return record.id;
}

int64_t nccl_record_call(struct nccl_comm *comm, const struct nccl_event *event)
{
    /* The two kinds of call begin alike. */
    struct nccl_task task = {.message = event->type == NCCL_MESSAGE_CALL,
                             .function = event->message_call.function,
                             .count = event->message_call.count,
                             .datatype = event->message_call.datatype};
    task.peer = task.message ? -1 : event->collective_call.root;
    bool captured = task.message ? event->message_call.captured : event->collective_call.captured;
    if (is_on()) {
        comm->has_recorded = true;
        return record_operation(comm, &task, captured);
    }
    comm->has_unrecorded = true;
    count_unrecorded(comm, task.message, captured);
    return 0;
}

static int64_t record_launch(uint32_t comm, int64_t since)
{
    if (!nccl.recording || !lane_reserve(&this_lane))
        return 0;
    struct nccl_launch_record record = {clock_now(), ++nccl.launches, comm, since,
                                        since && current.partial};
    put_nccl_launch(&this_lane, record);
    return record.id;
}

/* An operation that was recorded keeps its launch, even if that comes in a pause. */
void nccl_launch_begins(struct nccl_comm *comm)
{
    bool wanted = atomic_exchange(&comm->has_recorded, false) || is_on();
    current.partial = atomic_exchange(&comm->has_unrecorded, false);
    current.comm = comm->id;
    current.since = nccl.recording && wanted ? clock_now() : 0;
}

void nccl_launch_ended(void)
{
    current.launched = current.since ? record_launch(current.comm, current.since) : 0;
}

void nccl_plan_begins(void)
{
    current.of_plan = current.launched;
    current.launched = 0;
    current.plan_is_new = true;
}

void nccl_record_task(struct nccl_comm *comm, int64_t operation, const struct nccl_task *task)
{
    bool first = current.plan_is_new;
    current.plan_is_new = false;
    if (comm->version < NCCL_FIRST_WITH_CALLS && !is_on()) {
        count_unrecorded(comm, task->message, true);
    } else if (comm->version < NCCL_FIRST_WITH_CALLS) {
        /* The merge sees whether a launch did come just before. */
        if (first)
            current.of_plan = record_launch(comm->id, 0);
        operation = record_operation(comm, task, false);
    }
    if (!operation || !nccl.recording || !(is_on() || current.of_plan))
        return;
    struct nccl_task_record record = {.operation = operation,
                                      .launch = current.of_plan,
                                      .first_of_plan = first,
                                      .peer = task->peer,
                                      .number = task->message ? -1 : (int64_t)task->number,
                                      .algorithm = journal_text(task->algorithm),
                                      .protocol = journal_text(task->protocol)};
    record.time = clock_now();
    put_nccl_task(&this_lane, record);
}
