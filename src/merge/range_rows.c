#include "merge/range_rows.h"

#include "core/failure.h"
#include "merge/range_spans.h"

#include <assert.h>

/* The columns that ranges and marks share. */
#define C(name, kind, target, meaning) column_##kind##_t name;
struct __attribute__((packed)) annotation {
    ANNOTATION_COLUMNS(C)
};
#undef C

struct category_key {
    int64_t domain, number; /* the domain's string */
};

struct context {
    struct conversion *conversion;
    struct range_rows *rows;
    struct thread_calls *calls;
    const struct record *record;
};

static struct annotation *annotation_of(void *row, enum table table)
{
    size_t offset = table == TABLE_ranges ? offsetof(struct ranges_row, name)
                                          : offsetof(struct marks_row, name);
    return (struct annotation *)((uint8_t *)row + offset);
}

/* These two use up what came ahead of the record. */
static struct attributes_record take_attributes(struct thread_calls *calls)
{
    struct attributes_record attributes = calls->attributes;
    calls->attributes = (struct attributes_record){0};
    return attributes;
}

static struct range_name take_name(const struct context *at, int64_t tail_size)
{
    struct bytes *whole = &at->calls->long_name;
    const void *name = at->record->tail;
    size_t size = (size_t)tail_size;
    if (whole->count && bytes_append(whole, name, size)) {
        name = whole->at;
        size = whole->count;
    }
    whole->count = 0;
    if (take_attributes(at->calls).name_lost)
        return (struct range_name){share_text(at->conversion->share, NAME_NOT_KEPT), true};
    return range_names_add(at->conversion, &at->rows->names, name, size);
}

static void set_payload(const struct context *at, struct annotation *annotation,
                        const struct attributes_record *attributes)
{
    static const char *const names[] = {"",       "uint64", "int64", "double",
                                        "uint32", "int32",  "float", "other"};
    static_assert(COUNT_OF(names) == PAYLOAD_OTHER + 1, "each type has a name");
    uint64_t type = (uint64_t)attributes->payload_type;
    type = type < PAYLOAD_OTHER ? type : PAYLOAD_OTHER;
    if (type && !at->rows->payload_types[type])
        at->rows->payload_types[type] = share_text(at->conversion->share, names[type]);
    annotation->payload_type = at->rows->payload_types[type];
    if (type == PAYLOAD_DOUBLE || type == PAYLOAD_FLOAT)
        memcpy((uint8_t *)annotation + offsetof(struct annotation, payload_real),
               &attributes->payload, sizeof(double));
    else
        annotation->payload = attributes->payload;
}

static struct annotation annotate(const struct context *at, int64_t domain, int64_t tail_size)
{
    struct attributes_record attributes = at->calls->attributes;
    struct range_name name = take_name(at, tail_size);
    at->rows->names.abridged += name.abridged;
    struct annotation annotation = {
        .name = name.string,
        .abridged = (int8_t)name.abridged,
        .domain = defined_string(&at->conversion->definitions, domain),
        .parent = call_rows_known(at->conversion, at->calls)->range,
        .category = (uint32_t)attributes.category,
        .color = attributes.color ? (int64_t)(uint32_t)((uint64_t)attributes.color - 1) : -1};
    set_payload(at, &annotation, &attributes);
    return annotation;
}

static void add_mark(const struct context *at)
{
    int64_t now = at->calls->position.now;
    struct marks_row row = {.rank = at->conversion->rank,
                            .thread = call_rows_thread(at->conversion, at->calls),
                            .start = now,
                            .end = now};
    *annotation_of(&row, TABLE_marks) =
        annotate(at, at->record->mark.domain, at->record->mark.size);
    memcpy(rows_append(at->conversion->share->tables[TABLE_marks]), &row, sizeof row);
}

/* Until range_spans_fill, gpu_start and gpu_end count calls. */
static int64_t add_range(const struct context *at, int64_t domain, int32_t depth, int64_t tail_size)
{
    struct share *share = at->conversion->share;
    struct ranges_row row = {.rank = at->conversion->rank,
                             .thread = call_rows_thread(at->conversion, at->calls),
                             .start = at->calls->position.now,
                             .depth = depth,
                             .end_thread = -1,
                             .gpu_start = share->tables[TABLE_cuda_calls]->count,
                             .gpu_end = INT64_MAX};
    *annotation_of(&row, TABLE_ranges) = annotate(at, domain, tail_size);
    memcpy(rows_append(share->tables[TABLE_ranges]), &row, sizeof row);
    return share->tables[TABLE_ranges]->count - 1;
}

static void finish_range(const struct context *at, int64_t index)
{
    struct share *share = at->conversion->share;
    int32_t thread = call_rows_thread(at->conversion, at->calls);
    struct ranges_row *row = rows_edit(share->tables[TABLE_ranges], index);
    row->end = at->calls->position.now;
    row->finished = 1;
    row->end_thread = thread;
    row->gpu_end = share->tables[TABLE_cuda_calls]->count;
}

/* NULL after a failure. */
static struct thread_stacks *stacks_of(const struct context *at)
{
    call_rows_known(at->conversion, at->calls);
    int32_t known = at->calls->known;
    return known >= 0 && ARRAY_REACH(&at->rows->threads, known) ? &at->rows->threads.at[known]
                                                                : NULL;
}

static void push_range(const struct context *at)
{
    const struct range_push_record *push = &at->record->range_push;
    int32_t level = (int32_t)(push->level & INT32_MAX);
    int64_t row = add_range(at, push->domain, level, push->size);
    struct stack *stack = stack_of_domain(stacks_of(at), push->domain);
    if (stack && stack_push(stack, level, row))
        call_rows_known(at->conversion, at->calls)->range = row;
}

