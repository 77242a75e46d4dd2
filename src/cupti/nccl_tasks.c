#include "cupti/nccl_tasks.h"

#include "core/array.h"

#include <string.h>

/* Version 1 has the positions in these lists where later ones have the words. */
static const char *const functions[] = {"Broadcast", "Reduce",   "AllGather", "ReduceScatter",
                                        "AllReduce", "SendRecv", "Send",      "Recv"};
static const char *const algorithms[] = {
    "TREE", "RING", "COLLNET_DIRECT", "COLLNET_CHAIN", "NVLS", "NVLS_TREE", "PAT"};
static const char *const protocols[] = {"LL", "LL128", "SIMPLE"};
static const char *const datatypes[] = {"ncclInt8",     "ncclUint8",      "ncclInt32",
                                        "ncclUint32",   "ncclInt64",      "ncclUint64",
                                        "ncclFloat16",  "ncclFloat32",    "ncclFloat64",
                                        "ncclBfloat16", "ncclFloat8e4m3", "ncclFloat8e5m2"};
static const uint8_t element_sizes[COUNT_OF(datatypes)] = {1, 1, 4, 4, 8, 8, 2, 4, 8, 2, 1, 1};

static uint8_t position(const char *const *words, size_t count, const char *word)
{
    /* NCCL has no word for ncclUint8. */
    if (words == datatypes && word && strcmp(word, "Unknown") == 0)
        word = "ncclUint8";
    uint8_t at = 0;
    while (at < count && !(word && strcmp(words[at], word) == 0))
        at++;
    return at;
}

#define AS_IT_IS(list, value) (value)
#define AS_WORD(list, value) ((value) < COUNT_OF(list) ? list[value] : NULL)
#define AS_POSITION(list, value) position(list, COUNT_OF(list), value)

#define COPY_COMM(to, from) ((to).comm_name = (from).comm_name, (to).hash = (from).hash)
#define COPY_MESSAGE(to, from, AS)                                                                 \
    ((to).function = AS(functions, (from).function), (to).buffer = (from).buffer,                  \
     (to).datatype = AS(datatypes, (from).datatype), (to).count = (from).count,                    \
     (to).peer = (from).peer)
#define COPY_COLLECTIVE(to, from, AS)                                                              \
    (COPY_MESSAGE(to, from, AS), (to).number = (from).number, (to).source = (from).source,         \
     (to).channels = (from).channels, (to).warps = (from).warps,                                   \
     (to).algorithm = AS(algorithms, (from).algorithm),                                            \
     (to).protocol = AS(protocols, (from).protocol))

struct nccl_task nccl_task_read(int version, const struct nccl_event *event)
{
    struct nccl_task task = {.message = nccl_event_type(version, event) == NCCL_MESSAGE_TASK,
                             .plan = event->parent};
    if (version < 4)
        COPY_COMM(task, event->message_1);
    if (task.message && version == 1) {
        COPY_MESSAGE(task, event->message_1, AS_WORD);
    } else if (task.message && version < 4) {
        COPY_MESSAGE(task, event->message_2, AS_IT_IS);
    } else if (task.message) {
        COPY_MESSAGE(task, event->message_4, AS_IT_IS);
        task.channels = event->message_4.channels;
    } else if (version == 1) {
        COPY_COLLECTIVE(task, event->collective_1, AS_WORD);
    } else if (version == 2) {
        COPY_COLLECTIVE(task, event->collective_2, AS_IT_IS);
    } else if (version == 3) {
        COPY_COLLECTIVE(task, event->collective_3, AS_IT_IS);
    } else {
        COPY_COLLECTIVE(task, event->collective_4, AS_IT_IS);
    }
    if (version >= NCCL_FIRST_WITH_CALLS)
        task.plan = task.message ? event->message_4.plan : event->collective_4.plan;
    return task;
}

void nccl_task_write(int version, const struct nccl_task *task, struct nccl_event *event)
{
    event->parent = task->plan;
    if (version < 4)
        COPY_COMM(event->message_1, *task);
    if (task->message && version == 1) {
        COPY_MESSAGE(event->message_1, *task, AS_POSITION);
    } else if (task->message && version < 4) {
        COPY_MESSAGE(event->message_2, *task, AS_IT_IS);
    } else if (task->message) {
        COPY_MESSAGE(event->message_4, *task, AS_IT_IS);
        event->message_4.channels = task->channels;
    } else if (version == 1) {
        COPY_COLLECTIVE(event->collective_1, *task, AS_POSITION);
    } else if (version == 2) {
        COPY_COLLECTIVE(event->collective_2, *task, AS_IT_IS);
    } else if (version == 3) {
        COPY_COLLECTIVE(event->collective_3, *task, AS_IT_IS);
    } else {
        COPY_COLLECTIVE(event->collective_4, *task, AS_IT_IS);
    }
}

int64_t nccl_bytes(const char *datatype, size_t count)
{
    uint8_t at = AS_POSITION(datatypes, datatype);
    return at < COUNT_OF(datatypes) && count <= INT64_MAX / 8 ? (int64_t)count * element_sizes[at]
                                                              : -1;
}
