#include "merge/nccl_kernels.h"

#include "core/failure.h"
#include "core/switches.h"
#include "merge/cuda_pauses.h"
#include "merge/rows_search.h"
#include "merge/rows_sort.h"

struct tie {
    int64_t call, operation;
    int64_t stale_from; /* a graph that is launched from then on may hold other operations */
    bool captured;
};

struct search {
    struct conversion *conversion;
    struct nccl_rows *rows;
    struct rows_search ties, launches; /* by call */
    struct bytes verdicts; /* for each text: 0 if it has not been looked at, else 1 + is NCCL's */
    bool without_calls;    /* some communicator's NCCL tells only of plans */
    int64_t untied;        /* the most kernels that operations without a call can have had */
    int64_t left_in_graphs, left_outside, first_left;
};

static bool is_nccl_kernel(struct search *search, int32_t name)
{
    if (failure() || !ARRAY_REACH(&search->verdicts, name) || !search->verdicts.at)
        return false;
    if (!search->verdicts.at[name]) {
        const char *text = dictionary_key(&search->conversion->share->strings, name);
        search->verdicts.at[name] = 1 + (strstr(text, "ncclDevKernel") || strstr(text, "ncclSym") ||
                                         strstr(text, "ncclKernel"));
    }
    return search->verdicts.at[name] == 2;
}

static int32_t text_number(const struct conversion *conversion, const char *text)
{
    return dictionary_find(&conversion->share->strings, text, strlen(text));
}

static int64_t first_loss(const struct conversion *conversion, enum table table)
{
    struct rows *losses = conversion->share->tables[TABLE_losses];
    int32_t what = text_number(conversion, table_layout(table)->path);
    int64_t first = INT64_MAX;
    for (int64_t i = first_row(conversion, TABLE_losses); i < losses->count; i++) {
        const struct losses_row *loss = rows_at(losses, i);
        if (loss->what == what)
            first = least(first, loss->start);
    }
    return first;
}

/* Deferred plans come in the order of their launches. Unless all have come, their order proves
 * nothing. */
static int64_t launch_of(const struct nccl_rows *rows, const struct nccl_operation *operation)
{
    if (operation->deferred_plan < 0 || operation->batch < 0)
        return operation->launch;
    const struct nccl_batch *batch = rows_at(rows->batches, operation->batch);
    if (batch->followed + batch->deferred != batch->launches)
        return -1;
    int32_t skip = operation->deferred_plan;
    int64_t index = batch->first_launch;
    for (int32_t left = batch->launches; left > 0 && index >= 0; left--) {
        const struct nccl_launch *launch = rows_at(rows->launches, index);
        if (!launch->followed && skip-- == 0)
            return index;
        index = launch->next;
    }
    return -1;
}

/* Where NCCL tells only of plans, the launch says whether it was NCCL's, and whether it ran. */
static void consult_launch(struct search *search, struct nccl_operation *operation)
{
    int64_t at = rows_search(&search->launches, operation->call);
    const struct cuda_launches_row *launch = at < 0 ? NULL : rows_at(search->launches.rows, at);
    if (launch && (!launch->name || is_nccl_kernel(search, launch->name)))
        operation->captured = launch->captured;
    else
        operation->call = -1;
}

/* NCCL leaves out a message from a member to itself in place. */
static bool was_left_out(const struct nccl_rows *rows, const struct nccl_operation *operation)
{
    if (!operation->message || operation->planned || operation->batch < 0 ||
        operation->time >= rows->uncounted_from)
        return false;
    const struct nccl_batch *batch = rows_at(rows->batches, operation->batch);
    return batch->followed + batch->deferred == batch->launches;
}

