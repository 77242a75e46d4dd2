/* How the members of a merge reach each other. Each member converts a run of consecutive ranks, in
 * the order of the members: in a job every rank is a member, in `ranktrace recover` one member has
 * all ranks and never uses these functions. Errors are failures (failure.h). One thread. */
#ifndef RANKTRACE_MERGE_LINK_H
#define RANKTRACE_MERGE_LINK_H

#include "core/array.h"

enum { LINK_ANY_MEMBER = -1 };

enum link_tag { TAG_UP, TAG_DOWN, TAG_ROWS, TAG_CHUNKS, TAG_ROUTE };

struct link {
    int member, members;
    /* Returns at once. The data must stay until `settle`. */
    void (*send)(int to, enum link_tag tag, const void *data, size_t size);
    /* Waits until each message sent has been taken by its receiver. */
    void (*settle)(void);
    /* Replaces the contents of `into`. The message is taken even if there is no memory for it, so
     * that its sender goes on; `into` is then empty. */
    void (*receive)(int from, enum link_tag tag, struct bytes *into);
    bool (*has_message)(enum link_tag tag);
};

#endif
