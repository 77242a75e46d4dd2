#include "cupti/nccl_chain.h"

#include "core/failure.h"
#include "core/notes.h"
#include "core/options.h"
#include "cupti/nccl_tasks.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#define NOT_CHAINED "the NCCL profiler plugin %s gets no events"

static struct {
    pthread_mutex_t lock;
    bool sought;
    struct options options;
    _Atomic(const struct nccl_plugin *) plugin;
    int version;
    int mask;
} chain = {.lock = PTHREAD_MUTEX_INITIALIZER};

/* As NCCL does: the name as it is, else as the end of a name of the family. The library stays
 * loaded. The failure is that of a file that exists, if one does. */
static void *open_library(const char *family, const char *name, int flags)
{
    if (strcasecmp(name, "STATIC_PLUGIN") == 0)
        return dlopen(NULL, flags);
    void *library = *name ? dlopen(name, flags) : NULL;
    if (library)
        return library;
    const char *error = *name ? dlerror() : NULL;
    if (error && (strchr(name, '/') || strncmp(error, name, strlen(name)) != 0))
        failure_set("%s", error);
    char file[PATH_MAX + 32];
    snprintf(file, sizeof file, "%s%s%s.so", family, *name ? "-" : "", name);
    library = strchr(name, '/') ? NULL : dlopen(file, flags);
    error = library ? NULL : dlerror();
    if (error)
        failure_set("%s", error);
    return library;
}

/* False if the library has nothing for this NCCL, and is not ranktrace itself either. */
static bool choose_interface(void *library, int newest)
{
    bool own = false;
    for (int version = newest; version > 0; version--) {
        char symbol[32];
        snprintf(symbol, sizeof symbol, "ncclProfiler_v%d", version);
        const struct nccl_plugin *plugin = dlsym(library, symbol);
        if (plugin && plugin->name && strcmp(plugin->name, NCCL_OWN_NAME) == 0) {
            own = true;
        } else if (plugin) {
            chain.version = version;
            chain.plugin = plugin;
            return true;
        }
    }
    return own;
}

/* NCCL may start before the recording has read the options. */
static const char *wanted_name(void)
{
    const struct option_definition *option = option_named("NCCL_PLUGIN", strlen("NCCL_PLUGIN"));
    const char *value = getenv(option->variable);
    if (value)
        option_parse(option, value, &chain.options);
    failure_clear();
    return chain.options.nccl_plugin;
}

static void seek(int version)
{
    const char *name = wanted_name();
    if (strcasecmp(name, "none") == 0)
        return;
    void *library = open_library("libnccl-profiler", name, RTLD_NOW | RTLD_LOCAL);
    if (*name && !library)
        note(NOT_CHAINED ": %s", name, failure() ? failure() : "it cannot be loaded");
    else if (library && !choose_interface(library, version))
        note(NOT_CHAINED ": it has no ncclProfiler_v%d or earlier, which is what this NCCL and "
                         "ranktrace both speak",
             *name ? name : "libnccl-profiler.so", version);

    /* Failing all else, NCCL looks in the network plugin that it has loaded. */
    const char *network = getenv("NCCL_NET_PLUGIN");
    if (!library && version >= NCCL_FIRST_WITH_CALLS &&
        (library = open_library("libnccl-net", network ? network : "", RTLD_NOW | RTLD_NOLOAD)))
        choose_interface(library, version);
    failure_clear();
}

void nccl_chain_init(struct nccl_comm *comm, const char *name, void *logger)
{
    pthread_mutex_lock(&chain.lock);
    if (!chain.sought)
        seek(comm->version);
    chain.sought = true;
    pthread_mutex_unlock(&chain.lock);

    const struct nccl_plugin *plugin = chain.plugin;
    if (!plugin)
        return;
    const char *title = plugin->name ? plugin->name : "";
    if (chain.version > comm->version) {
        note(NOT_CHAINED " from a second, older NCCL in the process", title);
        return;
    }
    void **context = &comm->chained_context;
    int result = chain.version < 4    ? plugin->init_1(context, &chain.mask)
                 : chain.version == 4 ? plugin->init_4(context, &chain.mask, name, comm->hash,
                                                       comm->nodes, comm->size, comm->rank, logger)
                                      : plugin->init_5(context, comm->hash, &chain.mask, name,
                                                       comm->nodes, comm->size, comm->rank, logger);
    comm->chained = result == 0;
    if (result)
        note(NOT_CHAINED " of a communicator: its init gave error %d", title, result);
}

