/* A user's NCCL profiler plugin of interface version VERSION. It asks for the events of
 * $WITNESS_MASK, and writes all that it is told to $WITNESS_LOG. A handle is the event in words, so
 * the log shows whether each parent was the right one. */
#include "layouts.h"

#include <stdio.h>
#include <stdlib.h>

static FILE *log_file;
static int *mask;

static int begin(void **context, int *wanted, uint64_t hash, int size, int rank)
{
    const char *path = getenv("WITNESS_LOG");
    const char *bits = getenv("WITNESS_MASK");
    if (!path || !bits || getenv("WITNESS_FAILS"))
        return 3;
    if (!log_file)
        log_file = fopen(path, "a");
    if (!log_file || asprintf((char **)context, "comm(%d of %d)", rank, size) < 0)
        abort();
    setvbuf(log_file, NULL, _IOLBF, 0);
    mask = wanted;
    *mask = (int)strtol(bits, NULL, 0);
    fprintf(log_file, "init %s hash %llx\n", (char *)*context, (unsigned long long)hash);
    return 0;
}

#if VERSION < 4
static int init(void **context, int *wanted)
{
    return begin(context, wanted, 0, 0, 0);
}
#elif VERSION == 4
static int init(void **context, int *wanted, const char *name, uint64_t hash, int nodes, int size,
                int rank)
{
    (void)name, (void)nodes;
    return begin(context, wanted, hash, size, rank);
}
#else
static int init(void **context, uint64_t hash, int *wanted, const char *name, int nodes, int size,
                int rank)
{
    (void)name, (void)nodes;
    return begin(context, wanted, hash, size, rank);
}
#endif

static long long integer(const uint8_t *event, int at, size_t size)
{
    long long value = 0;
    memcpy(&value, event + at, at ? size : 0);
    return value;
}

static const char *text(const uint8_t *event, int at)
{
    const char *value = (const char *)(intptr_t)integer(event, at, sizeof value);
    return value ? value : "-";
}

static const char *word(const uint8_t *event, int at, const char *const *words)
{
    return VERSION == 1 && at ? words[event[at]] : text(event, at);
}

static int start(void *context, void **handle, void *argument)
{
    const uint8_t *event = argument;
    int type = VERSION < 5 ? event[0] : event[0] | event[1] << 8;
    struct layout at = layout_of(VERSION, type);
    if (asprintf((char **)handle, "%d(%s %lld %s peer %lld hash %llx %s %s%s < %s, %s)", type,
                 word(event, at.function, function_words), integer(event, at.count, 8),
                 word(event, at.datatype, datatype_words), integer(event, at.peer, 4),
                 integer(event, at.hash, 8), word(event, at.algorithm, algorithm_words),
                 word(event, at.protocol, protocol_words),
                 integer(event, at.captured, 1) ? " captured" : "", text(event, AT_PARENT),
                 text(event, at.plan)) < 0)
        abort();
    /* The context of another process's proxy operation must not be looked at. */
    fprintf(log_file, "start %s in %s\n", (char *)*handle,
            type == PROXY_OPERATION ? "a proxy" : (char *)context);
    return 0;
}

static int stop(void *handle)
{
    fprintf(log_file, "stop %s\n", (char *)handle);
    const char *later = getenv("WITNESS_MASK_LATER");
    if (later && strncmp(handle, "1(", 2) == 0)
        *mask = (int)strtol(later, NULL, 0);
    return 0;
}

static int change_state(void *handle, int state, void *arguments)
{
    (void)arguments;
    fprintf(log_file, "state %d of %s\n", state, (char *)handle);
    return 0;
}

static int finalize(void *context)
{
    fprintf(log_file, "finalize %s\n", (char *)context);
    return 0;
}

#define JOIN(a, b) a##b
#define SYMBOL(version) JOIN(ncclProfiler_v, version)
struct plugin SYMBOL(VERSION) = {"witness", (void (*)(void))init, start,
                                 stop,      change_state,         finalize};
