#include "cupti/gpu.h"

#include "core/failure.h"
#include "core/notes.h"
#include "cupti/api_calls.h"
#include "cupti/attachment.h"
#include "cupti/callbacks.h"
#include "cupti/counters.h"
#include "cupti/devices.h"
#include "cupti/nccl.h"
#include "cupti/nvtx.h"
#include "cupti/replay_guard.h"
#include "cupti/streams.h"

bool gpu_start(const struct options *options, bool inside_cuda)
{
    nvtx_start(options);
    nccl_start(options);
    if (!options->gpu)
        return false;
    if (vendor_load(options->cupti) && attachment_start(options, inside_cuda))
        return true;
    note("no GPU work is recorded: %s", failure());
    failure_clear();
    return false;
}

bool gpu_was_used(void)
{
    return callbacks_saw_context();
}

int gpu_attach_nvtx(const void *(*get_export_table)(uint32_t id))
{
    return nvtx_attach(get_export_table);
}

int gpu_attach_nvtx_extension(const void *module)
{
    return nvtx_attach_extension(module);
}

bool gpu_holds(const void *address)
{
    if (!callbacks_saw_context() || !address)
        return false;
    api_calls_begin_own();
    bool held = device_memory_at(address);
    api_calls_end_own();
    if (held && counters_in_use)
        replay_guard_memory_is_shared();
    return held;
}

void gpu_collect(void)
{
    attachment_collect();
}

void gpu_tend(void)
{
    attachment_tend();
}

void gpu_detach_soon(void)
{
    attachment_release_soon();
}

bool gpu_is_detached(void)
{
    return attachment_is_released();
}

void gpu_stop(void)
{
    nvtx_stop();
    nccl_stop();
    streams_stop();
    attachment_stop();
}

void gpu_disown(void)
{
    nvtx_stop();
    nccl_stop();
    streams_stop();
    attachment_disown();
}
