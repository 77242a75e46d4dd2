/* A STAND-IN for NCCL, on the mock of CUDA: it moves no data, and all its events and kernels are
 * generated. It loads $NCCL_PROFILER_PLUGIN and plays the file script.RANK, which nccl_scripts.py
 * writes in the order that NCCL keeps. */
#include "../programs/expect.h"
#include "layouts.h"
#include "script.h"

#include <dlfcn.h>
#include <errno.h>
#include <mpi.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { MOST = 64, MOST_KERNELS = 1024, STREAM = 20, BELOW_TASKS = PROXY_OPERATION | PROXY_STEP };

struct comm {
    void *context;
    long hash, rank, numbers[8];
};

struct operation {
    long comm, function, datatype, count, peer, captured;
    void *call, *task;
};

static int version;
static int mask;
static int users;
static void *library;
static const struct plugin *plugin;
static struct comm comms[MOST];
static struct operation operations[MOST];
static void *group_call;
static struct mock_graph graphs[MOST];
static CUpti_ActivityKernel9 running[MOST_KERNELS];
static int running_count;

static const char *const kernel_names[] = {"ncclDevKernel_Generic", "ncclSymkDevKernel", "compute"};

static long next(void)
{
    const char *word = strtok(NULL, " \n");
    return word ? strtol(word, NULL, 0) : -1;
}

static void put(uint8_t *event, int at, long value, size_t size)
{
    memcpy(event + at, &value, at ? size : 0);
}

static void put_word(uint8_t *event, int at, const char *const *words, long position)
{
    if (version == 1)
        put(event, at, position, 1);
    else
        put(event, at, (long)words[position], sizeof *words);
}

static void *start(void *context, int type, void *parent, uint8_t *event)
{
    /* Before version 5 the type is one byte, and padding follows it. */
    memset(event, 0xff, AT_PARENT);
    memcpy(event, &(long){type}, version < 5 ? 1 : 8);
    put(event, AT_PARENT, (long)parent, sizeof parent);
    uint8_t before[EVENT_SIZE];
    memcpy(before, event, EVENT_SIZE);
    void *handle = NULL;
    errno = EDOM;
    EXPECT(plugin->start(context, &handle, event) == 0);
    EXPECT(memcmp(before, event, EVENT_SIZE) == 0);
    EXPECT(errno == EDOM || strcmp(plugin->name, "witness") == 0);
    return handle;
}

static void *start_plain(void *context, int type, void *parent)
{
    return start(context, type, parent, (uint8_t[EVENT_SIZE]){0});
}

static void *start_about(const struct operation *operation, int type, void *parent, void *plan)
{
    struct comm *comm = &comms[operation->comm];
    struct layout at = layout_of(version, type);
    uint8_t event[EVENT_SIZE] = {0};
    put(event, AT_RANK, comm->rank, 4);
    put(event, at.hash, comm->hash, 8);
    put(event, at.number, comm->numbers[operation->function], 8);
    put_word(event, at.function, function_words, operation->function);
    put_word(event, at.datatype, datatype_words, operation->datatype);
    put_word(event, at.algorithm, algorithm_words, 1);
    put_word(event, at.protocol, protocol_words, 2);
    put(event, at.count, operation->count, 8);
    put(event, at.peer, operation->peer, 4);
    put(event, at.plan, (long)plan, 8);
    put(event, at.captured, operation->captured, 1);
    return start(comm->context, type, parent, event);
}

static void stop(void *handle)
{
    EXPECT(!handle || plugin->stop(handle) == 0);
}

static bool is_message(const struct operation *operation)
{
    return operation->function >= 6;
}