static void tie_to_calls(struct search *search)
{
    struct nccl_rows *rows = search->rows;
    int64_t last_untied = -1;
    for (int64_t i = 0; i < rows->operations->count && !failure(); i++) {
        struct nccl_operation *operation = rows_edit(rows->operations, i);
        if (!operation->known || was_left_out(rows, operation)) {
            operation->known = false;
            continue;
        }
        struct nccl_member *member = &rows->members.at[operation->member];
        int64_t launch = launch_of(rows, operation);
        if (launch >= 0)
            operation->call = ((const struct nccl_launch *)rows_at(rows->launches, launch))->call;
        if (!member->tells_calls && operation->call >= 0)
            consult_launch(search, operation);
        if (operation->captured)
            member->first_capture = least(member->first_capture, operation->time);
        if (operation->call >= 0) {
            *(struct tie *)rows_append(search->ties.rows) =
                (struct tie){operation->call, i, INT64_MAX, operation->captured};
        } else if (!operation->captured) {
            search->untied += launch < 0 || launch != last_untied;
            last_untied = launch;
        }
    }
    rows_sort(search->ties.rows, 0, offsetof(struct tie, call));
}

/* An executable graph that is updated from a newer capture keeps its nodes, whose kernels still
 * seem to stem from the older one. Which graph was updated is not recorded. */
static void find_stale_captures(struct search *search)
{
    const struct conversion *conversion = search->conversion;
    const int32_t updates[] = {text_number(conversion, "cudaGraphExecUpdate"),
                               text_number(conversion, "cuGraphExecUpdate")};
    const int32_t ends[] = {text_number(conversion, "cudaStreamEndCapture"),
                            text_number(conversion, "cuStreamEndCapture")};
    if (updates[0] < 0 && updates[1] < 0)
        return;
    struct rows *calls = conversion->share->tables[TABLE_cuda_calls];
    struct rows *ties = search->ties.rows;
    /* Each is a number of ties, and at most the one before it. */
    int64_t seen = 0;
    int64_t ended = 0;
    int64_t superseded = 0;
    int64_t stale = 0;
    for (int64_t i = first_row(conversion, TABLE_cuda_calls); i < calls->count; i++) {
        for (; seen < ties->count && ((const struct tie *)rows_at(ties, seen))->call <= i; seen++)
            if (((const struct tie *)rows_at(ties, seen))->captured)
                superseded = ended;
        const struct cuda_calls_row *call = rows_at(calls, i);
        if (call->name == ends[0] || call->name == ends[1])
            ended = seen;
        for (; (call->name == updates[0] || call->name == updates[1]) && stale < superseded;
             stale++)
            ((struct tie *)rows_edit(ties, stale))->stale_from = call->start;
    }
}

static void tie_kernel(struct search *search, int64_t index, const struct gpu_kernels_row *kernel)
{
    const struct conversion *conversion = search->conversion;
    struct nccl_rows *rows = search->rows;
    struct rows *calls = conversion->share->tables[TABLE_cuda_calls];
    int64_t launched = kernel->call < 0
                           ? conversion->from
                           : ((const struct cuda_calls_row *)rows_at(calls, kernel->call))->start;
    int64_t call = kernel->graph ? kernel->origin : kernel->call;
    bool tied = false;
    for (int64_t at = rows_search(&search->ties, call); at >= 0 && !failure(); at--) {
        const struct tie *tie = rows_at(search->ties.rows, at);
        if (tie->call != call || launched >= tie->stale_from)
            break;
        struct nccl_operation *operation = rows_edit(rows->operations, tie->operation);
        tied = true;
        if (!operation->captured) {
            operation->kernel = index;
            continue;
        }
        /* Without its launch, a replay has no place among the other operations. */
        if (kernel->call < 0)
            rows->uncounted_from = least(rows->uncounted_from, operation->time);
        *(struct nccl_run *)rows_append(rows->runs) = (struct nccl_run){
            tie->operation, kernel->call < 0 ? kernel->start : launched, kernel->call, index};
    }
    if (tied)
        return;
    search->left_in_graphs += kernel->graph != 0;
    search->left_outside += kernel->graph == 0;
    search->first_left = least(search->first_left, launched);
}

