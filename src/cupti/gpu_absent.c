/* gpu.h for a build without a CUDA toolkit, which still records annotations. */
#include "cupti/gpu.h"

#include "core/notes.h"
#include "cupti/nvtx.h"
#include "cupti/streams.h"

bool gpu_start(const struct options *options, bool inside_cuda)
{
    (void)inside_cuda;
    nvtx_start(options);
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
    return nvtx_attach(get_export_table);
}

int gpu_attach_nvtx_extension(const void *module)
{
    return nvtx_attach_extension(module);
}

void stream_name(void *stream, const char *name)
{
    (void)stream, (void)name;
}

bool gpu_holds(const void *address)
{
    (void)address;
    return false;
}

void gpu_collect(void)
{
}

void gpu_tend(void)
{
}

void gpu_detach_soon(void)
{
}

bool gpu_is_detached(void)
{
    return true;
}

void gpu_stop(void)
{
    nvtx_stop();
}

void gpu_disown(void)
{
    nvtx_stop();
}
