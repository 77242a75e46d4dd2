#include "cupti/ipc.h"

#include "core/dictionary.h"
#include "core/journal.h"

#include <pthread.h>

/* The runtime's parameters are laid out as the driver's, and those of events as those of memory. */
#define SAME_PLACE(a, a_field, b, b_field)                                                         \
    static_assert(offsetof(a, a_field) == offsetof(b, b_field), #a)
SAME_PLACE(cudaIpcGetMemHandle_v4010_params, devPtr, cuIpcGetMemHandle_params, dptr);
SAME_PLACE(cudaIpcGetEventHandle_v4010_params, handle, cuIpcGetMemHandle_params, pHandle);
SAME_PLACE(cudaIpcOpenMemHandle_v4010_params, handle, cuIpcOpenMemHandle_v2_params, handle);
SAME_PLACE(cudaIpcOpenEventHandle_v4010_params, handle, cuIpcOpenMemHandle_v2_params, handle);
SAME_PLACE(cuIpcOpenEventHandle_params, handle, cuIpcOpenMemHandle_v2_params, handle);

struct import {
    int64_t handle, bytes;
};

/* A close names only the address, so the imports are remembered by it. */
static struct {
    pthread_mutex_t lock;
    struct dictionary addresses;
    struct ARRAY_OF(struct import) imports;
} ipc = {.lock = PTHREAD_MUTEX_INITIALIZER};

/* Every rank that holds the handle's bytes gets the same number without asking another. */
static int64_t number_of(const void *handle)
{
    return (int64_t)(hash_bytes(handle, CU_IPC_HANDLE_SIZE) >> 1);
}

static int64_t size_at(CUdeviceptr address)
{
    CUdeviceptr base;
    size_t size;
    return driver.MemGetAddressRange_v2(&base, &size, address) == CUDA_SUCCESS ? (int64_t)size : -1;
}

/* Remembers `opened` for the address, or looks the address up. */
static struct import import_at(CUdeviceptr address, const struct import *opened)
{
    struct import import = opened ? *opened : (struct import){-1, -1};
    pthread_mutex_lock(&ipc.lock);
    int32_t id = opened ? dictionary_add(&ipc.addresses, &address, sizeof address)
                        : dictionary_find(&ipc.addresses, &address, sizeof address);
    if (id >= 0 && ARRAY_REACH(&ipc.imports, id)) {
        if (opened)
            ipc.imports.at[id] = import;
        import = ipc.imports.at[id];
    }
    pthread_mutex_unlock(&ipc.lock);
    return import;
}

void ipc_record(enum api_role role, const void *parameters)
{
    const cuIpcGetMemHandle_params *get = parameters;
    const cuIpcOpenMemHandle_v2_params *open = parameters;
    const cuIpcCloseMemHandle_params *close = parameters;
    bool memory = role != API_GET_EVENT && role != API_OPEN_EVENT;
    const char *action;
    struct import shared;
    if (role == API_GET_MEMORY || role == API_GET_EVENT) {
        action = "get";
        shared = (struct import){number_of(get->pHandle), memory ? size_at(get->dptr) : 0};
    } else if (role == API_CLOSE_MEMORY) {
        action = "close";
        shared = import_at(close->dptr, NULL);
    } else {
        action = "open";
        shared = (struct import){number_of(&open->handle), memory ? size_at(*open->pdptr) : 0};
        if (memory)
            import_at(*open->pdptr, &shared);
    }
    struct ipc_record record = {shared.handle, shared.bytes,
                                journal_text(memory ? "memory" : "event"), journal_text(action)};
    if (!put_ipc(&this_lane, record))
        lane_lose(&this_lane, TABLE_cuda_ipc);
}
