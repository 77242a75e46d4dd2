#include "merge/ipc_owners.h"

#include "core/failure.h"
#include "merge/rows_search.h"

struct ends {
    int32_t source, destination;
};

/* The copies that one call asked for: what all of them agree on, and what those of each size do. */
struct batch {
    int64_t call;
    struct ends of_all;
    struct dictionary sizes;
    struct ARRAY_OF(struct ends) of_size;
};

void ipc_owners_add(struct ipc_owners *owners, int64_t import, int32_t rank)
{
    int32_t id = dictionary_add(&owners->imports, &import, sizeof import);
    if (id >= 0 && ARRAY_REACH(&owners->ranks, id))
        owners->ranks.at[id] = rank;
}

static int32_t owner_of(const struct ipc_owners *owners, int64_t allocation)
{
    int32_t id = dictionary_find(&owners->imports, &allocation, sizeof allocation);
    return (size_t)id < owners->ranks.count ? owners->ranks.at[id] : -1;
}

static bool names_a_rank(struct ends ends)
{
    return ends.source >= 0 || ends.destination >= 0;
}

static void name_in_calls(const struct ipc_owners *owners, struct rows *copies)
{
    for (int64_t i = 0; i < copies->count && !failure(); i++) {
        const struct cuda_copies_row *copy = rows_at(copies, i);
        struct ends ends = {owner_of(owners, copy->source_allocation),
                            owner_of(owners, copy->destination_allocation)};
        if (!names_a_rank(ends))
            continue;
        struct cuda_copies_row *edited = rows_edit(copies, i);
        edited->source_owner = ends.source;
        edited->destination_owner = ends.destination;
    }
}

static int64_t call_at(struct rows *copies, int64_t index)
{
    return ((const struct cuda_copies_row *)rows_at(copies, index))->call;
}

static struct ends agreed(struct ends a, struct ends b)
{
    return (struct ends){a.source == b.source ? a.source : -1,
                         a.destination == b.destination ? a.destination : -1};
}

static void read_batch(struct batch *batch, struct rows *copies, int64_t call, int64_t first)
{
    batch->call = call;
    batch->of_all = (struct ends){-1, -1};
    batch->of_size.count = 0;
    dictionary_free(&batch->sizes);
    bool several = first + 1 < copies->count && call_at(copies, first + 1) == call;
    for (int64_t i = first; i < copies->count && call_at(copies, i) == call && !failure(); i++) {
        const struct cuda_copies_row *copy = rows_at(copies, i);
        struct ends ends = {copy->source_owner, copy->destination_owner};
        int64_t bytes = copy->bytes;
        batch->of_all = i == first ? ends : agreed(batch->of_all, ends);
        int32_t id = several ? dictionary_add(&batch->sizes, &bytes, sizeof bytes) : -1;
        if ((size_t)id < batch->of_size.count)
            batch->of_size.at[id] = agreed(batch->of_size.at[id], ends);
        else if (id >= 0)
            (void)ARRAY_PUSH(&batch->of_size, ends);
    }
}

/* CUPTI gives no addresses, and a batch runs in any order, so only its size tells a copy from the
 * others of its call. */
static void name_in_work(struct rows *copies, struct rows *work)
{
    struct batch batch = {.call = -1, .of_all = {-1, -1}};
    struct rows_search by_call = {copies, 0, offsetof(struct cuda_copies_row, call), 0};
    for (int64_t i = 0; i < work->count && !failure(); i++) {
        const struct gpu_copies_row *copy = rows_at(work, i);
        int64_t call = copy->origin >= 0 ? copy->origin : copy->call;
        int64_t bytes = copy->bytes;
        if (call < 0)
            continue;
        if (call != batch.call)
            read_batch(&batch, copies, call, rows_search_above(&by_call, call - 1));
        int32_t id = dictionary_find(&batch.sizes, &bytes, sizeof bytes);
        struct ends ends = (size_t)id < batch.of_size.count ? batch.of_size.at[id] : batch.of_all;
        if (names_a_rank(ends)) {
            struct gpu_copies_row *edited = rows_edit(work, i);
            edited->source_owner = ends.source;
            edited->destination_owner = ends.destination;
        }
    }
    dictionary_free(&batch.sizes);
    ARRAY_FREE(&batch.of_size);
}

void ipc_owners_apply(struct ipc_owners *owners, struct share *share)
{
    if (owners->ranks.count) {
        name_in_calls(owners, share->tables[TABLE_cuda_copies]);
        name_in_work(share->tables[TABLE_cuda_copies], share->tables[TABLE_gpu_copies]);
    }
    dictionary_free(&owners->imports);
    ARRAY_FREE(&owners->ranks);
}
