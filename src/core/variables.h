/* The variables through which `ranktrace run`, CUDA, NVTX and NCCL reach the library. */
#ifndef RANKTRACE_CORE_VARIABLES_H
#define RANKTRACE_CORE_VARIABLES_H

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#define CUDA_VARIABLE "CUDA_INJECTION64_PATH"
#define NVTX_VARIABLE "NVTX_INJECTION64_PATH"
#define NCCL_VARIABLE "NCCL_PROFILER_PLUGIN"

/* "PID:NANOSECONDS": the process that `ranktrace run` became, and when, since 1970. */
#define RUN_VARIABLE "RANKTRACE_RUN"

#define LIBRARY_STEM "libranktrace"

/* The variable's value if it names something other than a copy of this library, else NULL. */
static inline const char *variable_of_another_tool(const char *variable)
{
    const char *value = getenv(variable);
    return value && *value && !strstr(value, LIBRARY_STEM) ? value : NULL;
}

#endif
