#include "cupti/nvtx_waiting.h"

#include <stdlib.h>

struct stamp stamp_now(void)
{
    return (struct stamp){clock_processor_counter(), clock_monotonic_ns()};
}

/* The offset is not 0 only for a counter that a test has shifted. */
int64_t stamp_counter(struct stamp stamp)
{
    static _Atomic int64_t offset;
    if (!clock_is_tsc())
        return stamp.monotonic;
    if (!clock_reads_processor && !offset)
        offset = clock_now() - clock_processor_counter();
    return stamp.processor + offset;
}

bool waiting_append(struct waiting_list *list, const struct nvtx_event *event, int32_t tid,
                    size_t limit)
{
    size_t size = sizeof(struct waiting) + event->name_size;
    struct waiting *waiting = list->size + size <= limit ? malloc(size) : NULL;
    if (!waiting)
        return false;
    *waiting =
        (struct waiting){.previous = list->last, .event = *event, .stamp = stamp_now(), .tid = tid};
    if (event->attributes) {
        waiting->attributes = *event->attributes;
        waiting->event.attributes = &waiting->attributes;
    }
    if (event->name_size)
        memcpy(waiting->name, event->name, event->name_size);
    waiting->event.name = waiting->name;
    *(list->last ? &list->last->next : &list->first) = waiting;
    list->last = waiting;
    list->size += size;
    return true;
}

void waiting_drop(struct waiting_list *list, struct waiting *waiting)
{
    *(waiting->previous ? &waiting->previous->next : &list->first) = waiting->next;
    *(waiting->next ? &waiting->next->previous : &list->last) = waiting->previous;
    list->size -= sizeof *waiting + waiting->event.name_size;
    free(waiting);
}

static void date_back(int64_t time)
{
    struct spool_header *header = spool_header();
    if (header && header->started.counter - time > header->backdated)
        header->backdated = header->started.counter - time;
}

void waiting_write(struct late_lane *late, const struct waiting *waiting)
{
    int64_t time = stamp_counter(waiting->stamp);
    if (nvtx_event_table(&waiting->event) != TABLE_none)
        date_back(time);
    /* The merge looks the thread up at the lane's latest time, and ids are used again. */
    if (waiting->tid != late->tid && put_time(&late->lane, (struct time_record){time}) &&
        put_as_thread(&late->lane, (struct as_thread_record){waiting->tid}))
        late->tid = waiting->tid;
    /* A lane that has stopped still takes ends, which must not pass for another thread's. */
    if (waiting->tid == late->tid || !nvtx_event_ends(&waiting->event))
        nvtx_event_write(&late->lane, &waiting->event, &time);
}
