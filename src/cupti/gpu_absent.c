/* gpu.h for a build without a CUDA toolkit. */
#include "cupti/gpu.h"

#include "core/notes.h"

bool gpu_start(const struct options *options, bool inside_cuda)
{
    (void)inside_cuda;
    if (options->gpu)
        note("no GPU work is recorded: this ranktrace was built without a CUDA toolkit");
    return false;
}

bool gpu_was_used(void)
{
    return false;
}

int gpu_attach_nvtx(const void *(*get_export_table)(uint32_t id))
{
    (void)get_export_table;
    return 0;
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
