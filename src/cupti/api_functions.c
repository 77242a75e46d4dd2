#include "cupti/api_functions.h"

#include "core/array.h"
#include "core/journal.h"
#include "core/notes.h"
#include "cuda_errors.h"

#include <fnmatch.h>
#include <stdio.h>

struct api_function *api_functions[2][API_MAX_IDS];

/* The patterns of RANKTRACE_CUDA_EXCLUDE, each followed by a NUL. */
struct exclusions {
    char patterns[PATH_MAX];
    bool used[PATH_MAX];
    size_t size;
};

static void split_patterns(const char *list, struct exclusions *exclusions)
{
    exclusions->size = strlen(list);
    for (size_t i = 0; i < exclusions->size; i++)
        if (list[i] != ',' && list[i] != ' ')
            exclusions->patterns[i] = list[i];
}

static bool is_excluded(const char *name, struct exclusions *exclusions)
{
    bool excluded = false;
    for (size_t at = 0; at < exclusions->size; at += strlen(exclusions->patterns + at) + 1)
        if (fnmatch(exclusions->patterns + at, name, FNM_CASEFOLD) == 0)
            excluded = exclusions->used[at] = true;
    return excluded;
}

static void report_unused(const struct exclusions *exclusions)
{
    for (size_t at = 0; at < exclusions->size; at += strlen(exclusions->patterns + at) + 1)
        if (exclusions->patterns[at] && !exclusions->used[at])
            note("RANKTRACE_CUDA_EXCLUDE leaves nothing out for \"%s\": CUDA has no such function",
                 exclusions->patterns + at);
}

static void find_repeatable(struct api_function *function)
{
    const struct api_layout *layout = &function->layout;
    function->repeatable = function->signature.role == API_LAUNCH && !function->excluded &&
                           API_PLACE(layout, function) == 0 && API_PLACE(layout, block_z) == 28;
    function->stream_at = (uint16_t)API_PLACE(layout, stream);
    function->shared_at = (uint16_t)API_PLACE(layout, shared);
}

/* False if the function is not wanted. "__cudaLaunchKernel_ptsz_v13000" is cudaLaunchKernel. */
static bool describe(const char *callback, bool all, struct exclusions *exclusions,
                     struct api_function *function)
{
    const char *name = callback + strspn(callback, "_");
    snprintf(function->name, API_NAME_SIZE, "%.*s", (int)strcspn(name, "_"), name);
    if (strncmp(name, "cu", 2) != 0)
        return false;
    const struct api_signature *signature = api_signature(callback);
    bool asynchronous = signature && signature->role >= API_LAUNCH && strstr(name, "Async");
    if (signature && api_layout_parse(signature->parameters, asynchronous, &function->layout))
        function->signature = *signature;
    else
        function->unknown = api_seems_to_work(callback);
    function->per_thread = strstr(name, "_ptsz") || strstr(name, "_ptds");
    function->has_result = !function->runtime || !(strstr(name, "cudaGetError") == name ||
                                                   strstr(name, "cudaCreateChannelDesc") == name);
    function->excluded = is_excluded(function->name, exclusions);
    function->special =
        function->signature.role == API_RESET || function->signature.role == API_PROFILER;
    find_repeatable(function);
    return all || signature || function->unknown;
}

static void describe_domain(CUpti_CallbackDomain domain, bool all, struct exclusions *exclusions)
{
    bool runtime = domain == CUPTI_CB_DOMAIN_RUNTIME_API;
    for (uint32_t id = 1; id < API_MAX_IDS; id++) {
        const char *name = NULL;
        struct api_function function = {.runtime = runtime};
        if (cupti.GetCallbackName(domain, id, &name) != CUPTI_SUCCESS || !name ||
            !describe(name, all, exclusions, &function) ||
            !(api_functions[runtime][id] = malloc(sizeof function)))
            continue;
        struct api_function *kept = api_functions[runtime][id];
        *kept = function;
        kept->callee =
            (struct callee){TABLE_cuda_calls, kept->name, runtime ? "cudaSuccess" : "CUDA_SUCCESS"};
        if (!function.excluded && !call_sites_have_stacks())
            kept->site = call_site_by_stack(&kept->callee, runtime);
    }
}

static void describe_all(const struct options *options)
{
    bool all = options->cuda_calls == CUDA_CALLS_ALL;
    struct exclusions exclusions = {0};
    split_patterns(options->cuda_exclude, &exclusions);
    describe_domain(CUPTI_CB_DOMAIN_RUNTIME_API, all, &exclusions);
    describe_domain(CUPTI_CB_DOMAIN_DRIVER_API, all, &exclusions);
    report_unused(&exclusions);
}

void api_functions_enable(CUpti_SubscriberHandle subscriber, const struct options *options)
{
    static const CUpti_CallbackDomain domains[] = {CUPTI_CB_DOMAIN_DRIVER_API,
                                                   CUPTI_CB_DOMAIN_RUNTIME_API};
    static bool described;
    if (!described)
        describe_all(options);
    described = true;
    for (size_t i = 0; i < COUNT_OF(domains); i++)
        for (uint32_t id = 1; id < API_MAX_IDS; id++)
            if (api_function(domains[i], id))
                cupti.EnableCallback(1, subscriber, domains[i], id);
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
