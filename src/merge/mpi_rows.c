#include "merge/mpi_rows.h"

#include "merge/rows_sort.h"
#include "merge/sequence.h"

/* One record being turned into rows. */
struct step {
    struct conversion *conversion;
    struct mpi_rows *mpi;
    struct lane_position *position;
};

static int32_t world_rank(const struct step *step, int32_t comm, int64_t rank)
{
    if (rank == RECORD_THIS_RANK)
        return step->conversion->rank;
    return comm < 0 ? -1
                    : group_rank(&step->conversion->share->groups,
                                 step->mpi->comms.all.at[comm].peers, rank);
}

static struct operation describe(const struct step *step, enum table table, int64_t handle,
                                 int64_t peer, int64_t tag, int64_t bytes)
{
    int32_t comm =
        comms_find(step->conversion, &step->mpi->comms, handle, step->position->after.start);
    return (struct operation){table, comm, world_rank(step, comm, peer), (int32_t)tag, bytes,
                              0,     -1};
}

/* `state` is a SEQ_ value. */
static void add_row(const struct step *step, struct operation *operation, int64_t done,
                    int64_t state)
{
    struct share *share = step->conversion->share;
    struct comm *comm = operation->comm < 0 ? NULL : &step->mpi->comms.all.at[operation->comm];
    int32_t rank = step->conversion->rank;
    int32_t id = comm ? comm->id : -1;
    int64_t call = step->position->after.row;
    bool certain = step->position->now <= step->conversion->gap;
    if (!certain)
        state = state == SEQ_PROBE ? SEQ_NO_MESSAGE : -1;

    operation->row = share->tables[operation->table]->count;
    if (operation->table == TABLE_mpi_sends)
        SHARE_ADD(share, mpi_sends, rank, call, done, id, operation->peer, operation->tag,
                  operation->bytes, state, 0);
    else if (operation->table == TABLE_mpi_receives)
        SHARE_ADD(share, mpi_receives, rank, call, done, id, operation->peer, operation->tag,
                  state == SEQ_PENDING || (!certain && done < 0) ? -1 : operation->bytes, state, 0,
                  -1);
    else
        SHARE_ADD(share, mpi_collectives, rank, call, done, id,
                  comm && state == SEQ_MATCHED ? comm->collectives++ : -1, operation->peer,
                  operation->bytes, operation->bytes_received);
}

static void activate(const struct step *step, const struct request *request,
                     struct operation *operation)
{
    int64_t state = SEQ_MATCHED;
    if (operation->table == TABLE_mpi_receives && request->use != USE_MESSAGE)
        state = SEQ_PENDING;
    /* Ranks may start persistent collectives in different orders. */
    if (operation->table == TABLE_mpi_collectives && request->use == USE_PERSISTENT)
        state = -1;
    add_row(step, operation, -1, state);
}

static void post(const struct step *step, struct operation operation)
{
    if (step->position->request < 0) {
        add_row(step, &operation, step->position->after.row, SEQ_MATCHED);
        return;
    }
    struct request *request = &step->mpi->requests.all.at[step->position->request];
    if (request->use != USE_PERSISTENT)
        activate(step, request, &operation);
    if (request->operation_count < (int)COUNT_OF(request->operations))
        request->operations[request->operation_count++] = operation;
}

/* Valid for the columns that sends and receives share, and for `done` of a collective. */
static struct mpi_sends_row *edit(const struct step *step, const struct operation *operation)
{
    return rows_edit(step->conversion->share->tables[operation->table], operation->row);
}

/* A row from after a gap stays at -1, unless it turns out to be no message at all. */
static void set_state(struct mpi_sends_row *row, int64_t state)
{
    if (row->seq != -1 || state == SEQ_NO_MESSAGE)
        row->seq = state;
}

static void finish(const struct step *step, struct operation *operation,
                   const struct complete_record *record)
{
    struct mpi_sends_row *row = edit(step, operation);
    operation->row = -1;
    row->done = step->position->after.row;
    if (operation->table == TABLE_mpi_collectives)
        return;
    if (record->outcome != OUTCOME_DONE) {
        set_state(row, record->outcome == OUTCOME_CANCELLED ? SEQ_NO_MESSAGE : SEQ_DOUBTFUL);
        return;
    }
    bool receive = operation->table == TABLE_mpi_receives;
    bool blind = receive && operation->bytes == RECORD_NO_STATUS;
    set_state(row, blind && (row->peer < 0 || row->tag < 0) ? SEQ_DOUBTFUL : SEQ_MATCHED);
    if (receive && !blind) {
        row->peer = world_rank(step, operation->comm, record->peer);
        row->tag = (int32_t)record->tag;
        row->bytes = record->bytes;
    }
}

/* The request that a start, complete, cancel or release record names; each begins alike. What was
 * active before a gap may have ended in it, and its handle may now be another operation's. */
static int32_t find(const struct step *step, const struct record *record, bool message)
{
    struct requests *requests = &step->mpi->requests;
    int64_t gap = step->conversion->gap;
    for (;;) {
        int32_t index = requests_find(requests, record->cancel.handle, message,
                                      record->cancel.place, step->position->after.start);
        if (index < 0 || step->position->now <= gap || requests->all.at[index].posted > gap)
            return index;
        struct request *stale = &requests->all.at[index];
        if (stale->use == USE_PERSISTENT) {
            stale->operations[0].row = stale->operations[1].row = -1;
            return index;
        }
        requests_remove(requests, index);
    }
}

