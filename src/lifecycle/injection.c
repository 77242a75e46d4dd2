/* The ways in that CUDA and NVTX take, when their variables name this library. */
#include "cupti/gpu.h"
#include "pmpi/wrapper.h"

EXPORTED int InitializeInjectionNvtx2(const void *(*get_export_table)(uint32_t id))
{
    return gpu_attach_nvtx(get_export_table);
}
