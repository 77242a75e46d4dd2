/* gpu.h for a build without a CUDA toolkit. */
#include "cupti/gpu.h"

#include "core/notes.h"

bool gpu_start(const struct options *options)
{
    if (options->gpu)
        note("no GPU work is recorded: this ranktrace was built without a CUDA toolkit");
    return false;
}

bool gpu_holds(const void *address)
{
    (void)address;
    return false;
}

void gpu_collect(void)
{
}

void gpu_stop(void)
{
}

void gpu_disown(void)
{
}