void nccl_chain_finalize(struct nccl_comm *comm)
{
    if (comm->chained)
        chain.plugin->finalize(comm->chained_context);
}

static int known_types(int version)
{
    return version < 3    ? NCCL_KERNEL_CHANNEL - 1
           : version < 5  ? NCCL_GROUP_CALL - 1
           : version == 5 ? 2 * NCCL_LAUNCH - 1
                          : -1;
}

int nccl_chain_mask(void)
{
    return chain.plugin
               ? __atomic_load_n(&chain.mask, __ATOMIC_RELAXED) & known_types(chain.version)
               : 0;
}

/* An event is also sent to a plugin that asks for any of its descendants. */
static int bits_that_ask_for(uint64_t type)
{
    enum {
        BELOW_TASKS = NCCL_PROXY_OPERATION | NCCL_PROXY_STEP | NCCL_KERNEL_CHANNEL | NCCL_NETWORK
    };
    switch (type) {
    case NCCL_GROUP_CALL:
        return ~NCCL_PROXY_CONTROL;
    case NCCL_COLLECTIVE_CALL:
        return NCCL_COLLECTIVE_CALL | NCCL_COLLECTIVE_TASK | NCCL_COPY_ENGINE | BELOW_TASKS;
    case NCCL_MESSAGE_CALL:
        return NCCL_MESSAGE_CALL | NCCL_MESSAGE_TASK | BELOW_TASKS;
    case NCCL_LAUNCH:
        return NCCL_LAUNCH;
    case NCCL_PLAN:
        return NCCL_PLAN | NCCL_COLLECTIVE_TASK | NCCL_MESSAGE_TASK | BELOW_TASKS;
    case NCCL_COLLECTIVE_TASK:
    case NCCL_MESSAGE_TASK:
        return (int)type | BELOW_TASKS;
    default:
        return 0; /* NCCL sends the others for the plugin's sake alone */
    }
}

/* For a plugin of a version before NCCL_FIRST_WITH_CALLS. */
static void translate(int version, const struct nccl_comm *comm, const struct nccl_event *event,
                      struct nccl_event *older)
{
    memset(older, 0, sizeof *older);
    older->narrow_type = (uint8_t)nccl_event_type(version, event);
    older->parent = event->parent;
    older->rank = event->rank;
    if (older->narrow_type & (NCCL_COLLECTIVE_TASK | NCCL_MESSAGE_TASK)) {
        struct nccl_task task = nccl_task_read(version, event);
        if (comm && version >= 4) {
            task.comm_name = comm->name;
            task.hash = comm->hash;
        }
        nccl_task_write(chain.version, &task, older);
    } else {
        memcpy(older->of_proxy, event->of_proxy, sizeof older->of_proxy);
    }
}

void *nccl_chain_start(int version, void *context, struct nccl_event *event)
{
    const struct nccl_plugin *plugin = chain.plugin;
    if (!plugin || chain.version > version)
        return NULL;
    const struct nccl_comm *comm = nccl_comm_of(context);
    uint64_t type = nccl_event_type(version, event);
    int asking = bits_that_ask_for(type);
    if ((comm && !comm->chained) || !(type & (uint64_t)known_types(chain.version)) ||
        (asking && !(asking & nccl_chain_mask())))
        return NULL;
    /* These versions skip the tasks of a plan that the plugin gave no handle for. */
    if (version < NCCL_FIRST_WITH_CALLS && type & (NCCL_COLLECTIVE_TASK | NCCL_MESSAGE_TASK) &&
        !event->parent)
        return NULL;

    struct nccl_event older;
    if (chain.version < version && chain.version < NCCL_FIRST_WITH_CALLS) {
        translate(version, comm, event, &older);
        event = &older;
    }
    void *handle = NULL;
    plugin->start(comm ? comm->chained_context : context, &handle, event);
    return handle;
}

void nccl_chain_stop(void *handle)
{
    const struct nccl_plugin *plugin = chain.plugin;
    if (plugin && handle)
        plugin->stop(handle);
}

void nccl_chain_change_state(int version, void *handle, int state, void *arguments)
{
    const struct nccl_plugin *plugin = chain.plugin;
    if (!plugin || !handle)
        return;
    _Alignas(size_t) int older[4] = {0};
    if (chain.version < 4 && version >= 4) {
        if (state < NCCL_FIRST_STEP_STATE || state > NCCL_LAST_CONTROL_STATE)
            return;
        if (state >= NCCL_FIRST_CONTROL_STATE && arguments)
            memcpy(older, arguments, sizeof *older);
        arguments = older;
    }
    plugin->change_state(handle, state, arguments);
}
