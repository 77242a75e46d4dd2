/* A driver with two made-up GPUs, which CUDA_VISIBLE_DEVICES=1,0 swaps. Their UUIDs hold the
 * launcher's pid, so the ranks of one job share them and other jobs do not. */
#include "script.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* A query is a call like any other, so a subscriber that makes one sees it. */
#define ANNOUNCE(function) (mock_exit(mock_enter(MOCK_ID(DRIVER, function), NULL, NULL), 0))

CUresult cuDriverGetVersion(int *driverVersion)
{
    *driverVersion = 13000;
    return CUDA_SUCCESS;
}

CUresult cuInit(unsigned int Flags)
{
    if (mock_fault("crash"))
        abort();
    return Flags || mock_fault("no_device") ? CUDA_ERROR_NO_DEVICE : CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *pctx, CUdevice dev)
{
    *pctx = (CUcontext)(uintptr_t)(dev + 1);
    return mock_fault("held") ? CUDA_ERROR_DEVICE_UNAVAILABLE : CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext ctx)
{
    return ctx ? CUDA_SUCCESS : CUDA_ERROR_INVALID_CONTEXT;
}

CUresult cuDeviceGetCount(int *count)
{
    *count = 2;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal)
{
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    *device = visible && strcmp(visible, "1,0") == 0 ? 1 - ordinal : ordinal;
    return ordinal > 1 ? CUDA_ERROR_INVALID_DEVICE : CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char *name, int len, CUdevice dev)
{
    snprintf(name, (size_t)len, "Made-up GPU %d", dev);
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetUuid_v2(CUuuid *uuid, CUdevice dev)
{
    pid_t launcher = getppid();
    memset(uuid, 0xa0 + dev, sizeof *uuid);
    memcpy(uuid, &launcher, sizeof launcher);
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetPCIBusId(char *pciBusId, int len, CUdevice dev)
{
    snprintf(pciBusId, (size_t)len, "0000:%02x:00.0", dev);
    return CUDA_SUCCESS;
}

/* The limits are those of compute capability 9.0. Any other attribute is its own number. */
CUresult cuDeviceGetAttribute(int *pi, CUdevice_attribute attrib, CUdevice dev)
{
#define LIMIT(name) [CU_DEVICE_ATTRIBUTE_##name]
    static const int limits[CU_DEVICE_ATTRIBUTE_MAX] = {
        LIMIT(COMPUTE_CAPABILITY_MAJOR) = 9,
        LIMIT(WARP_SIZE) = 32,
        LIMIT(MAX_THREADS_PER_BLOCK) = 1024,
        LIMIT(MAX_THREADS_PER_MULTIPROCESSOR) = 2048,
        LIMIT(MAX_REGISTERS_PER_BLOCK) = 65536,
        LIMIT(MAX_REGISTERS_PER_MULTIPROCESSOR) = 65536,
        LIMIT(MAX_SHARED_MEMORY_PER_BLOCK) = 48 << 10,
        LIMIT(MAX_SHARED_MEMORY_PER_BLOCK_OPTIN) = 227 << 10,
        LIMIT(MAX_SHARED_MEMORY_PER_MULTIPROCESSOR) = 228 << 10,
        LIMIT(RESERVED_SHARED_MEMORY_PER_BLOCK) = 1 << 10};
#undef LIMIT
    ANNOUNCE(cuDeviceGetAttribute);
    bool is_limit = limits[attrib] || attrib == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR;
    *pi = is_limit ? limits[attrib] : (int)attrib + dev;
    return CUDA_SUCCESS;
}

CUresult cuDeviceTotalMem_v2(size_t *bytes, CUdevice dev)
{
    *bytes = (size_t)5 << (32 + dev);
    return CUDA_SUCCESS;
}

/* Whatever is shared has the size of the one allocation on the tape. */
CUresult cuMemGetAddressRange_v2(CUdeviceptr *pbase, size_t *psize, CUdeviceptr dptr)
{
    ANNOUNCE(cuMemGetAddressRange_v2);
    *pbase = dptr;
    *psize = MOCK_SHARED_BYTES;
    return CUDA_SUCCESS;
}

/* Whatever lies at an odd address is on the GPU. */
CUresult cuPointerGetAttributes(unsigned int numAttributes, CUpointer_attribute *attributes,
                                void **data, CUdeviceptr ptr)
{
    ANNOUNCE(cuPointerGetAttributes);
    if (numAttributes != 1 || *attributes != CU_POINTER_ATTRIBUTE_MEMORY_TYPE)
        return CUDA_ERROR_INVALID_VALUE;
    *(unsigned *)*data = ptr % 2 ? CU_MEMORYTYPE_DEVICE : 0;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetCurrent(CUcontext *pctx)
{
    *pctx = mock_current_context();
    return CUDA_SUCCESS;
}

CUresult cuStreamIsCapturing(CUstream hStream, CUstreamCaptureStatus *captureStatus)
{
    ANNOUNCE(cuStreamIsCapturing);
    *captureStatus = mock_is_capturing(hStream) ? CU_STREAM_CAPTURE_STATUS_ACTIVE
                                                : CU_STREAM_CAPTURE_STATUS_NONE;
    return CUDA_SUCCESS;
}
