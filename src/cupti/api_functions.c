#include "cupti/api_functions.h"

#include "core/array.h"
#include "core/journal.h"
#include "cuda_errors.h"

#include <fnmatch.h>
#include <stdio.h>

enum { MAX_IDS = 2048 };

static struct api_function *functions[2][MAX_IDS];

/* Names without their cu or cuda. The first pattern that matches counts. */
static const struct {
    const char *pattern;
    enum api_role role;
} roles[] = {
    {"LaunchHostFunc", API_OTHER},
    {"Launch*", API_LAUNCH},
    {"GraphLaunch", API_GRAPH_LAUNCH},
    {"IpcGetMemHandle", API_GET_MEMORY},
    {"IpcOpenMemHandle", API_OPEN_MEMORY},
    {"IpcCloseMemHandle", API_CLOSE_MEMORY},
    {"IpcGetEventHandle", API_GET_EVENT},
    {"IpcOpenEventHandle", API_OPEN_EVENT},
    /* copies and fills */
    {"Memcpy*", API_OTHER},
    {"Memset*", API_OTHER},
    {"MemPrefetch*", API_OTHER},
    /* allocations */
    {"Malloc*", API_OTHER},
    {"Free*", API_OTHER},
    {"MemAlloc*", API_OTHER},
    {"MemFree*", API_OTHER},
    {"*HostAlloc", API_OTHER},
    {"*HostRegister", API_OTHER},
    {"*HostUnregister", API_OTHER},
    {"*ArrayCreate", API_OTHER},
    {"Array3DCreate", API_OTHER},
    {"*ArrayDestroy", API_OTHER},
    {"MemCreate", API_OTHER},
    {"MemRelease", API_OTHER},
    {"MemMap", API_OTHER},
    {"MemUnmap", API_OTHER},
    /* waits */
    {"*Synchronize", API_OTHER},
    {"StreamWait*", API_OTHER},
    {"EventRecord*", API_OTHER},
    {"DeviceReset", API_RESET},
    {"DevicePrimaryCtxReset", API_RESET},
};

enum api_role api_classify(const char *callback_name, char name[static API_NAME_SIZE])
{
    callback_name += strspn(callback_name, "_");
    snprintf(name, API_NAME_SIZE, "%.*s", (int)strcspn(callback_name, "_"), callback_name);
    if (strncmp(name, "cu", 2) != 0)
        return API_IGNORED;
    const char *bare = name + (strncmp(name, "cuda", 4) == 0 ? 4 : 2);
    for (size_t i = 0; i < COUNT_OF(roles); i++)
        if (fnmatch(roles[i].pattern, bare, 0) == 0)
            return roles[i].role;
    return API_IGNORED;
}

static void enable_domain(CUpti_SubscriberHandle subscriber, CUpti_CallbackDomain domain)
{
    bool runtime = domain == CUPTI_CB_DOMAIN_RUNTIME_API;
    for (uint32_t id = 1; id < MAX_IDS; id++) {
        const char *name = NULL;
        struct api_function function = {.runtime = runtime};
        if (cupti.GetCallbackName(domain, id, &name) != CUPTI_SUCCESS || !name ||
            (function.role = api_classify(name, function.name)) == API_IGNORED ||
            !(functions[runtime][id] = malloc(sizeof function)))
            continue;
        function.site = journal_site(TABLE_cuda_calls, function.name,
                                     runtime ? "cudaSuccess" : "CUDA_SUCCESS", 0);
        *functions[runtime][id] = function;
        cupti.EnableCallback(1, subscriber, domain, id);
    }
}

void api_functions_enable(CUpti_SubscriberHandle subscriber)
{
    enable_domain(subscriber, CUPTI_CB_DOMAIN_RUNTIME_API);
    enable_domain(subscriber, CUPTI_CB_DOMAIN_DRIVER_API);
}

const struct api_function *api_function(CUpti_CallbackDomain domain, CUpti_CallbackId id)
{
    bool runtime = domain == CUPTI_CB_DOMAIN_RUNTIME_API;
    return (runtime || domain == CUPTI_CB_DOMAIN_DRIVER_API) && id < MAX_IDS
               ? functions[runtime][id]
               : NULL;
}

/* A statically linked runtime cannot be asked, so the names are those of the build's headers. */
uint32_t api_result_text(const struct api_function *function, int result)
{
    static const struct {
        bool runtime;
        int code;
        const char *name;
    } errors[] = {
#define E(runtime, name, code) {runtime, code, #name},
        CUDA_ERRORS(E)
#undef E
    };
    for (size_t i = 0; i < COUNT_OF(errors); i++)
        if (errors[i].code == result && errors[i].runtime == function->runtime)
            return journal_text(errors[i].name);
    char text[32];
    snprintf(text, sizeof text, "CUDA error %d", result);
    return journal_text(text);
}
