/* NCCL's profiler interface as the tests know it: byte offsets, spelt out here and not taken from
 * the library, so that the two can disagree. An offset of 0 is a field that the version lacks. */
#ifndef RANKTRACE_TESTS_NCCL_LAYOUTS_H
#define RANKTRACE_TESTS_NCCL_LAYOUTS_H

#include <stdint.h>
#include <string.h>

enum {
    PLAN = 1,
    COLLECTIVE = 2,
    MESSAGE = 4,
    PROXY_OPERATION = 8,
    PROXY_STEP = 16,
    GROUP_CALL = 256,
    COLLECTIVE_CALL = 512,
    MESSAGE_CALL = 1024,
    LAUNCH = 2048
};

enum { AT_PARENT = 8, AT_RANK = 16, AT_PROXY_PID = 24, AT_PROXY_PEER = 32, EVENT_SIZE = 128 };

struct layout {
    int hash, number, function, count, peer, datatype, algorithm, protocol, plan, captured;
};

static inline struct layout layout_of(int version, int type)
{
    static const struct layout collectives[] = {{32, 40, 48, 72, 80, 84, 106, 107, 0, 0},
                                                {32, 40, 48, 72, 80, 88, 112, 120, 0, 0},
                                                {32, 40, 48, 72, 80, 88, 104, 112, 0, 0},
                                                {0, 24, 32, 56, 64, 72, 88, 96, 0, 0},
                                                {0, 24, 32, 56, 64, 72, 88, 96, 104, 0}};
    if (type == COLLECTIVE)
        return collectives[version < 5 ? version - 1 : 4];
    if (type == MESSAGE)
        return version < 4 ? (struct layout){32, 0, 40, 64, 72, 56, 0, 0, 0, 0}
                           : (struct layout){0, 0, 24, 48, 56, 40, 0, 0, version > 4 ? 64 : 0, 0};
    if (type == COLLECTIVE_CALL)
        return (struct layout){0, 0, 24, 32, 48, 40, 0, 0, 0, 64};
    if (type == MESSAGE_CALL)
        return (struct layout){0, 0, 24, 32, 0, 40, 0, 0, 0, 56};
    return (struct layout){.peer = type == PROXY_OPERATION ? AT_PROXY_PEER : 0};
}

/* Version 1 has a byte with the position where later ones have the word. */
static const char *const function_words[] = {"Broadcast",     "Reduce",    "AllGather",
                                             "ReduceScatter", "AllReduce", "SendRecv",
                                             "Send",          "Recv",      NULL};
static const char *const datatype_words[] = {
    "ncclInt8",    "Unknown",     "ncclInt32",   "ncclUint32",   "ncclInt64", "ncclUint64",
    "ncclFloat16", "ncclFloat32", "ncclFloat64", "ncclBfloat16", NULL};
static const char *const algorithm_words[] = {"TREE", "RING", NULL};
static const char *const protocol_words[] = {"LL", "LL128", "SIMPLE", NULL};

struct plugin {
    const char *name;
    void (*init)(void);
    int (*start)(void *context, void **handle, void *event);
    int (*stop)(void *handle);
    int (*change_state)(void *handle, int state, void *arguments);
    int (*finalize)(void *context);
};

#endif
