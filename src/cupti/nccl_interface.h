/* What NCCL and a profiler plugin hand each other. NCCL installs no header for this, so the layouts
 * are stated here, under our own names. NCCL takes the highest version that it knows and the plugin
 * exports: 1 since NCCL 2.23, 2 since 2.24, 3 since 2.26, 4 since 2.27, 5 since 2.28, 6 since 2.29.
 *
 * NCCL gathers a group's operations on one communicator into plans, and launches a kernel for each
 * plan. An operation within a plan is a task. */
#ifndef RANKTRACE_CUPTI_NCCL_INTERFACE_H
#define RANKTRACE_CUPTI_NCCL_INTERFACE_H

#include <assert.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { NCCL_FIRST_WITH_CALLS = 5 };

/* Types of event, and bits of the mask that asks for them. */
enum {
    NCCL_PLAN = 1 << 0,
    NCCL_COLLECTIVE_TASK = 1 << 1,
    NCCL_MESSAGE_TASK = 1 << 2,
    NCCL_PROXY_OPERATION = 1 << 3,
    NCCL_PROXY_STEP = 1 << 4,
    NCCL_PROXY_CONTROL = 1 << 5,
    NCCL_KERNEL_CHANNEL = 1 << 6, /* from version 3 */
    NCCL_NETWORK = 1 << 7,
    NCCL_GROUP_CALL = 1 << 8, /* from version 5 */
    NCCL_COLLECTIVE_CALL = 1 << 9,
    NCCL_MESSAGE_CALL = 1 << 10,
    NCCL_LAUNCH = 1 << 11,
    NCCL_COPY_ENGINE = 7 << 12 /* three types, from version 6 */
};

/* The states that mean the same in all versions lie between the first and the last of these. */
enum { NCCL_FIRST_STEP_STATE = 8, NCCL_FIRST_CONTROL_STATE = 13, NCCL_LAST_CONTROL_STATE = 18 };

/* clang-format off */
#define NCCL_COMM_FIELDS const char *comm_name; uint64_t hash;
#define NCCL_COLLECTIVE_FIELDS(word) \
    uint64_t number; word function; const void *source; void *buffer; size_t count; int peer; word datatype;
#define NCCL_METHOD_FIELDS(word) uint8_t channels, warps; word algorithm; word protocol;
#define NCCL_MESSAGE_FIELDS(word) word function; void *buffer; word datatype; size_t count; int peer;

/* NCCL's own may be longer or shorter than this, so it is never copied as a whole. */
struct nccl_event {
    union { uint8_t narrow_type; uint64_t type; }; /* narrow before version 5 */
    void *parent;
    int rank;
    union {
        struct { NCCL_COMM_FIELDS NCCL_COLLECTIVE_FIELDS(uint8_t) uint32_t reduction; size_t traffic;
                 NCCL_METHOD_FIELDS(uint8_t) int collnet, nvls; } collective_1;
        struct { NCCL_COMM_FIELDS NCCL_COLLECTIVE_FIELDS(const char *) size_t traffic;
                 NCCL_METHOD_FIELDS(const char *) } collective_2;
        struct { NCCL_COMM_FIELDS NCCL_COLLECTIVE_FIELDS(const char *) NCCL_METHOD_FIELDS(const char *) } collective_3;
        struct { NCCL_COLLECTIVE_FIELDS(const char *) NCCL_METHOD_FIELDS(const char *) void *plan; } collective_4;
        struct { NCCL_COMM_FIELDS NCCL_MESSAGE_FIELDS(uint8_t) } message_1;
        struct { NCCL_COMM_FIELDS NCCL_MESSAGE_FIELDS(const char *) } message_2;
        struct { NCCL_MESSAGE_FIELDS(const char *) uint8_t channels; void *plan; } message_4; /* `plan` from version 5, in both */
        struct { const char *function; size_t count; const char *datatype; int root; void *stream; bool captured; } collective_call;
        struct { const char *function; size_t count; const char *datatype; void *stream; bool captured; } message_call;
        uint8_t of_proxy[24]; /* the types from NCCL_PROXY_OPERATION to NCCL_NETWORK, alike in all versions */
    };
};
/* clang-format on */

static_assert(offsetof(struct nccl_event, collective_4.plan) == 0x68 &&
                  offsetof(struct nccl_event, message_4.plan) == 0x40 &&
                  offsetof(struct nccl_event, collective_call.captured) == 0x40 &&
                  offsetof(struct nccl_event, message_call.captured) == 0x38,
              "where NCCL 2.28.9 writes them");

/* Each function gives 0 for success. */
struct nccl_plugin {
    const char *name;
    union {
        int (*init_1)(void **context, int *mask);
        int (*init_4)(void **context, int *mask, const char *name, uint64_t hash, int nodes,
                      int size, int rank, void *logger);
        int (*init_5)(void **context, uint64_t hash, int *mask, const char *name, int nodes,
                      int size, int rank, void *logger);
    };
    int (*start)(void *context, void **handle, struct nccl_event *event);
    int (*stop)(void *handle);
    int (*change_state)(void *handle, int state, void *arguments);
    int (*finalize)(void *context);
};

static inline uint64_t nccl_event_type(int version, const struct nccl_event *event)
{
    return version < NCCL_FIRST_WITH_CALLS ? event->narrow_type : event->type;
}

#endif
