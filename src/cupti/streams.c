#include "cupti/streams.h"

#include "core/journal.h"
#include "core/switches.h"
#include "cupti/api_calls.h"
#include "cupti/handle_cache.h"
#include "cupti/vendor.h"

#include <errno.h>
#include <stdatomic.h>

enum { MAX_CONTEXTS = 64 };

/* A stream may be used while another context than its own is current. The driver could say whose it
 * is, but some of its queries would break a capture. So CUPTI is asked for each context in turn. */
static struct {
    atomic_bool started;
    atomic_int naming;
    _Atomic(void *) contexts[MAX_CONTEXTS];
} streams;

void streams_start(void)
{
    streams.started = true;
}

void streams_stop(void)
{
    streams.started = false;
}

bool streams_stop_if_idle(void)
{
    bool was_started = atomic_exchange(&streams.started, false);
    if (streams.naming) {
        streams.started = was_started;
        return false;
    }
    for (int i = 0; i < MAX_CONTEXTS; i++)
        streams.contexts[i] = NULL;
    return true;
}

static void replace_context(void *old, void *fresh)
{
    for (int i = 0; fresh && i < MAX_CONTEXTS; i++)
        if (streams.contexts[i] == fresh)
            return;
    for (int i = 0; i < MAX_CONTEXTS; i++) {
        void *expected = old;
        if (atomic_compare_exchange_strong(&streams.contexts[i], &expected, fresh) && fresh)
            return;
    }
}

static void *current_unless(void *context)
{
    CUcontext current = context;
    if (!current)
        driver.CtxGetCurrent(&current);
    return current;
}

static bool identify_context(void *context, struct handle_facts *facts)
{
    return context && cupti.GetContextId(context, &facts->context_id) == CUPTI_SUCCESS &&
           cupti.GetDeviceId(context, &facts->device) == CUPTI_SUCCESS;
}

struct target_record target_of_context(void *context)
{
    struct handle_facts spare;
    context = current_unless(context);
    struct handle_facts *facts = handle_cache_find((int64_t)context, 0, &spare);
    if (!facts->known && (facts->known = identify_context(context, facts)))
        replace_context(NULL, context);
    if (!facts->known)
        return (struct target_record){0};
    return (struct target_record){CALL_HAS_DEVICE | CALL_HAS_CONTEXT, facts->device,
                                  facts->context_id, 0};
}

static bool belongs_to(void *context, void *stream, struct handle_facts *facts)
{
    bool per_thread = stream == CU_STREAM_PER_THREAD;
    CUstream named = per_thread || stream == CU_STREAM_LEGACY ? NULL : stream;
    return context &&
           cupti.GetStreamIdEx(context, named, per_thread, &facts->stream_id) == CUPTI_SUCCESS &&
           identify_context(context, facts);
}

static __attribute__((noinline)) bool identify_stream(void *context, void *stream,
                                                      struct handle_facts *facts)
{
    if (belongs_to(context, stream, facts)) {
        replace_context(NULL, context);
        return true;
    }
    if (stream == CU_STREAM_LEGACY || stream == CU_STREAM_PER_THREAD)
        return false;
    for (int i = 0; i < MAX_CONTEXTS; i++)
        if (belongs_to(streams.contexts[i], stream, facts))
            return true;
    return false;
}

struct target_record target_of_stream(void *context, void *stream, bool per_thread)
{
    struct handle_facts spare;
    context = current_unless(context);
    if (!stream)
        stream = per_thread ? CU_STREAM_PER_THREAD : CU_STREAM_LEGACY;
    struct handle_facts *facts = handle_cache_find((int64_t)context, (int64_t)stream, &spare);
    if (!facts->known && !(facts->known = identify_stream(context, stream, facts)))
        return target_of_context(context);
    int how = CALL_HAS_DEVICE | CALL_HAS_CONTEXT | CALL_HAS_STREAM |
              (stream == CU_STREAM_LEGACY ? CALL_ON_LEGACY_STREAM : 0) |
              (stream == CU_STREAM_PER_THREAD ? CALL_ON_THREAD_STREAM : 0);
    return (struct target_record){how, facts->device, facts->context_id, facts->stream_id};
}

/* Resources change outside recorded calls too, so these records bring their own time. */
static void mark_time(void)
{
    put_time(&this_lane, (struct time_record){clock_now()});
}

static void record_name(void *stream, const char *name)
{
    int saved_errno = errno;
    api_calls_begin_own();
    struct target_record at = target_of_stream(NULL, stream, false);
    api_calls_end_own();
    struct stream_name_record record = {TARGET(at), journal_text(name)};
    mark_time();
    put_stream_name(&this_lane, record);
    errno = saved_errno;
}

void stream_name(void *stream, const char *name)
{
    streams.naming++;
    if (streams.started)
        record_name(stream, name);
    streams.naming--;
}

void context_changed(void *context, enum object_action action)
{
    handle_cache_forget();
    struct target_record at = target_of_context(context);
    mark_time();
    if (!put_context(&this_lane, (struct context_record){TARGET(at), action}))
        lane_lose(&this_lane, TABLE_gpu_contexts);
    if (action == OBJECT_DESTROYED)
        replace_context(context, NULL);
    handle_cache_forget();
}

/* Only the streams that the program made or used get rows, so a new one needs no record. */
void stream_changed(void *context, void *stream, enum object_action action)
{
    if (action == OBJECT_DESTROYED && stream && switch_is_on(PART_cuda)) {
        struct target_record at = target_of_stream(context, stream, false);
        mark_time();
        put_stream_end(&this_lane, (struct stream_end_record){TARGET(at)});
    }
    handle_cache_forget();
}
