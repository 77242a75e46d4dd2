#include "cupti/api_effects.h"

#include "core/hash.h"
#include "core/journal.h"
#include "cupti/graphs.h"
#include "cupti/handle_cache.h"
#include "cupti/launch_cache.h"
#include "cupti/streams.h"

/* Stands for the context in the cache's keys of kernels, whose names hold in all. */
enum { ANY_CONTEXT = -1 };

/* One of the things that a call did. */
struct effect {
    const struct api_function *function;
    const struct api_arguments *given;
    struct target_record at;
    /* From before `at` was found: that of the handles, and whether any stream was captured. */
    uint32_t generation;
    bool captures;
};

static void count_unless(bool stored, enum table table)
{
    if (!stored)
        lane_lose(&this_lane, table);
}

static uint32_t kernel_name(int64_t function, const char *symbol)
{
    struct handle_facts spare;
    struct handle_facts *facts = handle_cache_find(ANY_CONTEXT, function, &spare);
    if (!facts->known || !function) {
        facts->text = journal_text(symbol);
        facts->known = symbol != NULL;
    }
    return facts->text;
}

static bool runs_kernel(const struct api_arguments *given)
{
    return given->kind == LAUNCH_kernel || given->kind == LAUNCH_cooperative_kernel;
}

static void record_launch(const struct effect *effect, const CUpti_CallbackData *data)
{
    const struct api_arguments *given = effect->given;
    uint32_t name = runs_kernel(given) ? kernel_name(given->function, data->symbolName) : 0;
    struct launch_record record = {
        TARGET(effect->at), given->kind,      name,           given->grid_x,  given->grid_y,
        given->grid_z,      given->block_x,   given->block_y, given->block_z, given->cluster_x,
        given->cluster_y,   given->cluster_z, given->shared};
    struct lane *lane = &this_lane;
    if (!lane_reserve(lane)) {
        lane_lose(lane, TABLE_cuda_launches);
        return;
    }
    const uint8_t *begin = lane->cursor;
    lane_commit(lane, fill_launch(lane, record));
    if (effect->function->repeatable && name && given->function && !effect->captures &&
        (effect->at.how & (CALL_HAS_STREAM | CALL_CAPTURED | CALL_UNWATCHED)) == CALL_HAS_STREAM)
        launch_cache_keep(effect->function, data, effect->generation, begin,
                          (size_t)(lane->cursor - begin));
}

/* The runtime's directions are the first kinds of ours. */
static void record_copy(const struct effect *effect)
{
    const struct api_arguments *given = effect->given;
    bool invalid = effect->function->runtime && given->kind > COPY_default &&
                   given->kind != effect->function->signature.kind;
    struct copy_call_record record = {
        TARGET(effect->at),   invalid ? COPY_unknown : given->kind,
        given->source,        given->kind == COPY_prefetch ? given->source : given->destination,
        api_volume(given, 1), given->in_elements};
    count_unless(put_copy_call(&this_lane, record), TABLE_cuda_copies);
}

/* The runtime takes an int, and fills with its lowest byte. */
static void record_memset(const struct effect *effect)
{
    const struct api_arguments *given = effect->given;
    int64_t size = given->kind;
    struct memset_call_record record = {TARGET(effect->at), given->destination,
                                        api_volume(given, size),
                                        given->value & ((INT64_C(1) << 8 * size) - 1), size};
    count_unless(put_memset_call(&this_lane, record), TABLE_cuda_memsets);
}

static int64_t size_at(int64_t address)
{
    CUdeviceptr base;
    size_t size;
    return driver.MemGetAddressRange_v2(&base, &size, (CUdeviceptr)address) == CUDA_SUCCESS
               ? (int64_t)size
               : -1;
}

static int64_t record_allocation(const struct effect *effect, int64_t kind)
{
    struct api_arguments given = *effect->given;
    struct target_record at = effect->at;
    if (given.pitch)
        given.width = given.pitch;
    if (kind == MEMORY_imported && given.succeeded)
        given.width = size_at(given.address);
    if (given.device >= 0)
        at = (struct target_record){CALL_HAS_DEVICE, given.device, 0, 0};
    struct allocation_record record = {TARGET(at),
                                       kind,
                                       given.succeeded ? given.address : 0,
                                       api_volume(&given, given.element_bytes),
                                       given.pitch,
                                       given.flags,
                                       given.element_bytes > 0 ? given.element_bytes : 0};
    count_unless(put_allocation(&this_lane, record) || kind == MEMORY_retained,
                 TABLE_cuda_allocations);
    return record.bytes;
}

