/* The parameters of CUDA calls that are structures or lists. A structure that the call was given is
 * read unless it is NULL; a list, or what the call writes, only after success. Pure. */
#ifndef RANKTRACE_CUPTI_API_STRUCTURES_H
#define RANKTRACE_CUPTI_API_STRUCTURES_H

#include "cupti/api_arguments.h"

api_expander expand_launch_config, expand_runtime_launch_list, expand_driver_launch_list;

api_expander expand_runtime_copy, expand_runtime_peer_copy, expand_driver_copy_2d,
    expand_driver_copy_3d, expand_batch, expand_batch_3d;

api_expander expand_pitched_pointer, expand_memory_properties;

/* These leave the elements of all levels in `width`; `element_bytes` is -1 for a packed format. */
api_expander expand_runtime_array, expand_driver_array_2d, expand_driver_array_3d;

#endif
