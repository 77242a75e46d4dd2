/* Which CUDA functions are recorded: those that do work or wait for it. A callback costs time, and
 * frameworks make about ten trivial calls for each that matters. They are chosen by name from the
 * CUPTI that is loaded, since callback ids differ between versions. */
#ifndef RANKTRACE_CUPTI_API_FUNCTIONS_H
#define RANKTRACE_CUPTI_API_FUNCTIONS_H

#include "cupti/vendor.h"

enum api_role {
    API_IGNORED,
    API_OTHER,
    API_LAUNCH, /* of one kernel */
    API_GRAPH_LAUNCH,
    API_RESET,
    /* From here on, IPC. */
    API_GET_MEMORY,
    API_OPEN_MEMORY,
    API_CLOSE_MEMORY,
    API_GET_EVENT,
    API_OPEN_EVENT
};

enum { API_NAME_SIZE = 48 };

struct api_function {
    enum api_role role;
    bool runtime;
    uint32_t site;
    char name[API_NAME_SIZE];
};

/* "__cudaLaunchKernel_ptsz_v13000" becomes "cudaLaunchKernel". Pure. */
enum api_role api_classify(const char *callback_name, char name[static API_NAME_SIZE]);

/* Once, before any callback. */
void api_functions_enable(CUpti_SubscriberHandle subscriber);

/* NULL unless it is recorded. Any thread. */
const struct api_function *api_function(CUpti_CallbackDomain domain, CUpti_CallbackId id);

/* The name of a result other than success, as a text of the journal. */
uint32_t api_result_text(const struct api_function *function, int result);

#endif
