/* A tape is what a real CUPTI gave ranktrace during one run: entries, each followed by `size` bytes
 * that are padded to a multiple of 8. tap.c writes one, and mock.h plays it back. */
#ifndef RANKTRACE_TESTS_TAPE_H
#define RANKTRACE_TESTS_TAPE_H

#include <cupti.h>
#include <cupti_pcsampling.h>
#include <stdio.h>
#include <string.h>

enum tape_kind {
    TAPE_CALLBACK, /* struct tape_callback */
    TAPE_ACTIVITY, /* one record as CUPTI wrote it; a kernel's is followed by a TAPE_NAME */
    TAPE_NAME,     /* a text */
    TAPE_DELIVERY, /* the end of a buffer */
    TAPE_REASON,   /* struct tape_reason */
    TAPE_SAMPLES,  /* CUpti_PCSamplingData; its PCs follow, each with a TAPE_NAME */
    TAPE_PC,       /* the offset in 8 bytes, then its CUpti_PCSamplingStallReason */
    TAPE_STREAM,   /* struct tape_stream */
};

struct tape_entry {
    uint32_t kind, size;
};

struct tape_callback {
    uint64_t time;
    uint32_t domain, id, site, correlation, context, has_context;
    int32_t result, unused;
    char name[64]; /* as cuptiGetCallbackName gives it */
    char symbol[64];
    uint64_t parameters[16];
    uint8_t output[64];      /* what a call wrote through its first parameter */
    uint64_t node, original; /* of a resource: CUPTI's ids of nodes, or a stream's handle and 0 */
};

/* An answer of cuptiGetStreamIdEx. */
struct tape_stream {
    uint64_t handle;
    uint32_t per_thread, id;
};

/* How much the function writes through its first parameter. */
static inline size_t tape_output_size(const char *name)
{
    if (strstr(name, "IpcGet"))
        return CU_IPC_HANDLE_SIZE;
    return strstr(name, "Malloc") || strstr(name, "MemAlloc") || strstr(name, "Create")
               ? sizeof(void *)
               : 0;
}

struct tape_reason {
    uint32_t index;
    char name[CUPTI_STALL_REASON_STRING_SIZE];
};

static inline size_t tape_padded(size_t size)
{
    return (size + 7) / 8 * 8;
}

static inline void tape_put(FILE *file, enum tape_kind kind, const void *data, size_t size)
{
    static const char padding[8];
    fwrite(&(struct tape_entry){kind, (uint32_t)size}, sizeof(struct tape_entry), 1, file);
    fwrite(data, 1, size, file);
    fwrite(padding, 1, tape_padded(size) - size, file);
}

/* The buffer that CUPTI is to leave the last PC samples in, or NULL. */
static inline CUpti_PCSamplingData *
tape_final_buffer(const CUpti_PCSamplingConfigurationInfoParams *settings)
{
    for (size_t i = 0; i < settings->numAttributes; i++) {
        const CUpti_PCSamplingConfigurationInfo *info = &settings->pPCSamplingConfigurationInfo[i];
        if (info->attributeType == CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_SAMPLING_DATA_BUFFER)
            return info->attributeData.samplingDataBufferData.samplingDataBuffer;
    }
    return NULL;
}

#endif
