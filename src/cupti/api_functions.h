/* Which CUDA functions are recorded. By default those that do work or wait for it: a callback costs
 * time, and frameworks make about ten trivial calls for each that matters. They are chosen by name
 * from the CUPTI that is loaded, since callback ids differ between versions. */
#ifndef RANKTRACE_CUPTI_API_FUNCTIONS_H
#define RANKTRACE_CUPTI_API_FUNCTIONS_H

#include "core/options.h"
#include "cupti/api_signatures.h"
#include "cupti/vendor.h"
#include "stack/call_site.h"

enum { API_NAME_SIZE = 96, API_MAX_IDS = 2048 };

struct api_function {
    struct api_signature signature;
    struct api_layout layout;
    struct callee callee;
    uint32_t site; /* 0 if it is excluded, or each call has its own stack */
    bool runtime;
    bool per_thread; /* its default stream is the thread's own */
    bool excluded;   /* it gets no row, and neither do the calls that it makes */
    bool has_result;
    bool special; /* there is more to do at it than to record it */
    bool unknown; /* it does work, but its parameters cannot be read */
    /* It launches one kernel, and its parameters begin with the function and the shape. */
    bool repeatable;
    uint16_t stream_at, shared_at; /* then where those two are */
    char name[API_NAME_SIZE];
};

/* For each subscription, before any callback of it. */
void api_functions_enable(CUpti_SubscriberHandle subscriber, const struct options *options);

extern struct api_function *api_functions[2][API_MAX_IDS];

/* NULL unless it is recorded. Any thread. */
static inline const struct api_function *api_function(CUpti_CallbackDomain domain,
                                                      CUpti_CallbackId id)
{
    bool runtime = domain == CUPTI_CB_DOMAIN_RUNTIME_API;
    return (runtime || domain == CUPTI_CB_DOMAIN_DRIVER_API) && id < API_MAX_IDS
               ? api_functions[runtime][id]
               : NULL;
}

/* The name of a result other than success, as a text of the journal. */
uint32_t api_result_text(const struct api_function *function, int result);

#endif
