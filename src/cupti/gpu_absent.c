/* gpu.h for a build without a CUDA toolkit. */
#include "cupti/gpu.h"

#include "core/notes.h"

void gpu_start(const struct options *options)
{
    if (options->gpu)
        note("no GPU work is recorded: this ranktrace was built without a CUDA toolkit");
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