static void pop_range(const struct context *at)
{
    struct thread_stacks *stacks = stacks_of(at);
    struct stack *stack = stack_of_domain(stacks, at->record->range_pop.domain);
    if (!stack)
        return;
    int64_t row = stack_pop(stack, at->record->range_pop.level);
    if (row >= 0)
        finish_range(at, row);
    call_rows_known(at->conversion, at->calls)->range = stacks_innermost_range(stacks);
}

static void change_id(const struct context *at, int64_t level, const int64_t *id)
{
    struct thread_stacks *stacks = stacks_of(at);
    if (!stacks)
        return;
    if (id)
        stack_push(&stacks->ids, level, *id);
    else
        stack_pop(&stacks->ids, level);
    call_rows_known(at->conversion, at->calls)->external_id = stack_top(&stacks->ids);
}

static void start_range(const struct context *at)
{
    const struct range_start_record *start = &at->record->range_start;
    started_add(&at->rows->started, start->id, add_range(at, start->domain, -1, start->size));
}

static void end_range(const struct context *at)
{
    int64_t row = started_end(&at->rows->started, at->record->range_end.id);
    if (row >= 0)
        finish_range(at, row);
}

static void name_category(const struct context *at)
{
    const struct category_name_record *named = &at->record->category_name;
    struct category_key key = {defined_string(&at->conversion->definitions, named->domain),
                               named->category};
    int32_t name = take_name(at, named->size).string;
    int32_t id = dictionary_add(&at->rows->categories, &key, sizeof key);
    if (id >= 0 && ARRAY_REACH(&at->rows->category_names, id))
        at->rows->category_names.at[id] = name;
}

/* A thread's own name must not wait for the budget that ranges have used up. */
static void name_thread(const struct context *at)
{
    const struct thread_name_record *named = &at->record->thread_name;
    struct known_threads *threads = &at->conversion->known_threads;
    struct bytes *text = &at->calls->long_name;
    bytes_append(text, at->record->tail, (size_t)named->size);
    int32_t name =
        text->count ? strings_add(&at->conversion->share->strings, text->at, text->count) : 0;
    text->count = 0;
    take_attributes(at->calls);
    call_rows_known(at->conversion, at->calls); /* it may be naming itself, as its first act */
    struct known_thread *thread =
        known_thread(threads, known_thread_by_id(threads, (int32_t)named->tid));
    *(named->by_nvtx ? &thread->nvtx_name : &thread->os_name) = name;
}

static void end_thread(const struct context *at)
{
    call_rows_known(at->conversion, at->calls)->ended = true;
    if ((size_t)at->calls->known < at->rows->threads.count)
        stacks_free(&at->rows->threads.at[at->calls->known]);
}

bool range_rows_take(struct conversion *conversion, struct range_rows *rows,
                     struct thread_calls *calls, const struct record *record)
{
    const struct context at = {conversion, rows, calls, record};
    switch (record->kind) {
    case KIND_name_part:
        bytes_append(&calls->long_name, record->tail, (size_t)record->name_part.size);
        return true;
    case KIND_attributes:
        calls->attributes = record->attributes;
        return true;
    case KIND_range_push:
        push_range(&at);
        return true;
    case KIND_range_pop:
        pop_range(&at);
        return true;
    case KIND_range_start:
        start_range(&at);
        return true;
    case KIND_range_end:
        end_range(&at);
        return true;
    case KIND_mark:
        add_mark(&at);
        return true;
    case KIND_category_name:
        name_category(&at);
        return true;
    case KIND_thread_name:
        name_thread(&at);
        return true;
    case KIND_thread_end:
        end_thread(&at);
        return true;
    case KIND_id_push:
        change_id(&at, record->id_push.level, &record->id_push.id);
        return true;
    case KIND_id_pop:
        change_id(&at, record->id_pop.level, NULL);
        return true;
    default:
        return false;
    }
}

/* A category may be named after its use. */
static void name_categories(struct conversion *conversion, struct range_rows *rows,
                            enum table table)
{
    struct rows *all = conversion->share->tables[table];
    for (int64_t i = first_row(conversion, table); i < all->count && !failure(); i++) {
        struct annotation *annotation = annotation_of(rows_edit(all, i), table);
        struct category_key key = {annotation->domain, annotation->category};
        int32_t id = dictionary_find(&rows->categories, &key, sizeof key);
        if (id >= 0)
            annotation->category_name = rows->category_names.at[id];
    }
}

static void end_unfinished(struct conversion *conversion, struct range_rows *rows)
{
    struct rows *ranges = conversion->share->tables[TABLE_ranges];
    for (int64_t i = first_row(conversion, TABLE_ranges); i < ranges->count; i++)
        if (!((const struct ranges_row *)rows_at(ranges, i))->finished)
            ((struct ranges_row *)rows_edit(ranges, i))->end = conversion->until;
    for (size_t i = 0; i < rows->threads.count; i++)
        stacks_free(&rows->threads.at[i]);
    ARRAY_FREE(&rows->threads);
    started_free(&rows->started);
}

void range_rows_end(struct conversion *conversion, struct range_rows *rows)
{
    end_unfinished(conversion, rows);
    if (rows->category_names.count) {
        name_categories(conversion, rows, TABLE_ranges);
        name_categories(conversion, rows, TABLE_marks);
    }
    range_spans_fill(conversion);
    range_names_end(conversion, &rows->names);
    dictionary_free(&rows->categories);
    ARRAY_FREE(&rows->category_names);
}
