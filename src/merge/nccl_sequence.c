#include "merge/nccl_sequence.h"

#include "core/failure.h"
#include "core/switches.h"
#include "merge/cuda_pauses.h"
#include "merge/rows_sort.h"

struct envelopes {
    struct dictionary keys;
    struct longs counts;
};

/* A number after an operation that was not counted would be too low, and still join. */
static unsigned doubts_raised(const struct nccl_rows *rows, const struct nccl_member *member,
                              const struct nccl_operation *operation,
                              const struct nccl_operations_row *row)
{
    /* The kernels of a communicator run in turn, so none before this one is among the lost. */
    bool before_loss = rows->kernels_lost_from == INT64_MAX ||
                       (row->kernel >= 0 && row->gpu_end < rows->kernels_lost_from);
    if (row->issued >= rows->uncounted_from || row->issued >= member->unseen_from ||
        (row->issued >= member->first_capture && !before_loss))
        return DOUBT_ALL;
    /* It may have been a capture, or have been told of out of turn. */
    if (!member->tells_calls && row->call < 0)
        return DOUBT_ALL;
    return operation->message && operation->peer < 0 ? DOUBT_MESSAGES : 0;
}

static int64_t next_number(struct envelopes *envelopes, struct nccl_member *member,
                           const struct nccl_operation *operation)
{
    if (member->doubts & (operation->message ? DOUBT_MESSAGES : DOUBT_COLLECTIVES))
        return -1;
    if (!operation->message)
        return member->collectives++;
    int32_t envelope[] = {operation->member, operation->peer, operation->name};
    int32_t id = dictionary_add(&envelopes->keys, envelope, sizeof envelope);
    return id >= 0 && ARRAY_REACH(&envelopes->counts, id) ? envelopes->counts.at[id]++ : -1;
}

static struct nccl_operations_row row_of(const struct conversion *conversion,
                                         const struct nccl_member *member,
                                         const struct nccl_operation *operation,
                                         const struct nccl_run *run)
{
    struct rows *kernels = conversion->share->tables[TABLE_gpu_kernels];
    const struct gpu_kernels_row *kernel = run->kernel < 0 ? NULL : rows_at(kernels, run->kernel);
    bool has_peer = operation->peer >= 0;
    return (struct nccl_operations_row){.rank = conversion->rank,
                                        .call = run->call,
                                        .kernel = run->kernel,
                                        .comm = member->key,
                                        .name = operation->name,
                                        .bytes = operation->bytes,
                                        .datatype = operation->datatype,
                                        .peer = has_peer && operation->message ? 0 : -1,
                                        .root = has_peer && !operation->message ? 0 : -1,
                                        .comm_rank = member->comm_rank,
                                        .comm_peer = has_peer ? operation->peer : -1,
                                        .algorithm = operation->algorithm,
                                        .protocol = operation->protocol,
                                        .nccl_seq = operation->captured ? -1 : operation->number,
                                        .replayed = (int8_t)operation->captured,
                                        .issued = run->time,
                                        .gpu_start = kernel ? kernel->start : -1,
                                        .gpu_end = kernel ? kernel->end : -1};
}

void nccl_add_numbered_rows(struct conversion *conversion, struct nccl_rows *rows)
{
    /* Within one launch of a graph the order is that of the capture. */
    rows_sort(rows->runs, 0, offsetof(struct nccl_run, operation));
    rows_sort(rows->runs, 0, offsetof(struct nccl_run, time));

    for (size_t i = 0; i < rows->members.count; i++) {
        struct nccl_member *member = &rows->members.at[i];
        member->unseen_from =
            member->known && member->first_capture < INT64_MAX
                ? pause_from(conversion, PART_cuda | PART_gpu, member->first_capture)
                : INT64_MAX;
    }

    struct rows *table = conversion->share->tables[TABLE_nccl_operations];
    struct envelopes envelopes = {0};
    for (int64_t i = 0; i < rows->runs->count; i++) {
        const struct nccl_run *run = rows_at(rows->runs, i);
        const struct nccl_operation *operation =
            failure() ? NULL : rows_at(rows->operations, run->operation);
        if (!operation || failure())
            break;
        struct nccl_member *member = &rows->members.at[operation->member];
        struct nccl_operations_row row = row_of(conversion, member, operation, run);
        member->doubts |= operation->doubts | doubts_raised(rows, member, operation, &row);
        if (operation->unrecorded > member->unrecorded) {
            member->collectives += operation->unrecorded - member->unrecorded;
            member->unrecorded = operation->unrecorded;
        }
        row.seq = next_number(&envelopes, member, operation);
        memcpy(rows_append(table), &row, sizeof row);
    }
    sort_own_rows(conversion, TABLE_nccl_operations, "call");
    dictionary_free(&envelopes.keys);
    ARRAY_FREE(&envelopes.counts);
}
