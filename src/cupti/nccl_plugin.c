/* The entry points by which NCCL knows the library as its profiler plugin. Each event goes to the
 * chained plugin and to the recording. They never fail, and work with or without a recording. */
#include "core/notes.h"
#include "cupti/nccl.h"
#include "cupti/nccl_chain.h"
#include "cupti/nccl_handles.h"

#include <errno.h>

/* None of these changes what NCCL does. NCCL_KERNEL_CHANNEL would: it gives every operation work
 * on the proxy thread, and every graph a host node. */
enum {
    TASK_EVENTS = NCCL_PLAN | NCCL_COLLECTIVE_TASK | NCCL_MESSAGE_TASK,
    CALL_EVENTS = NCCL_GROUP_CALL | NCCL_COLLECTIVE_CALL | NCCL_MESSAGE_CALL | NCCL_LAUNCH
};

static void update_mask(const struct nccl_comm *comm)
{
    int mask = TASK_EVENTS | (comm->version >= NCCL_FIRST_WITH_CALLS ? CALL_EVENTS : 0) |
               nccl_chain_mask();
    if (__atomic_load_n(comm->mask, __ATOMIC_RELAXED) != mask)
        __atomic_store_n(comm->mask, mask, __ATOMIC_RELAXED);
}

static int init(int version, void **context, int *mask, const char *name, uint64_t hash, int nodes,
                int size, int rank, void *logger)
{
    int saved_errno = errno;
    struct nccl_comm *comm = nccl_comm_new(version, mask);
    *context = comm ? nccl_comm_context(comm) : NULL;
    if (!comm) {
        note("some NCCL communicators are not followed: there are too many, or memory ran out");
    } else {
        if (version >= 4) {
            comm->size = size;
            comm->nodes = nodes;
            nccl_comm_identify(comm, hash, rank, name);
            nccl_record_comm(comm);
        }
        nccl_chain_init(comm, name, logger);
        update_mask(comm);
    }
    errno = saved_errno;
    return 0;
}

/* The event is NCCL's, and is left as it was. */
static void *start_chained(int version, void *context, struct nccl_event *event)
{
    uint64_t type = nccl_event_type(version, event);
    void *unused = NULL;
    void **plan = version < NCCL_FIRST_WITH_CALLS ? &unused
                  : type == NCCL_COLLECTIVE_TASK  ? &event->collective_4.plan
                  : type == NCCL_MESSAGE_TASK     ? &event->message_4.plan
                                                  : &unused;
    void *own_parent = event->parent;
    void *own_plan = *plan;
    event->parent = nccl_handle_theirs(own_parent);
    *plan = nccl_handle_theirs(own_plan);
    void *theirs = nccl_chain_start(version, context, event);
    event->parent = own_parent;
    *plan = own_plan;
    return theirs;
}

/* Gives the handle that NCCL is to hold. */
static void *record(struct nccl_comm *comm, const struct nccl_event *event, void *theirs)
{
    update_mask(comm);
    switch (nccl_event_type(comm->version, event)) {
    case NCCL_GROUP_CALL:
        return nccl_handle_of_event(theirs);
    case NCCL_COLLECTIVE_CALL:
        return nccl_handle_of_operation(nccl_record_call(comm, event),
                                        event->collective_call.captured, theirs);
    case NCCL_MESSAGE_CALL:
        return nccl_handle_of_operation(nccl_record_call(comm, event), event->message_call.captured,
                                        theirs);
    case NCCL_LAUNCH:
        nccl_launch_begins(comm);
        return nccl_handle_of_launch(theirs);
    case NCCL_PLAN:
        nccl_plan_begins();
        return nccl_handle_of_event(theirs);
    case NCCL_COLLECTIVE_TASK:
    case NCCL_MESSAGE_TASK: {
        struct nccl_task task = nccl_task_read(comm->version, event);
        nccl_comm_identify(comm, task.hash, event->rank, task.comm_name);
        nccl_record_task(comm, nccl_handle_operation(event->parent), &task);
        return theirs;
    }
    default:
        return theirs;
    }
}

static int start(int version, void *context, void **handle, struct nccl_event *event)
{
    int saved_errno = errno;
    struct nccl_comm *comm = nccl_comm_of(context);
    void *theirs = context ? start_chained(version, context, event) : NULL;
    *handle = comm ? record(comm, event, theirs) : theirs;
    errno = saved_errno;
    return 0;
}

static int stop(void *handle)
{
    if (nccl_handle_is_launch(handle))
        nccl_launch_ended();
    nccl_chain_stop(nccl_handle_theirs(handle));
    return 0;
}

static int finalize(void *context)
{
    struct nccl_comm *comm = nccl_comm_of(context);
    if (comm)
        nccl_chain_finalize(comm);
    return 0;
}

/* clang-format off */
#define INIT_1(version) (void **context, int *mask) \
    { return init(version, context, mask, NULL, 0, -1, -1, -1, NULL); }
#define INIT_4(version) (void **context, int *mask, const char *name, uint64_t hash, int nodes, int size, int rank, void *logger) \
    { return init(version, context, mask, name, hash, nodes, size, rank, logger); }
#define INIT_5(version) (void **context, uint64_t hash, int *mask, const char *name, int nodes, int size, int rank, void *logger) \
    { return init(version, context, mask, name, hash, nodes, size, rank, logger); }

#define PLUGIN(version, form) \
    static int init_v##version INIT_##form(version) \
    static int start_v##version(void *context, void **handle, struct nccl_event *event) \
    { return start(version, context, handle, event); } \
    static int change_state_v##version(void *handle, int state, void *arguments) \
    { nccl_chain_change_state(version, nccl_handle_theirs(handle), state, arguments); return 0; } \
    __attribute__((visibility("default"))) struct nccl_plugin ncclProfiler_v##version = { \
        .name = NCCL_OWN_NAME, .init_##form = init_v##version, .start = start_v##version, \
        .stop = stop, .change_state = change_state_v##version, .finalize = finalize};

PLUGIN(1, 1) PLUGIN(2, 1) PLUGIN(3, 1) PLUGIN(4, 4) PLUGIN(5, 5) PLUGIN(6, 5)
    /* clang-format on */
