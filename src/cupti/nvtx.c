/* The functions that NVTX calls. They are put straight into its tables: through CUPTI they would
 * need a GPU, and cost several times as much. */
#include "cupti/nvtx.h"

#include "core/array.h"
#include "cupti/nvtx_recorder.h"
#include "cupti/nvtx_texts.h"
#include "cupti/streams.h"
#include "stack/own_memory.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

static atomic_int_fast64_t last_range_id;

static struct nvtx_message narrow(const char *text)
{
    return (struct nvtx_message){NVTX_MESSAGE_NARROW, text};
}

static struct nvtx_message wide(const wchar_t *text)
{
    return (struct nvtx_message){NVTX_MESSAGE_WIDE, text};
}

/* Structs only grow at the end, and a field that does not fit the stated size is absent. Programs
 * that state no size have the whole struct of their header. */
#define HAS(given, field)                                                                          \
    ((given)->size == 0 ||                                                                         \
     (given)->size >= offsetof(__typeof__(*(given)), field) + sizeof((given)->field))

static void read_payload(const struct nvtx_attributes *given, struct attributes_record *into)
{
    into->payload_type = given->payload_type;
    switch (given->payload_type) {
    case PAYLOAD_NONE:
        break;
    case PAYLOAD_UINT64:
    case PAYLOAD_INT64:
    case PAYLOAD_DOUBLE:
        into->payload = given->payload.wide;
        break;
    case PAYLOAD_UINT32:
        into->payload = given->payload.uint32;
        break;
    case PAYLOAD_INT32:
        into->payload = given->payload.int32;
        break;
    case PAYLOAD_FLOAT:
        memcpy(&into->payload, &(double){given->payload.real}, sizeof into->payload);
        break;
    default:
        into->payload_type = PAYLOAD_OTHER;
    }
}

static struct nvtx_message read_attributes(const struct nvtx_attributes *given,
                                           struct attributes_record *into)
{
    if (HAS(given, category))
        into->category = given->category;
    if (HAS(given, color) && given->color_type == NVTX_COLOR_IS_ARGB)
        into->color = (int64_t)given->color + 1;
    if (HAS(given, payload))
        read_payload(given, into);
    return HAS(given, message) ? given->message : narrow(NULL);
}

/* An event has either attributes or a bare message. Gives the level of a push, and for any other
 * event whether it was stored. */
static int annotate(enum record_kind kind, uint32_t domain, int64_t id,
                    const struct nvtx_attributes *given, struct nvtx_message message)
{
    struct nvtx_levels *levels = kind == KIND_range_push ? nvtx_levels_of_domain(domain) : NULL;
    if (!nvtx_is_wanted())
        return kind == KIND_range_push ? nvtx_record_push(levels, NULL) : false;
    struct attributes_record attributes = {0};
    struct nvtx_text text;
    nvtx_text_open(&text, given ? read_attributes(given, &attributes) : message);
    attributes.name_lost = text.lost;
    bool plain = !(attributes.category | attributes.color | attributes.payload_type | text.lost);
    struct nvtx_event event = {.kind = kind,
                               .domain = domain,
                               .by_nvtx = true,
                               .id = id,
                               .attributes = plain ? NULL : &attributes,
                               .name = text.bytes,
                               .name_size = text.size};
    int answer = kind == KIND_range_push ? nvtx_record_push(levels, &event) : nvtx_record(&event);
    nvtx_text_close(&text);
    return answer;
}

static void domain_mark(uintptr_t domain, const struct nvtx_attributes *given)
{
    annotate(KIND_mark, nvtx_domain(domain), 0, given, narrow(NULL));
}

static void mark(const struct nvtx_attributes *given)
{
    domain_mark(0, given);
}

static void mark_narrow(const char *text)
{
    annotate(KIND_mark, 0, 0, NULL, narrow(text));
}

static void mark_wide(const wchar_t *text)
{
    annotate(KIND_mark, 0, 0, NULL, wide(text));
}

/* The lowest bit of the program's id says that the start was stored. Only then is the end. */
static uint64_t start_range(uint32_t domain, const struct nvtx_attributes *given,
                            struct nvtx_message message)
{
    int64_t id = atomic_fetch_add_explicit(&last_range_id, 1, memory_order_relaxed) + 1;
    return (uint64_t)id << 1 | (uint64_t)annotate(KIND_range_start, domain, id, given, message);
}

static uint64_t domain_start(uintptr_t domain, const struct nvtx_attributes *given)
{
    return start_range(nvtx_domain(domain), given, narrow(NULL));
}

static uint64_t start(const struct nvtx_attributes *given)
{
    return start_range(0, given, narrow(NULL));
}

static uint64_t start_narrow(const char *text)
{
    return start_range(0, NULL, narrow(text));
}

