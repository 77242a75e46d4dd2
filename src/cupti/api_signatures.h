/* What each CUDA function that is recorded by default does, and what its parameters mean.
 *
 * CUPTI hands over a call's parameters as a struct that has them in order. A signature is that list
 * in words (api_arguments.h), so it holds for every version of CUDA, whichever headers the build
 * had. Pure. */
#ifndef RANKTRACE_CUPTI_API_SIGNATURES_H
#define RANKTRACE_CUPTI_API_SIGNATURES_H

#include "cupti/api_arguments.h"

enum api_role {
    API_PLAIN,
    API_RESET,
    API_PROFILER, /* its kind is 1 to start, and 0 to stop */
    API_INSTANTIATE,
    API_BEGIN_CAPTURE,
    API_END_CAPTURE,
    /* From here on the arguments are recorded. */
    API_LAUNCH,
    API_COPY,
    API_MEMSET,
    API_WAIT,
    /* From here on, later rows depend on the call. */
    API_ALLOCATE,
    API_FREE,
    API_MAKE_STREAM,
    API_EVENT,
    API_IPC
};

struct api_signature {
    const char *names; /* between spaces */
    enum api_role role;
    int kind; /* the record's kind or action; for a memset, the size of its value */
    const char *parameters;
    api_expander *expand;
};

/* `name` is a callback's, such as "cudaMemcpy_ptds_v7000". NULL if there is none. */
const struct api_signature *api_signature(const char *name);

/* Whether a function without a signature still looks like one that does work. */
bool api_seems_to_work(const char *name);

#endif
