#include "merge/operations.h"

static bool is_message(const struct operation *operation)
{
    return operation->table == TABLE_mpi_sends || operation->table == TABLE_mpi_receives;
}

/* A seq, or for a message the SEQ_ value that sequence_assign will replace. */
static int64_t first_seq(const struct step *step, struct operation *operation, int64_t state)
{
    struct comm *comm = operation->comm < 0 ? NULL : &step->comms->all.at[operation->comm];
    bool unordered = comm && comm->unordered && is_message(operation);
    step->comms->met_unordered |= unordered;
    if (!comm || unordered || step->position->now > step->conversion->gap)
        return state == SEQ_PROBE ? SEQ_NO_MESSAGE : -1;
    if (operation->series)
        return operation->series++;
    return operation->table == TABLE_mpi_collectives ? comm->collectives++ : state;
}

static int64_t span_of_pause(const struct step *step, int64_t pause)
{
    struct pauses *pauses = step->pauses;
    int64_t index = pauses->span_of.at[pause - 1];
    struct unseen_span longer = pauses->spans.at[index];
    if (longer.until >= step->position->now)
        return index;
    longer.until = step->position->now;
    return ARRAY_PUSH(&pauses->spans, longer) ? (int64_t)pauses->spans.count - 1 : index;
}

/* A row that only takes part in the numbering (sequence.h). */
static void add_unseen(const struct step *step, struct operation *operation, int64_t pause,
                       int64_t count, int64_t state)
{
    struct rows *rows = step->conversion->share->tables[operation->table];
    int64_t span = pause ? span_of_pause(step, pause) : -1;
    struct mpi_receives_row row = {step->conversion->rank,
                                   span < 0 ? -1 : step->pauses->spans.at[span].call,
                                   span,
                                   operation->comm < 0 ? operation->comm
                                                       : step->comms->all.at[operation->comm].id,
                                   operation->peer,
                                   operation->tag,
                                   count,
                                   state,
                                   ROW_UNSEEN,
                                   -1};
    operation->row = rows->count;
    memcpy(rows_append(rows), &row, rows->row_size);
}

static void add_row(const struct step *step, struct operation *operation, int64_t done,
                    int64_t state)
{
    struct share *share = step->conversion->share;
    if (step->position->after.row < 0) {
        if (is_message(operation))
            add_unseen(step, operation, (int64_t)step->pauses->span_of.count, 1, state);
        return;
    }
    int32_t comm = operation->comm < 0 ? -1 : step->comms->all.at[operation->comm].id;
    int8_t on_gpu = (int8_t)(operation->flags & MESSAGE_ON_GPU);
    operation->row = share->tables[operation->table]->count;
#define BEGINNING step->conversion->rank, step->position->after.row, done
    switch (operation->table) {
    case TABLE_mpi_sends:
        SHARE_ADD(share, mpi_sends, BEGINNING, comm, operation->peer, operation->tag,
                  operation->bytes, first_seq(step, operation, state), on_gpu);
        break;
    case TABLE_mpi_receives:
        SHARE_ADD(share, mpi_receives, BEGINNING, comm, operation->peer, operation->tag,
                  state == SEQ_PENDING ? -1 : operation->bytes, first_seq(step, operation, state),
                  on_gpu, -1);
        break;
    case TABLE_mpi_collectives:
        SHARE_ADD(share, mpi_collectives, BEGINNING, comm, first_seq(step, operation, state),
                  operation->peer, operation->bytes, operation->bytes_received);
        break;
    case TABLE_mpi_one_sided:
        SHARE_ADD(share, mpi_one_sided, BEGINNING, operation->object, operation->peer,
                  operation->bytes, operation->bytes_received);
        break;
    default:
        SHARE_ADD(share, mpi_io, BEGINNING, operation->object, operation->bytes,
                  operation->bytes_received);
    }
#undef BEGINNING
}

static void activate(const struct step *step, const struct request *request,
                     struct operation *operation)
{
    bool pending = operation->table == TABLE_mpi_receives && request->use != USE_MESSAGE;
    add_row(step, operation, -1, pending ? SEQ_PENDING : SEQ_MATCHED);
}

/* Partitioned operations and persistent collectives match in the order of their initialisation, and
 * ranks may start them in any order. So each has a series of numbers to itself. */