static void record_free(const struct effect *effect, int64_t kind)
{
    const struct api_arguments *given = effect->given;
    struct free_record record = {TARGET(effect->at), kind, given->address,
                                 given->width > 0 ? given->width : 0};
    count_unless(put_free(&this_lane, record), TABLE_cuda_frees);
}

static void record_event(const struct effect *effect, int64_t action)
{
    struct event_record record = {TARGET(effect->at), action, effect->given->event};
    if (effect->given->succeeded)
        count_unless(put_event(&this_lane, record) || action != OBJECT_RECORDED,
                     TABLE_cuda_event_records);
}

/* Every rank that holds the handle's bytes gets the same number without asking another. */
static int64_t number_of_handle(int64_t handle)
{
    return handle ? (int64_t)(hash_bytes((const void *)handle, CU_IPC_HANDLE_SIZE) >> 1) : -1;
}

static void record_ipc(const struct effect *effect)
{
    const struct api_arguments *given = effect->given;
    struct ipc_record record = {.kind = given->kind, .object = given->address | given->event};
    if (given->kind == IPC_OPEN_MEMORY)
        record.bytes = record_allocation(effect, MEMORY_imported);
    else if (given->kind == IPC_OPEN_EVENT)
        record_event(effect, OBJECT_MADE);
    if (given->succeeded) {
        record.handle = number_of_handle(given->structure);
        if (given->kind == IPC_GET_MEMORY)
            record.bytes = size_at(given->address);
        count_unless(put_ipc(&this_lane, record), TABLE_cuda_ipc);
    }
    if (given->kind == IPC_CLOSE_MEMORY)
        record_free(effect, MEMORY_imported);
}

/* The handles of a call that failed may be anything, and are not shown to CUPTI. */
static struct target_record target_of(const struct api_function *function,
                                      const struct api_arguments *given, void *context,
                                      bool made_node)
{
    enum api_role role = function->signature.role;
    if (!given->succeeded)
        return (struct target_record){.how = CALL_FAILED};
    if (!given->has_stream && role != API_LAUNCH && role != API_COPY && role != API_MEMSET)
        return target_of_context(given->context ? (void *)given->context : context);
    void *stream = (void *)given->stream;
    struct target_record at = target_of_stream(context, stream, function->per_thread);
    if (role != API_MAKE_STREAM && (made_node || graphs_capturing(stream, function->per_thread)))
        at.how |= CALL_CAPTURED;
    return at;
}

/* Out of line, to keep the code that a launch runs small. */
static __attribute__((noinline)) void record_other(const struct effect *effect)
{
    const struct api_arguments *given = effect->given;
    switch (effect->function->signature.role) {
    case API_COPY:
        record_copy(effect);
        break;
    case API_MEMSET:
        record_memset(effect);
        break;
    case API_WAIT:
        count_unless(put_wait(&this_lane,
                              (struct wait_record){TARGET(effect->at), given->kind, given->event}),
                     TABLE_cuda_waits);
        break;
    case API_ALLOCATE:
        record_allocation(effect, given->kind);
        break;
    case API_FREE:
        record_free(effect, given->kind);
        break;
    case API_MAKE_STREAM:
        put_stream(&this_lane, (struct stream_record){TARGET(effect->at), given->flags,
                                                      (int32_t)given->priority});
        break;
    case API_EVENT:
        record_event(effect, given->kind);
        break;
    default:
        record_ipc(effect);
    }
}

int64_t api_effects_record(const struct api_function *function, const CUpti_CallbackData *data,
                           struct api_outcome outcome)
{
    const struct api_signature *signature = &function->signature;
    struct api_arguments given;
    int64_t kernels = 0;
    api_arguments_read(&function->layout, data->functionParams, signature->kind, outcome.succeeded,
                       &given);
    for (int64_t i = 0; i < (outcome.succeeded ? given.count : 1); i++) {
        if (signature->expand)
            signature->expand(&given, i);
        struct effect effect = {function, &given, .generation = handle_cache_generation()};
        effect.captures = graphs_any_capture();
        effect.at = target_of(function, &given, data->context, outcome.made_node);
        effect.at.how |= outcome.watched ? 0 : CALL_UNWATCHED;
        bool wanted = outcome.recorded && (!function->excluded || signature->role >= API_ALLOCATE);
        if (wanted && signature->role == API_LAUNCH)
            record_launch(&effect, data);
        else if (wanted)
            record_other(&effect);
        kernels += signature->role == API_LAUNCH && runs_kernel(&given) &&
                   !(effect.at.how & (CALL_CAPTURED | CALL_FAILED));
    }
    return kernels;
}
