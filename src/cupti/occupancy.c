#include "cupti/occupancy.h"

#include "core/array.h"
#include "core/hash.h"
#include "cupti/devices.h"
#include "cupti/vendor.h"

#include <cuda_occupancy.h>
#include <stdatomic.h>
#include <string.h>

enum { MAX_DEVICES = 64 };

static struct {
    atomic_bool known;
    cudaOccDeviceProp limits;
} devices[MAX_DEVICES];

void occupancy_learn_device(int ordinal, int device)
{
    if (ordinal >= MAX_DEVICES || devices[ordinal].known)
        return;
#define LIMIT(name) device_attribute(device, CU_DEVICE_ATTRIBUTE_##name)
    devices[ordinal].limits = (cudaOccDeviceProp){
        .computeMajor = LIMIT(COMPUTE_CAPABILITY_MAJOR),
        .computeMinor = LIMIT(COMPUTE_CAPABILITY_MINOR),
        .maxThreadsPerBlock = LIMIT(MAX_THREADS_PER_BLOCK),
        .maxThreadsPerMultiprocessor = LIMIT(MAX_THREADS_PER_MULTIPROCESSOR),
        .regsPerBlock = LIMIT(MAX_REGISTERS_PER_BLOCK),
        .regsPerMultiprocessor = LIMIT(MAX_REGISTERS_PER_MULTIPROCESSOR),
        .warpSize = LIMIT(WARP_SIZE),
        .sharedMemPerBlock = (size_t)LIMIT(MAX_SHARED_MEMORY_PER_BLOCK),
        .sharedMemPerMultiprocessor = (size_t)LIMIT(MAX_SHARED_MEMORY_PER_MULTIPROCESSOR),
        .numSms = LIMIT(MULTIPROCESSOR_COUNT),
        .sharedMemPerBlockOptin = (size_t)LIMIT(MAX_SHARED_MEMORY_PER_BLOCK_OPTIN),
        .reservedSharedMemPerBlock = (size_t)LIMIT(RESERVED_SHARED_MEMORY_PER_BLOCK),
    };
#undef LIMIT
    devices[ordinal].known = true;
}

/* The kernel has run, so it was allowed the shared memory that it had. */
static int calculate(const struct kernel_demand *demand)
{
    cudaOccFuncAttributes kernel = {.maxThreadsPerBlock = INT_MAX,
                                    .numRegs = demand->registers,
                                    .sharedSizeBytes = (size_t)demand->static_shared,
                                    .shmemLimitConfig = FUNC_SHMEM_LIMIT_OPTIN,
                                    .maxDynamicSharedSizeBytes = (size_t)demand->dynamic_shared,
                                    .numBlockBarriers = 1};
    cudaOccDeviceState state = {.carveoutConfig = demand->carveout <= 100 ? demand->carveout : -1};
    cudaOccResult result;
    cudaOccError error = cudaOccMaxActiveBlocksPerMultiprocessor(
        &result, &devices[demand->device].limits, &kernel, &state, demand->threads,
        (size_t)demand->dynamic_shared);
    return error == CUDA_OCC_SUCCESS ? result.activeBlocksPerMultiprocessor : 0;
}

int occupancy_blocks(struct occupancy_cache *cache, const struct kernel_demand *demand)
{
    if ((uint32_t)demand->device >= MAX_DEVICES || !devices[demand->device].known)
        return 0;
    size_t slot = hash_bytes(demand, sizeof *demand) % COUNT_OF(cache->entries);
    if (memcmp(&cache->entries[slot].demand, demand, sizeof *demand) != 0) {
        cache->entries[slot].demand = *demand;
        cache->entries[slot].blocks = calculate(demand);
    }
    return cache->entries[slot].blocks;
}
