/* What a rank's annotations have opened and not yet closed: each thread's stacks of pushed ranges
 * and ids, and the ranges that were started. All zeros is empty. Errors are failures (failure.h).
 */
#ifndef RANKTRACE_MERGE_OPEN_RANGES_H
#define RANKTRACE_MERGE_OPEN_RANGES_H

#include "core/dictionary.h"

struct pushed {
    int64_t level, value; /* a row of /ranges, or an id */
};

struct stack {
    int64_t domain;
    struct ARRAY_OF(struct pushed) pushed;
};

/* An empty stack of ranges is free for any domain. */
struct thread_stacks {
    struct ARRAY_OF(struct stack) domains;
    struct stack ids;
};

/* NULL after a failure, or if `stacks` is. */
struct stack *stack_of_domain(struct thread_stacks *stacks, int64_t domain);

/* Both take off the level and all above it, which are there only if the spool lacks their pops.
 * The second gives what the level held, or -1. */
bool stack_push(struct stack *stack, int64_t level, int64_t value);
int64_t stack_pop(struct stack *stack, int64_t level);

/* These two give -1 if there is none. */
int64_t stack_top(const struct stack *stack);
int64_t stacks_innermost_range(const struct thread_stacks *stacks);

void stacks_free(struct thread_stacks *stacks);

struct started_ranges {
    struct dictionary ids;
    struct longs rows; /* -1 once it has ended */
    size_t open;
};

void started_add(struct started_ranges *started, int64_t id, int64_t row);

/* Gives the row, or -1 if no open range has that id. */
int64_t started_end(struct started_ranges *started, int64_t id);

void started_free(struct started_ranges *started);

#endif
