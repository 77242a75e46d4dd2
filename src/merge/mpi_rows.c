#include "merge/mpi_rows.h"

#include "merge/pauses.h"
#include "merge/sequence.h"

static struct operation on_comm(const struct step *step, enum table table, int64_t handle,
                                int64_t peer, int64_t tag, int64_t bytes)
{
    int32_t comm = comms_find(step->conversion, step->comms, handle, step->position->after.start);
    return (struct operation){.table = table,
                              .comm = comm,
                              .peer = world_rank(step, comm, peer),
                              .tag = (int32_t)tag,
                              .bytes = bytes};
}

static void take_message(const struct step *step, const struct record *record)
{
    /* A receive has the fields of a send. */
    const struct send_record *message = &record->send;
    struct operation operation =
        on_comm(step, record->kind == KIND_send ? TABLE_mpi_sends : TABLE_mpi_receives,
                message->comm, message->peer, message->tag, message->bytes);
    operation.flags = (int32_t)message->flags;
    operation_post(step, &operation);
}

static void take_probe(const struct step *step, const struct probe_record *probe)
{
    struct operation operation =
        on_comm(step, TABLE_mpi_receives, probe->comm, probe->peer, probe->tag, 0);
    operation_probed(step, &operation);
}

static void take_collective(const struct step *step, const struct collective_record *record)
{
    struct operation operation =
        on_comm(step, TABLE_mpi_collectives, record->comm, record->root, 0, record->sent);
    operation.bytes_received = record->received;
    operation_post(step, &operation);
}

/* Both kinds of record begin with the window and the target. */
static void take_window_use(const struct step *step, struct opened_things *things,
                            const struct record *record)
{
    const struct one_sided_record *use = &record->one_sided;
    struct conversion *conversion = step->conversion;
    struct call_row call = step->position->after;
    struct opened *window =
        opened_find(conversion, things, TABLE_mpi_windows, use->window, call.start);
    int32_t target = world_rank(step, window->comm, use->target);
    if (record->kind == KIND_window_sync) {
        SHARE_ADD(conversion->share, mpi_window_syncs, conversion->rank, call.row, window->id,
                  target);
        if (record->window_sync.completes && (target >= 0 || use->target == RECORD_ANY))
            opened_complete(conversion, window, target, call.row);
        return;
    }
    struct operation operation = {TABLE_mpi_one_sided, window->comm,        target, 0, use->sent,
                                  use->received,       .object = window->id};
    operation_post(step, &operation);
    if (operation.row >= 0)
        (void)ARRAY_PUSH(&window->in_flight, operation.row);
}

static void take_io(const struct step *step, struct opened_things *things,
                    const struct io_record *io)
{
    const struct opened *file = opened_find(step->conversion, things, TABLE_mpi_files, io->file,
                                            step->position->after.start);
    operation_post(step, &(struct operation){TABLE_mpi_io, file->comm, -1, 0, io->written, io->read,
                                             .object = file->id});
}

/* These records describe the MPI call before them, so without one they are damage. */
bool mpi_rows_take(struct conversion *conversion, struct mpi_rows *mpi,
                   struct lane_position *position, const struct record *record)
{
    const struct step step = {conversion, &mpi->comms, &mpi->requests, &mpi->pauses, position};
    switch (position->after.table == TABLE_mpi_calls ? record->kind : RECORD_NONE) {
    case KIND_request:
    case KIND_start:
    case KIND_complete:
    case KIND_cancel:
    case KIND_release:
        operations_follow_request(&step, record);
        return true;
    case KIND_send:
    case KIND_receive:
        take_message(&step, record);
        return true;
    case KIND_probe:
        take_probe(&step, &record->probe);
        return true;
    case KIND_collective:
        take_collective(&step, &record->collective);
        return true;
    case KIND_opened:
        opened_add(conversion, &mpi->opened, &mpi->comms, position->after.start, &record->opened);
        return true;
    case KIND_one_sided:
    case KIND_window_sync:
        take_window_use(&step, &mpi->opened, record);
        return true;
    case KIND_io:
        take_io(&step, &mpi->opened, &record->io);
        return true;
    default:
        return comms_take(conversion, &mpi->comms, position, record) ||
               pauses_take(&step, &mpi->opened, record);
    }
}

void mpi_rows_end(struct conversion *conversion, struct mpi_rows *mpi)
{
    struct share *share = conversion->share;
    comms_end(conversion, &mpi->comms);
    requests_free(&mpi->requests);
    opened_free(&mpi->opened);

    static const enum table by_call[] = {
        TABLE_mpi_sends,     TABLE_mpi_receives,     TABLE_mpi_collectives, TABLE_mpi_polls,
        TABLE_mpi_one_sided, TABLE_mpi_window_syncs, TABLE_mpi_io};
    if (conversion->threads == 1)
        pauses_exclude_edges(&mpi->pauses);
    int64_t unordered = 0;
    bool may_race = conversion->threads > 1 || mpi->pauses.spans.count;
    for (size_t i = 0; i < COUNT_OF(by_call); i++) {
        enum table table = by_call[i];
        int64_t first = first_row(conversion, table);
        sort_own_rows(conversion, table, "call");
        if (table == TABLE_mpi_sends || table == TABLE_mpi_receives)
            unordered += sequence_assign(
                &(struct sequence_job){share->tables[table], first, table == TABLE_mpi_receives,
                                       may_race ? share->tables[TABLE_mpi_calls] : NULL,
                                       SEQUENCE_MAX_ENVELOPES, mpi->pauses.spans.at});
    }
    ARRAY_FREE(&mpi->pauses.spans);
    ARRAY_FREE(&mpi->pauses.span_of);
    if (unordered)
        share_add_note(
            share, conversion->rank,
            "some messages have no seq: threads raced on their envelope, "
            "or they follow an operation whose outcome was never seen or was not counted");
}