static int64_t new_series(const struct step *step, const struct operation *operation)
{
    struct requests *requests = step->requests;
    int32_t key[] = {operation->table, operation->comm, is_message(operation) ? operation->peer : 0,
                     operation->tag};
    int32_t id = dictionary_add(&requests->series, key, sizeof key);
    if (id < 0 || !ARRAY_REACH(&requests->series_counts, id))
        return 0;
    return (requests->series_counts.at[id]++ % SEQ_MAX_SERIES + 1) * SEQ_SERIES;
}

void operation_post(const struct step *step, struct operation *operation)
{
    operation->row = -1;
    if (step->position->request < 0) {
        bool waits = operation->table != TABLE_mpi_one_sided;
        add_row(step, operation, waits ? step->position->after.row : -1, SEQ_MATCHED);
        return;
    }
    struct request *request = &step->requests->all.at[step->position->request];
    if (request->use != USE_PERSISTENT)
        activate(step, request, operation);
    else if (operation->table == TABLE_mpi_collectives || operation->flags & MESSAGE_PARTITIONED)
        operation->series = new_series(step, operation);
    if (request->operation_count < (int)COUNT_OF(request->operations))
        request->operations[request->operation_count++] = *operation;
}

void operation_probed(const struct step *step, struct operation *operation)
{
    add_row(step, operation, -1, SEQ_PROBE);
}

/* Valid for the columns that sends and receives share, and for `done` of any operation. */
static struct mpi_sends_row *edit(const struct step *step, const struct operation *operation)
{
    return rows_edit(step->conversion->share->tables[operation->table], operation->row);
}

/* A row that has its seq already keeps it, unless it turns out to be no message at all. */
static void set_state(struct mpi_sends_row *row, int64_t state)
{
    if (row->seq < -1 || state == SEQ_NO_MESSAGE)
        row->seq = state;
}

static void finish_message(const struct step *step, const struct operation *operation,
                           struct mpi_sends_row *row, const struct complete_record *record)
{
    if (record->outcome != OUTCOME_DONE) {
        set_state(row, record->outcome == OUTCOME_CANCELLED ? SEQ_NO_MESSAGE : SEQ_DOUBTFUL);
    } else if (operation->table == TABLE_mpi_sends) {
        set_state(row, SEQ_MATCHED);
    } else if (operation->flags & MESSAGE_NO_STATUS) {
        set_state(row, row->peer < 0 || row->tag < 0 ? SEQ_DOUBTFUL : SEQ_MATCHED);
        row->bytes = operation->bytes;
    } else {
        set_state(row, SEQ_MATCHED);
        row->peer = world_rank(step, operation->comm, record->peer);
        row->tag = (int32_t)record->tag;
        row->bytes = record->bytes;
    }
}

static void finish(const struct step *step, struct operation *operation,
                   const struct complete_record *record)
{
    struct mpi_sends_row *row = edit(step, operation);
    operation->row = -1;
    if (is_message(operation) && row->device_buffer == ROW_UNSEEN) {
        finish_message(step, operation, row, record);
        row->bytes = 1;
        return;
    }
    row->done = step->position->after.row;
    /* Open MPI leaves unset whether a read was cancelled, so only an error counts against it. */
    if (is_message(operation))
        finish_message(step, operation, row, record);
    else if (operation->table == TABLE_mpi_io && operation->bytes_received == RECORD_UNKNOWN &&
             record->outcome != OUTCOME_FAILED)
        ((struct mpi_io_row *)row)->bytes_read = record->bytes;
}

static bool is_wildcard(const struct operation *operation)
{
    return operation->table == TABLE_mpi_receives && (operation->peer < 0 || operation->tag < 0);
}

/* After a pause a call may end a request that is not known here. Another thread may have its handle
 * before that is recorded, or have had it for a receive whose end is yet to be recorded. */
static bool may_be_anothers(const struct step *step, const struct request *request, int64_t place)
{
    if (!step->pauses->spans.count)
        return false;
    bool wild = request->operation_count && is_wildcard(&request->operations[0]);
    return request->posted > step->position->after.start ||
           (wild && step->conversion->threads > 1 && request->place != place);
}

/* The request that a start, complete, cancel or release record names; each begins alike. What was
 * active before a gap may have ended in it, and its handle may now be another operation's. */