static uint64_t start_wide(const wchar_t *text)
{
    return start_range(0, NULL, wide(text));
}

static void end(uint64_t id)
{
    nvtx_record_end(&(struct nvtx_event){.kind = KIND_range_end, .id = (int64_t)(id >> 1)}, id & 1);
}

/* Ids are unique across the domains. */
static void domain_end(uintptr_t domain, uint64_t id)
{
    (void)domain;
    end(id);
}

static int domain_push(uintptr_t domain, const struct nvtx_attributes *given)
{
    return annotate(KIND_range_push, nvtx_domain(domain), 0, given, narrow(NULL));
}

static int push(const struct nvtx_attributes *given)
{
    return domain_push(0, given);
}

static int push_narrow(const char *text)
{
    return annotate(KIND_range_push, 0, 0, NULL, narrow(text));
}

static int push_wide(const wchar_t *text)
{
    return annotate(KIND_range_push, 0, 0, NULL, wide(text));
}

static int domain_pop(uintptr_t domain)
{
    struct nvtx_event event = {.kind = KIND_range_pop, .domain = nvtx_domain(domain)};
    return nvtx_record_pop(nvtx_levels_of_domain(event.domain), &event);
}

static int pop(void)
{
    return domain_pop(0);
}

static void domain_category_narrow(uintptr_t domain, uint32_t category, const char *name)
{
    annotate(KIND_category_name, nvtx_domain(domain), category, NULL, narrow(name));
}

static void domain_category_wide(uintptr_t domain, uint32_t category, const wchar_t *name)
{
    annotate(KIND_category_name, nvtx_domain(domain), category, NULL, wide(name));
}

static void category_narrow(uint32_t category, const char *name)
{
    domain_category_narrow(0, category, name);
}

static void category_wide(uint32_t category, const wchar_t *name)
{
    domain_category_wide(0, category, name);
}

/* NVTX asks for the kernel's id, but many programs pass pthread_self(). */
static void name_thread(uint32_t id, struct nvtx_message name)
{
    int64_t tid = id == (uint32_t)pthread_self() ? syscall(SYS_gettid) : id;
    annotate(KIND_thread_name, 0, tid, NULL, name);
}

static void thread_narrow(uint32_t id, const char *name)
{
    name_thread(id, narrow(name));
}

static void thread_wide(uint32_t id, const wchar_t *name)
{
    name_thread(id, wide(name));
}

/* Only the id of a thread's processor clock tells another thread's kernel id. To find it, libc
 * reads the start of what a pthread_t points to, so the kernel is first asked whether that can be
 * read. */
static void name_posix_thread(uintptr_t thread, struct nvtx_message name)
{
    char copy[1024];
    clockid_t clock;
    int saved_errno = errno;
    bool readable = thread == (uintptr_t)pthread_self() || memory_copy(copy, thread, sizeof copy);
    if (readable && pthread_getcpuclockid((pthread_t)thread, &clock) == 0)
        name_thread(~(uint32_t)clock >> 3, name);
    errno = saved_errno;
}

static void name_stream(void *stream, struct nvtx_message name)
{
    if (!nvtx_is_recording())
        return;
    int saved_errno = errno;
    struct nvtx_text text;
    nvtx_text_open(&text, name);
    stream_name(stream, text.lost ? NAME_NOT_KEPT : text.bytes);
    nvtx_text_close(&text);
    errno = saved_errno;
}

static void stream_narrow(void *stream, const char *name)
{
    name_stream(stream, narrow(name));
}

static void stream_wide(void *stream, const wchar_t *name)
{
    name_stream(stream, wide(name));
}

/* A name outlasts its resource object, so the handle need only differ from NULL. */
static const void *create_resource(uintptr_t domain, const struct nvtx_resource *given)
{
    static const char handle;
    (void)domain;
    if (!given || !HAS(given, message))
        return &handle;
    if (given->type == NVTX_NATIVE_THREAD)
        name_thread((uint32_t)given->identifier, given->message);
    else if (given->type == NVTX_POSIX_THREAD)
        name_posix_thread(given->identifier, given->message);
    else if (given->type == NVTX_DRIVER_STREAM || given->type == NVTX_RUNTIME_STREAM)
        name_stream((void *)given->identifier, given->message);
    return &handle;
}

static uintptr_t register_narrow(uintptr_t domain, const char *text)
{
    (void)domain;
    return nvtx_register_string(narrow(text));
}

static uintptr_t register_wide(uintptr_t domain, const wchar_t *text)
{
    (void)domain;
    return nvtx_register_string(wide(text));
}

static uintptr_t create_domain_narrow(const char *name)
{
    return nvtx_register_domain(narrow(name));
}

