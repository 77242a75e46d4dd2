/* Records what a CUDA call was asked to do, right after its end. On the calling thread. */
#ifndef RANKTRACE_CUPTI_API_EFFECTS_H
#define RANKTRACE_CUPTI_API_EFFECTS_H

#include "cupti/api_functions.h"

struct api_outcome {
    bool succeeded;
    bool made_node;
    bool recorded, watched; /* the call is wanted; its work is */
};

/* Gives the number of kernels that the call launched to run, outside graphs. */
int64_t api_effects_record(const struct api_function *function, const CUpti_CallbackData *data,
                           struct api_outcome outcome);

#endif