static void make_comm(void)
{
    if (users++ == 0) {
        char symbol[32];
        snprintf(symbol, sizeof symbol, "ncclProfiler_v%d", version);
        library = dlopen(getenv("NCCL_PROFILER_PLUGIN"), RTLD_NOW | RTLD_LOCAL);
        EXPECT(library);
        plugin = dlsym(library, symbol);
        EXPECT(plugin);
    }
    struct comm *comm = &comms[next()];
    *comm = (struct comm){.hash = next()};
    int size = (int)next();
    comm->rank = next();
    void **context = &comm->context;
    int rank = (int)comm->rank;
    if (version < 4)
        EXPECT(!((int (*)(void **, int *))plugin->init)(context, &mask));
    else if (version == 4)
        EXPECT(!((int (*)(void **, int *, const char *, long, int, int, int, void *))plugin->init)(
            context, &mask, "team", comm->hash, 1, size, rank, NULL));
    else
        EXPECT(!((int (*)(void **, long, int *, const char *, int, int, int, void *))plugin->init)(
            context, comm->hash, &mask, "team", 1, size, rank, NULL));
}

static void destroy_comm(void)
{
    EXPECT(plugin->finalize(comms[next()].context) == 0);
    if (--users == 0)
        dlclose(library);
}

static void call(void)
{
    struct operation *operation = &operations[next()];
    long *fields[] = {&operation->comm,  &operation->function, &operation->datatype,
                      &operation->count, &operation->peer,     &operation->captured};
    for (size_t i = 0; i < sizeof fields / sizeof *fields; i++)
        *fields[i] = next();
    operation->call = NULL;
    if (version < 5 || !mask)
        return;
    if (!group_call) {
        group_call = start_plain(comms[operation->comm].context, GROUP_CALL, NULL);
        EXPECT(!group_call || plugin->change_state(group_call, 23, NULL) == 0);
    }
    int type = is_message(operation) ? MESSAGE_CALL : COLLECTIVE_CALL;
    if (mask & (type | (is_message(operation) ? MESSAGE : COLLECTIVE) | BELOW_TASKS))
        operation->call = start_about(operation, type, group_call, NULL);
    stop(operation->call);
}

static void end_group(void)
{
    stop(group_call);
    group_call = NULL;
}

static void begin_kernel(const char *name, uint32_t correlation, uint64_t node)
{
    EXPECT(running_count < MOST_KERNELS);
    running[running_count++] =
        (CUpti_ActivityKernel9){.kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
                                .start = mock_now(),
                                .contextId = 1,
                                .streamId = STREAM,
                                .correlationId = correlation,
                                .graphNodeId = node,
                                .graphId = (uint32_t)(node >> 32),
                                .name = name};
}

static void launch_kernel(const char *name)
{
    CUstream stream = mock_stream(1, STREAM);
    CUlaunchConfig shape = {1, 1, 1, 256, 1, 1, 0, stream, NULL, 0};
    cuLaunchKernelEx_params parameters = {&shape, (CUfunction)name, NULL, NULL};
    struct mock_call launch = mock_enter(MOCK_ID(DRIVER, cuLaunchKernelEx), &parameters, name);
    if (mock_is_capturing(stream))
        mock_kernel(name, stream);
    else
        begin_kernel(name, launch.data.correlationId, 0);
    mock_exit(launch, 0);
}

static void launch(void)
{
    void *context = comms[next()].context;
    void *handle = version >= 5 && mask & LAUNCH ? start_plain(context, LAUNCH, group_call) : NULL;
    launch_kernel(kernel_names[0]);
    stop(handle);
}

static void *tell_of_plan(void *unused)
{
    void *context = comms[next()].context;
    bool wanted = mask & (PLAN | COLLECTIVE | MESSAGE | BELOW_TASKS);
    void *plan = wanted ? start_plain(context, PLAN, NULL) : NULL;
    for (long id = next(); id >= 0; id = next()) {
        struct operation *operation = &operations[id];
        int type = is_message(operation) ? MESSAGE : COLLECTIVE;
        operation->task = NULL;
        if (mask & (type | BELOW_TASKS) && (plan || version >= 5))
            operation->task =
                start_about(operation, type, version < 5 ? plan : operation->call, plan);
        comms[operation->comm].numbers[operation->function] += !operation->captured;
        stop(operation->task);
    }
    stop(plan);
    return unused;
}

static void plan(void)
{
    tell_of_plan(NULL);
}

