#include "cli/job_state.h"

#include "cli/phrases.h"
#include "core/failure.h"
#include "core/message.h"
#include "stack/left_out.h"

#include <inttypes.h>
#include <string.h>

struct address {
    const char *module;
    int64_t offset;
    struct source_frame frame; /* without a function if it is not the program's */
};

struct address_use {
    size_t thread;
    enum place_use use;
    int32_t address;
};

/* The symbolizer is asked once about each address. */
struct naming {
    struct dictionary keys;
    struct ARRAY_OF(struct address) addresses;
    struct ARRAY_OF(struct address_use) uses;
    struct symbols symbols;
};

static void read_address(struct naming *naming, size_t thread, struct words *items)
{
    const char *key = items->at;
    enum place_use use = words_number(items) == PLACE_NOW ? PLACE_NOW : PLACE_OF_CALL;
    struct address address = {.offset = words_number(items)};
    address.module = words_next(items);
    const char *build_id = words_next(items);
    int32_t id = dictionary_add(&naming->keys, key, (size_t)(items->at - key));
    if ((size_t)id == naming->addresses.count && ARRAY_PUSH(&naming->addresses, address))
        symbols_ask(&naming->symbols, address.module, build_id, address.offset);
    (void)ARRAY_PUSH(&naming->uses, (struct address_use){thread, use, id});
}

static void name_address(struct address *address, struct symbols *symbols)
{
    struct source_frame frames[SYMBOLS_MAX_INLINED];
    int count = symbols_next(symbols, frames);
    while (count > 0 && (function_is_left_out(frames[count - 1].function, frames[count - 1].file) ||
                         function_is_launch_stub(frames[count - 1].function)))
        count--;
    if (count == 0)
        return;
    address->frame = frames[count - 1];
    const char *slash = strrchr(address->module, '/');
    if (!*address->frame.function)
        address->frame.function =
            phrase("%s+0x%" PRIx64, slash ? slash + 1 : address->module, (uint64_t)address->offset);
}

/* A place is its innermost frame with a line, else its innermost. */
static void name_places(struct naming *naming, struct job_state *state)
{
    if (!symbols_resolve(&naming->symbols)) {
        say("places have no names: %s.", failure() ? failure() : "the symbolizer gave no answer");
        failure_clear();
    }
    for (size_t i = 0; i < naming->addresses.count; i++)
        name_address(&naming->addresses.at[i], &naming->symbols);
    for (size_t i = 0; i < naming->uses.count; i++) {
        const struct address_use *use = &naming->uses.at[i];
        struct source_frame *place = &state->threads.at[use->thread].places[use->use];
        const struct source_frame *frame = &naming->addresses.at[use->address].frame;
        if (!place->function || (!place->line && frame->line))
            *place = *frame;
    }
}

static struct thread_status read_thread(int32_t rank, struct words *items)
{
    struct thread_status thread = {.rank = rank, .tid = (int32_t)words_number(items)};
    thread.is_main = words_number(items);
    thread.state = (enum thread_state)(words_number(items) & 3);
    thread.in_mpi = words_number(items);
    thread.ns = words_number(items);
    thread.name = words_next(items);
    thread.call = words_next(items);
    thread.inner_call = words_next(items);
    return thread;
}

static void read_wait(struct thread_status *thread, int64_t ranks, struct words *items)
{
    struct wait wait = {.kind = (enum wait_object)((uint64_t)words_number(items) % WAIT_OBJECTS)};
    wait.comm = words_number(items);
    int64_t peer = words_number(items);
    wait.peer = peer >= 0 && peer < ranks ? (int32_t)peer : -1;
    wait.tag = words_number(items);
    (void)ARRAY_PUSH(&thread->waits, wait);
}

static int compare_ranks(const void *a, const void *b)
{
    return *(const int32_t *)a - *(const int32_t *)b;
}

static void read_members(struct job_state *state, struct words *items)
{
    int64_t id = words_number(items);
    int64_t ranks = (int64_t)state->job->ranks.count;
    bool is_new = (size_t)dictionary_add(&state->comm_ids, &id, sizeof id) == state->comms.count;
    struct comm_status comm = {0};
    for (int64_t runs = words_number(items); runs > 0 && items->left; runs--) {
        int64_t rank = (int32_t)words_number(items);
        int64_t stride = (int32_t)words_number(items);
        for (int64_t count = words_number(items);
             is_new && count > 0 && rank >= 0 && rank < ranks && comm.members.count < (size_t)ranks;
             count--, rank += stride)
            if (!ARRAY_PUSH(&comm.members, (int32_t)rank))
                return;
    }
    comm.name = words_next(items);
    if (comm.members.count)
        qsort(comm.members.at, comm.members.count, sizeof *comm.members.at, compare_ranks);
    if (is_new && !ARRAY_PUSH(&state->comms, comm))
        ARRAY_FREE(&comm.members);
}

static void read_count(struct job_state *state, int32_t rank, struct words *items)
{
    int64_t key[] = {words_number(items), rank};
    int64_t count = words_number(items);
    int32_t id = dictionary_add(&state->counted, key, sizeof key);
    if (id >= 0 && ARRAY_REACH(&state->counts, id))
        state->counts.at[id] = count;
}

static void read_rank(struct job_state *state, struct naming *naming, int32_t rank)
{
    struct words items = state->job->ranks.at[rank].items;
    struct thread_status *thread = NULL;
    while (!failure()) {
        int64_t item = words_number(&items);
        if (item == ITEM_THREAD && ARRAY_PUSH(&state->threads, read_thread(rank, &items))) {
            thread = &state->threads.at[state->threads.count - 1];
        } else if (item == ITEM_ADDRESS && thread) {
            read_address(naming, state->threads.count - 1, &items);
        } else if (item == ITEM_PYTHON && thread) {
            thread->python.line = (int)words_number(&items);
            thread->python.function = words_next(&items);
            thread->python.file = words_next(&items);
        } else if (item == ITEM_WAIT && thread) {
            read_wait(thread, (int64_t)state->job->ranks.count, &items);
        } else if (item == ITEM_NEEDS && thread) {
            thread->needs = words_number(&items) == NEEDS_ANY ? NEEDS_ANY : NEEDS_SOME;
        } else if (item == ITEM_COLLECTIVES) {
            read_count(state, rank, &items);
        } else if (item == ITEM_MEMBERS) {
            read_members(state, &items);
        } else {
            return;
        }
    }
}

bool job_state_read(const struct running_job *job, struct job_state *state)
{
    static struct naming naming;
    *state = (struct job_state){.job = job};
    (void)ARRAY_PUSH(&state->first_thread, 0);
    for (size_t rank = 0; rank < job->ranks.count; rank++) {
        if (job->ranks.at[rank].presence == RANK_ANSWERED)
            read_rank(state, &naming, (int32_t)rank);
        (void)ARRAY_PUSH(&state->first_thread, (int64_t)state->threads.count);
    }
    if (!failure())
        name_places(&naming, state);
    return !failure();
}

const struct comm_status *job_state_comm(const struct job_state *state, int64_t comm)
{
    static const struct comm_status unknown = {.name = ""};
    int32_t id = dictionary_find(&state->comm_ids, &comm, sizeof comm);
    return id < 0 ? &unknown : &state->comms.at[id];
}

int64_t job_state_collectives(const struct job_state *state, int64_t comm, int32_t rank)
{
    int64_t key[] = {comm, rank};
    int32_t id = dictionary_find(&state->counted, key, sizeof key);
    return id < 0 ? 0 : state->counts.at[id];
}