static uintptr_t create_domain_wide(const wchar_t *name)
{
    return nvtx_register_domain(wide(name));
}

/* NVTX makes the functions that are not listed do nothing. */
#define SLOT(module, number, function)                                                             \
    {                                                                                              \
        module, number, (nvtx_function)function                                                    \
    }
static const struct {
    enum nvtx_module module;
    unsigned number;
    nvtx_function function;
} slots[] = {
    SLOT(NVTX_CORE, 1, mark),
    SLOT(NVTX_CORE, 2, mark_narrow),
    SLOT(NVTX_CORE, 3, mark_wide),
    SLOT(NVTX_CORE, 4, start),
    SLOT(NVTX_CORE, 5, start_narrow),
    SLOT(NVTX_CORE, 6, start_wide),
    SLOT(NVTX_CORE, 7, end),
    SLOT(NVTX_CORE, 8, push),
    SLOT(NVTX_CORE, 9, push_narrow),
    SLOT(NVTX_CORE, 10, push_wide),
    SLOT(NVTX_CORE, 11, pop),
    SLOT(NVTX_CORE, 12, category_narrow),
    SLOT(NVTX_CORE, 13, category_wide),
    SLOT(NVTX_CORE, 14, thread_narrow),
    SLOT(NVTX_CORE, 15, thread_wide),
    SLOT(NVTX_CORE2, 1, domain_mark),
    SLOT(NVTX_CORE2, 2, domain_start),
    SLOT(NVTX_CORE2, 3, domain_end),
    SLOT(NVTX_CORE2, 4, domain_push),
    SLOT(NVTX_CORE2, 5, domain_pop),
    SLOT(NVTX_CORE2, 6, create_resource),
    SLOT(NVTX_CORE2, 8, domain_category_narrow),
    SLOT(NVTX_CORE2, 9, domain_category_wide),
    SLOT(NVTX_CORE2, 10, register_narrow),
    SLOT(NVTX_CORE2, 11, register_wide),
    SLOT(NVTX_CORE2, 12, create_domain_narrow),
    SLOT(NVTX_CORE2, 13, create_domain_wide),
    SLOT(NVTX_CUDA, 5, stream_narrow),
    SLOT(NVTX_CUDA, 6, stream_wide),
    SLOT(NVTX_CUDART, 3, stream_narrow),
    SLOT(NVTX_CUDART, 4, stream_wide),
};

int nvtx_attach(const void *(*get_export_table)(uint32_t id))
{
    const struct nvtx_callbacks_export *callbacks =
        get_export_table ? get_export_table(NVTX_EXPORT_CALLBACKS) : NULL;
    if (!callbacks || callbacks->size < sizeof *callbacks || !callbacks->get_functions)
        return 0;
    const struct nvtx_version_export *version = get_export_table(NVTX_EXPORT_VERSION);
    if (version && version->size >= sizeof *version && version->set_tool_version)
        version->set_tool_version(NVTX_SPOKEN_VERSION);
    for (size_t i = 0; i < COUNT_OF(slots); i++) {
        nvtx_function **table = NULL;
        unsigned count = 0;
        if (callbacks->get_functions((int)slots[i].module, &table, &count) && table &&
            slots[i].number < count && table[slots[i].number])
            *table[slots[i].number] = slots[i].function;
    }
    return 1;
}

/* These take payloads after the arguments given here. A name would be in those, by a schema. */
#define NAME_IN_PAYLOAD "(named by a payload)"

static void payload_mark(uintptr_t domain)
{
    annotate(KIND_mark, nvtx_domain(domain), 0, NULL, narrow(NAME_IN_PAYLOAD));
}

static int payload_push(uintptr_t domain)
{
    return annotate(KIND_range_push, nvtx_domain(domain), 0, NULL, narrow(NAME_IN_PAYLOAD));
}

static uint64_t payload_start(uintptr_t domain)
{
    return start_range(nvtx_domain(domain), NULL, narrow(NAME_IN_PAYLOAD));
}

/* A range may begin by a plain function and end by one of these, as NCCL's do. */
int nvtx_attach_extension(const void *module)
{
    const nvtx_function functions[] = {[2] = (nvtx_function)payload_mark,
                                       [3] = (nvtx_function)payload_push,
                                       [4] = (nvtx_function)domain_pop,
                                       [5] = (nvtx_function)payload_start,
                                       [6] = (nvtx_function)domain_end};
    const struct nvtx_extension *extension = module;
    if (!extension || extension->size < sizeof *extension)
        return 0;
    if (extension->id == NVTX_PAYLOAD_EXTENSION && extension->segment_count > 0)
        for (size_t i = 0; i < COUNT_OF(functions) && i < extension->segments->count; i++)
            if (functions[i])
                extension->segments->slots[i] = functions[i];
    return 1;
}