static void deferred_plan(void)
{
    pthread_t thread;
    EXPECT(pthread_create(&thread, NULL, tell_of_plan, NULL) == 0);
    pthread_join(thread, NULL);
}

/* For another process, the context is an address of that process. */
static void proxy(void)
{
    const struct operation *operation = &operations[next()];
    bool foreign = next();
    if (!(mask & BELOW_TASKS))
        return;
    uint8_t event[EVENT_SIZE] = {0};
    put(event, AT_PROXY_PEER, 5, 4);
    void *context = foreign ? (void *)0x7e0000001000 : comms[operation->comm].context;
    void *handle = start(context, PROXY_OPERATION, operation->task, event);
    if (mask & PROXY_STEP && !foreign) {
        void *step = start_plain(context, PROXY_STEP, handle);
        plugin->change_state(step, 9, (long[2]){0});
        if (version >= 4)
            plugin->change_state(step, 20, (long[1]){0});
        stop(step);
    }
    stop(handle);
}

static void kernel(void)
{
    long which = next();
    EXPECT(which >= 0 && which < 3);
    launch_kernel(kernel_names[which]);
}

static void capture(void)
{
    mock_begin_capture(mock_stream(1, STREAM));
}

static void end_capture(void)
{
    graphs[next()] = mock_end_capture();
}

static void replay(void)
{
    const struct mock_graph *graph = &graphs[next()];
    struct mock_call launch = ENTER(RUNTIME, cudaGraphLaunch_v10000, NULL, mock_stream(1, STREAM));
    for (uint32_t i = 0; i < graph->count; i++)
        begin_kernel(graph->nodes[i].name, launch.data.correlationId, graph->nodes[i].id);
    mock_exit(launch, 0);
}

static void update_graph(void)
{
    RUNTIME(cudaGraphExecUpdate_v10020, .hGraph = NULL);
}

static void lose_kernel(void)
{
    running_count--;
}

/* No kernel ends before every rank has begun its own. */
static void finish(void)
{
    MPI_Barrier(MPI_COMM_WORLD);
    for (int i = 0; i < running_count; i++) {
        running[i].end = mock_now();
        mock_activity(&running[i], sizeof running[i]);
    }
    running_count = 0;
}

static void set_variable(void)
{
    const char *name = strtok(NULL, " ");
    EXPECT(setenv(name, strtok(NULL, "\n"), 1) == 0);
}

static void speak(void)
{
    version = (int)next();
}

static void pcontrol(void)
{
    MPI_Pcontrol((int)next());
}

static void init_mpi(void)
{
    MPI_Init(NULL, NULL);
}

static void finalize_mpi(void)
{
    finish();
    MPI_Finalize();
}

#define COMMAND(name) {#name, name},
static const struct {
    const char *name;
    void (*run)(void);
} commands[] = {
    /* clang-format off */
    COMMAND(make_comm) COMMAND(destroy_comm) COMMAND(call) COMMAND(end_group) COMMAND(launch)
    COMMAND(plan) COMMAND(deferred_plan) COMMAND(proxy) COMMAND(kernel) COMMAND(capture)
    COMMAND(end_capture) COMMAND(replay) COMMAND(lose_kernel) COMMAND(finish) COMMAND(init_mpi)
    COMMAND(finalize_mpi) COMMAND(update_graph) COMMAND(set_variable) COMMAND(speak)
    COMMAND(pcontrol) {NULL, NULL}
    /* clang-format on */
};

int main(void)
{
    const char *rank = getenv("OMPI_COMM_WORLD_RANK");
    rank = rank ? rank : getenv("PMI_RANK");
    char line[512];
    snprintf(line, sizeof line, "script.%s", rank ? rank : "0");
    FILE *script = fopen(line, "r");
    EXPECT(script);
    while (fgets(line, sizeof line, script)) {
        const char *name = strtok(line, " \n");
        size_t i = 0;
        while (commands[i].name && strcmp(commands[i].name, name) != 0)
            i++;
        EXPECT(commands[i].run);
        commands[i].run();
    }
    return fclose(script);
}
