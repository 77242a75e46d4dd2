/* The program's own way to ask for a detach, which include/ranktrace.h looks up. Any thread. */
#include "core/switches.h"
#include "cupti/gpu.h"

#include <errno.h>

__attribute__((visibility("default"))) int ranktrace_detach(void)
{
    int saved_errno = errno;
    switches_set(CUPTI_PARTS, SWITCH_OFF, "ranktrace_detach");
    gpu_detach_soon();
    errno = saved_errno;
    return gpu_is_detached();
}
