/* The members of a merge as threads, with a link whose sends end only when they are received. One
 * run at a time. */
#ifndef RANKTRACE_TESTS_MEMBERS_H
#define RANKTRACE_TESTS_MEMBERS_H

#include "merge/link.h"

enum { MAX_MEMBERS = 40 };

struct members {
    int count;
    void (*work)(const struct link *link, void *context);
    void *context;
    /* Unless that is 0, this member fails at its nth message. */
    int failing, failing_at;

    /* Results. `taken` counts the bytes that each member has received. */
    bool failed[MAX_MEMBERS];
    int messages[MAX_MEMBERS];
    size_t taken[MAX_MEMBERS], largest_message;
};

/* Returns when all have done their work. */
void members_run(struct members *members);

#endif
