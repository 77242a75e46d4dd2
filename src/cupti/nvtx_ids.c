/* The functions that include/ranktrace.h looks up. Any thread, at any time. */
#include "core/scheduler.h"
#include "cupti/nvtx_recorder.h"

__attribute__((visibility("default"))) void ranktrace_push_id(uint64_t id)
{
    scheduler_wake();
    nvtx_record_push(nvtx_levels_of_ids(),
                     &(struct nvtx_event){.kind = KIND_id_push, .id = (int64_t)id});
}

__attribute__((visibility("default"))) void ranktrace_pop_id(void)
{
    nvtx_record_pop(nvtx_levels_of_ids(), &(struct nvtx_event){.kind = KIND_id_pop});
}