static void start(const struct step *step, const struct record *record)
{
    struct requests *requests = &step->mpi->requests;
    int64_t use = record->start.use;
    int32_t index = find(step, record, use != USE_PERSISTENT);
    if (index < 0)
        return;
    struct request request = requests->all.at[index];
    requests_remove(requests, index);
    for (int i = 0; i < request.operation_count; i++) {
        struct operation *operation = &request.operations[i];
        if (use == USE_PERSISTENT)
            activate(step, &request, operation);
        else if (use == USE_MESSAGE && operation->row >= 0)
            edit(step, operation)->done = step->position->after.row;
    }
    if (use == USE_MESSAGE)
        return;
    request.use = use == USE_PERSISTENT ? USE_PERSISTENT : USE_ONCE;
    request.place = record->start.new_place;
    request.posted = step->position->now;
    requests_add(requests, record->start.new_handle, request);
}

static void change(const struct step *step, const struct record *record)
{
    int32_t index = find(step, record, false);
    if (index < 0)
        return;
    struct request *request = &step->mpi->requests.all.at[index];
    for (int i = 0; i < request->operation_count; i++) {
        struct operation *operation = &request->operations[i];
        if (operation->row < 0)
            continue;
        if (record->kind == KIND_complete) {
            finish(step, operation, &record->complete);
        } else if (operation->table != TABLE_mpi_collectives) {
            /* Only its completion tells whether a cancel worked. A freed receive still takes the
             * next message of its envelope, if that envelope is known. */
            struct mpi_sends_row *row = edit(step, operation);
            if (record->kind == KIND_cancel)
                set_state(row, SEQ_DOUBTFUL);
            else if (row->seq == SEQ_PENDING && row->peer >= 0 && row->tag >= 0)
                set_state(row, SEQ_MATCHED);
        }
    }
    if (record->kind == KIND_release ||
        (record->kind == KIND_complete && request->use != USE_PERSISTENT))
        requests_remove(&step->mpi->requests, index);
}

static void take_operation(const struct step *step, const struct record *record)
{
    const struct send_record *send = &record->send;
    const struct receive_record *receive = &record->receive;
    const struct probe_record *probe = &record->probe;
    const struct collective_record *collective = &record->collective;
    struct operation operation;
    switch (record->kind) {
    case KIND_request:
        step->position->request =
            requests_add(&step->mpi->requests, record->request.handle,
                         (struct request){.place = record->request.place,
                                          .posted = step->position->now,
                                          .use = (enum request_use)record->request.use});
        break;
    case KIND_send:
        post(step, describe(step, TABLE_mpi_sends, send->comm, send->peer, send->tag, send->bytes));
        break;
    case KIND_receive:
        post(step, describe(step, TABLE_mpi_receives, receive->comm, receive->peer, receive->tag,
                            receive->bytes));
        break;
    case KIND_probe:
        operation = describe(step, TABLE_mpi_receives, probe->comm, probe->peer, probe->tag, 0);
        add_row(step, &operation, -1, SEQ_PROBE);
        break;
    case KIND_collective:
        operation = describe(step, TABLE_mpi_collectives, collective->comm, collective->root, 0,
                             collective->sent);
        operation.bytes_received = collective->received;
        post(step, operation);
        break;
    case KIND_start:
        start(step, record);
        break;
    default:
        change(step, record);
    }
}

bool mpi_rows_take(struct conversion *conversion, struct mpi_rows *mpi,
                   struct lane_position *position, const struct record *record)
{
    switch (record->kind) {
    case KIND_request:
    case KIND_start:
    case KIND_complete:
    case KIND_cancel:
    case KIND_release:
    case KIND_send:
    case KIND_receive:
    case KIND_probe:
    case KIND_collective:
        if (position->after.table == TABLE_mpi_calls)
            take_operation(&(struct step){conversion, mpi, position}, record);
        else
            conversion_damaged(conversion, position->now);
        return true;
    default:
        return comms_take(conversion, &mpi->comms, position, record);
    }
}

void mpi_rows_end(struct conversion *conversion, struct mpi_rows *mpi)
{
    struct share *share = conversion->share;
    comms_end(conversion, &mpi->comms);
    requests_free(&mpi->requests);

    static const enum table by_call[] = {TABLE_mpi_sends, TABLE_mpi_receives, TABLE_mpi_collectives,
                                         TABLE_mpi_polls};
    int64_t unordered = 0;
    for (size_t i = 0; i < COUNT_OF(by_call); i++) {
        enum table table = by_call[i];
        int64_t first = first_row(conversion, table);
        rows_sort(share->tables[table], first, table_column(table, "call")->offset);
        if (table == TABLE_mpi_sends || table == TABLE_mpi_receives)
            unordered += sequence_assign(&(struct sequence_job){
                share->tables[table], first, table == TABLE_mpi_receives,
                conversion->threads > 1 ? share->tables[TABLE_mpi_calls] : NULL,
                SEQUENCE_MAX_ENVELOPES});
    }
    if (unordered)
        SHARE_ADD(share, notes, conversion->rank,
                  share_text(share, "some messages have no seq: threads raced on their envelope, "
                                    "or they follow an operation whose outcome was never seen"));
}
