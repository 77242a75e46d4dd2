/* A driver with one made-up GPU. Its UUID holds the launcher's pid, so the ranks of one job share
 * it and other jobs do not. */
#include <cuda.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

CUresult cuDriverGetVersion(int *driverVersion)
{
    *driverVersion = 13000;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int *count)
{
    *count = 1;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal)
{
    *device = ordinal;
    return ordinal ? CUDA_ERROR_INVALID_DEVICE : CUDA_SUCCESS;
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

/* Each attribute is its own number. */
CUresult cuDeviceGetAttribute(int *pi, CUdevice_attribute attrib, CUdevice dev)
{
    *pi = (int)attrib + dev;
    return CUDA_SUCCESS;
}

CUresult cuDeviceTotalMem_v2(size_t *bytes, CUdevice dev)
{
    *bytes = (size_t)5 << (32 + dev);
    return CUDA_SUCCESS;
}

/* The one allocation of the scenario on the tape. */
CUresult cuMemGetAddressRange_v2(CUdeviceptr *pbase, size_t *psize, CUdeviceptr dptr)
{
    *pbase = dptr;
    *psize = 4 << 20;
    return CUDA_SUCCESS;
}

/* Whatever lies at an odd address is on the GPU. */
CUresult cuPointerGetAttributes(unsigned int numAttributes, CUpointer_attribute *attributes,
                                void **data, CUdeviceptr ptr)
{
    if (numAttributes != 1 || *attributes != CU_POINTER_ATTRIBUTE_MEMORY_TYPE)
        return CUDA_ERROR_INVALID_VALUE;
    *(unsigned *)*data = ptr % 2 ? CU_MEMORYTYPE_DEVICE : 0;
    return CUDA_SUCCESS;
}