static void account_for_kernels_left(struct search *search)
{
    struct conversion *conversion = search->conversion;
    struct nccl_rows *rows = search->rows;
    int64_t left = search->left_in_graphs + search->left_outside;
    if (left && rows->members.count == 0) {
        share_add_note(conversion->share, conversion->rank,
                       "NCCL's kernels ran, but its operations are not recorded: that takes "
                       "NCCL 2.23 or later, and ranktrace run or NCCL_PROFILER_PLUGIN set to "
                       "libranktrace.so");
        return;
    }
    int64_t lost =
        left - least(search->untied, search->without_calls ? left : search->left_outside);
    if (lost || (left && search->without_calls))
        rows->uncounted_from = least(rows->uncounted_from, search->first_left);
    if (lost && first_loss(conversion, TABLE_nccl_operations) == INT64_MAX)
        share_add_loss(conversion->share,
                       (struct losses_row){conversion->rank, search->first_left, conversion->until,
                                           0, 0, lost},
                       TABLE_nccl_operations, LOSS_NCCL_UNTOLD);
}

/* A replay is known only by its kernel. Where NCCL tells only of plans, a capture may be silent. */
static void account_for_kernels_lost(struct search *search)
{
    struct conversion *conversion = search->conversion;
    struct nccl_rows *rows = search->rows;
    struct rows *const *tables = conversion->share->tables;
    bool has_kernels = tables[TABLE_gpu_kernels]->count > first_row(conversion, TABLE_gpu_kernels);
    rows->kernels_lost_from = has_kernels ? first_loss(conversion, TABLE_gpu_kernels) : INT64_MIN;
    if (rows->kernels_lost_from == INT64_MAX)
        return;
    bool captures = false;
    for (int64_t i = first_row(conversion, TABLE_cuda_launches);
         search->without_calls && !captures && i < tables[TABLE_cuda_launches]->count; i++) {
        const struct cuda_launches_row *launch = rows_at(tables[TABLE_cuda_launches], i);
        captures = launch->captured && (!launch->name || is_nccl_kernel(search, launch->name));
    }
    bool affected = false;
    for (size_t i = 0; i < rows->members.count; i++) {
        struct nccl_member *member = &rows->members.at[i];
        if (captures && !member->tells_calls)
            member->first_capture = INT64_MIN;
        affected |= member->known && member->first_capture < INT64_MAX;
    }
    if (affected)
        share_add_note(conversion->share, conversion->rank,
                       "NCCL operations in CUDA graphs may be missing: a replay is known by "
                       "its kernel, and kernels are missing");
}

void nccl_find_runs(struct conversion *conversion, struct nccl_rows *rows)
{
    struct share *share = conversion->share;
    struct search search = {.conversion = conversion,
                            .rows = rows,
                            .ties = {.rows = rows_new(sizeof(struct tie), share->scratch_folders),
                                     .key_offset = offsetof(struct tie, call)},
                            .launches = {.rows = share->tables[TABLE_cuda_launches],
                                         .first = first_row(conversion, TABLE_cuda_launches),
                                         .key_offset = offsetof(struct cuda_launches_row, call)},
                            .untied = rows->partial_launches,
                            .first_left = INT64_MAX};
    if (!search.ties.rows)
        return;
    for (size_t i = 0; i < rows->members.count; i++)
        search.without_calls |= rows->members.at[i].known && !rows->members.at[i].tells_calls;
    rows->uncounted_from = least(conversion->gap, first_loss(conversion, TABLE_nccl_operations));
    tie_to_calls(&search);
    find_stale_captures(&search);

    /* A kernel that was launched while calls were paused is of no operation that was wanted. */
    int64_t paused = pause_from(conversion, PART_cuda, conversion->from);
    struct rows *kernels = share->tables[TABLE_gpu_kernels];
    for (int64_t i = first_row(conversion, TABLE_gpu_kernels); i < kernels->count; i++) {
        const struct gpu_kernels_row *kernel = rows_at(kernels, i);
        if ((kernel->call >= 0 || kernel->start < paused) && is_nccl_kernel(&search, kernel->name))
            tie_kernel(&search, i, kernel);
    }
    for (int64_t i = 0; i < rows->operations->count && !failure(); i++) {
        const struct nccl_operation *operation = rows_at(rows->operations, i);
        if (operation->known && !operation->captured)
            *(struct nccl_run *)rows_append(rows->runs) =
                (struct nccl_run){i, operation->time, operation->call, operation->kernel};
    }
    account_for_kernels_left(&search);
    account_for_kernels_lost(&search);
    rows_free(search.ties.rows);
    ARRAY_FREE(&search.verdicts);
}
