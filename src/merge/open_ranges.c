#include "merge/open_ranges.h"

#include "merge/extremes.h"

struct stack *stack_of_domain(struct thread_stacks *stacks, int64_t domain)
{
    struct stack *vacant = NULL;
    for (size_t i = 0; stacks && i < stacks->domains.count; i++) {
        if (stacks->domains.at[i].domain == domain)
            return &stacks->domains.at[i];
        if (stacks->domains.at[i].pushed.count == 0)
            vacant = &stacks->domains.at[i];
    }
    if (!vacant && stacks && ARRAY_PUSH(&stacks->domains, (struct stack){0}))
        vacant = &stacks->domains.at[stacks->domains.count - 1];
    if (vacant)
        vacant->domain = domain;
    return vacant;
}

int64_t stack_pop(struct stack *stack, int64_t level)
{
    int64_t value = -1;
    while (stack->pushed.count && stack->pushed.at[stack->pushed.count - 1].level >= level) {
        struct pushed top = stack->pushed.at[--stack->pushed.count];
        value = top.level == level ? top.value : -1;
    }
    return value;
}

bool stack_push(struct stack *stack, int64_t level, int64_t value)
{
    stack_pop(stack, level);
    return ARRAY_PUSH(&stack->pushed, (struct pushed){level, value});
}

int64_t stack_top(const struct stack *stack)
{
    return stack->pushed.count ? stack->pushed.at[stack->pushed.count - 1].value : -1;
}

int64_t stacks_innermost_range(const struct thread_stacks *stacks)
{
    int64_t innermost = -1;
    for (size_t i = 0; i < stacks->domains.count; i++)
        innermost = greatest(innermost, stack_top(&stacks->domains.at[i]));
    return innermost;
}

void stacks_free(struct thread_stacks *stacks)
{
    for (size_t i = 0; i < stacks->domains.count; i++)
        ARRAY_FREE(&stacks->domains.at[i].pushed);
    ARRAY_FREE(&stacks->domains);
    ARRAY_FREE(&stacks->ids.pushed);
}

static void remember(struct started_ranges *started, const void *id, int64_t row)
{
    int32_t key = dictionary_add(&started->ids, id, sizeof(int64_t));
    if (key >= 0 && ARRAY_REACH(&started->rows, key)) {
        started->rows.at[key] = row;
        started->open++;
    }
}

/* A dictionary cannot forget, so it is made anew when most of its ranges have ended. */
static void forget_ended(struct started_ranges *started)
{
    enum { WORTH_IT = 1024 };
    if (started->rows.count < WORTH_IT + 2 * started->open)
        return;
    struct started_ranges old = *started;
    *started = (struct started_ranges){0};
    for (size_t key = 0; key < old.rows.count; key++)
        if (old.rows.at[key] >= 0)
            remember(started, dictionary_key(&old.ids, (int32_t)key), old.rows.at[key]);
    started_free(&old);
}

void started_add(struct started_ranges *started, int64_t id, int64_t row)
{
    forget_ended(started);
    remember(started, &id, row);
}

int64_t started_end(struct started_ranges *started, int64_t id)
{
    int32_t key = dictionary_find(&started->ids, &id, sizeof id);
    int64_t row = (size_t)key < started->rows.count ? started->rows.at[key] : -1;
    if (row >= 0) {
        started->rows.at[key] = -1;
        started->open--;
    }
    return row;
}

void started_free(struct started_ranges *started)
{
    dictionary_free(&started->ids);
    ARRAY_FREE(&started->rows);
}