static int32_t find(const struct step *step, const struct record *record, bool message)
{
    struct requests *requests = step->requests;
    int64_t gap = step->conversion->gap;
    for (;;) {
        int32_t index = requests_find(requests, record->cancel.handle, message,
                                      record->cancel.place, step->position->after.start);
        if (index >= 0 && may_be_anothers(step, &requests->all.at[index], record->cancel.place))
            return -1;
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
    struct requests *requests = step->requests;
    int64_t use = record->start.use;
    int32_t index = find(step, record, use != USE_PERSISTENT);
    if (index < 0)
        return;
    struct request *request = &requests->all.at[index];
    for (int i = 0; i < request->operation_count; i++) {
        struct operation *operation = &request->operations[i];
        if (use == USE_PERSISTENT) {
            activate(step, request, operation);
        } else if (operation->row >= 0 && is_message(operation)) {
            struct mpi_sends_row *row = edit(step, operation);
            row->device_buffer = (int8_t)(record->start.flags & MESSAGE_ON_GPU);
            row->done = use == USE_MESSAGE ? step->position->after.row : -1;
        }
    }
    if (use == USE_MESSAGE) {
        requests_remove(requests, index);
        return;
    }
    request->use = use == USE_PERSISTENT ? USE_PERSISTENT : USE_ONCE;
    request->place = record->start.new_place;
    request->posted = step->position->now;
    requests_move(requests, index, record->start.new_handle);
}

static void change(const struct step *step, const struct record *record)
{
    int32_t index = find(step, record, false);
    if (index < 0)
        return;
    struct request *request = &step->requests->all.at[index];
    for (int i = 0; i < request->operation_count; i++) {
        struct operation *operation = &request->operations[i];
        if (operation->row < 0)
            continue;
        if (record->kind == KIND_complete) {
            finish(step, operation, &record->complete);
        } else if (is_message(operation)) {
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
        requests_remove(step->requests, index);
}

void operations_follow_request(const struct step *step, const struct record *record)
{
    if (record->kind == KIND_request)
        step->position->request =
            requests_add(step->requests, record->request.handle, record->request.place,
                         step->position->now, (enum request_use)record->request.use);
    else if (record->kind == KIND_start)
        start(step, record);
    else
        change(step, record);
}

void operation_skip(const struct step *step, struct operation *operation, int64_t pause,
                    int64_t count)
{
    if (operation->series)
        operation->series += count;
    else if (is_message(operation))
        add_unseen(step, operation, pause, count, count ? SEQ_MATCHED : SEQ_DOUBTFUL);
    else if (operation->table == TABLE_mpi_collectives && operation->comm >= 0)
        step->comms->all.at[operation->comm].collectives += count;
    operation->row = -1;
}

void operations_skip_starts(const struct step *step, const struct skipped_starts_record *record)
{
    struct requests *requests = step->requests;
    int32_t index = requests_find(requests, record->handle, false, 0, step->position->now);
    if (index < 0)
        return;
    struct request *request = &requests->all.at[index];
    for (int i = 0; i < request->operation_count; i++) {
        struct operation *operation = &request->operations[i];
        if (is_wildcard(operation))
            add_unseen(step, operation, record->pause, 1, SEQ_PENDING);
        else
            operation_skip(step, operation, record->pause, record->count);
    }
    requests_move(requests, index, record->new_handle);
}

void operations_doubt_all(const struct step *step, int64_t pause)
{
    struct operation all = {TABLE_mpi_sends, ANY_COMM, RECORD_ANY, RECORD_ANY, .row = -1};
    add_unseen(step, &all, pause, 0, SEQ_DOUBTFUL);
    all.table = TABLE_mpi_receives;
    add_unseen(step, &all, pause, 0, SEQ_DOUBTFUL);
}

static bool is_followed(struct request *request)
{
    bool followed = false;
    for (int i = 0; i < request->operation_count; i++) {
        struct operation *operation = &request->operations[i];
        if (is_wildcard(operation) && !(operation->flags & MESSAGE_NO_STATUS))
            followed = request->use != USE_MESSAGE;
        else
            operation->row = -1;
    }
    return followed || request->use == USE_PERSISTENT;
}

void operations_forget_unfollowed(const struct step *step)
{
    requests_keep(step->requests, is_followed);
}
