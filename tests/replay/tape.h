/* A tape is what a real CUPTI gave ranktrace during one run: entries, each followed by `size` bytes
 * that are padded to a multiple of 8. tap.c writes one, and mock.h plays it back. */
#ifndef RANKTRACE_TESTS_TAPE_H
#define RANKTRACE_TESTS_TAPE_H

#include <cupti.h>
#include <cupti_pcsampling.h>
#include <stdio.h>

enum tape_kind {
    TAPE_CALLBACK, /* struct tape_callback */
    TAPE_ACTIVITY, /* one record as CUPTI wrote it; a kernel's is followed by a TAPE_NAME */
    TAPE_NAME,     /* a text */
    TAPE_DELIVERY, /* the end of a buffer */
    TAPE_REASON,   /* struct tape_reason */
    TAPE_SAMPLES,  /* CUpti_PCSamplingData; its PCs follow, each with a TAPE_NAME */
    TAPE_PC,       /* the offset in 8 bytes, then its CUpti_PCSamplingStallReason */
};

struct tape_entry {
    uint32_t kind, size;
};

struct tape_callback {
    uint64_t time;
    uint32_t domain, id, site, correlation, context, has_context;
    int32_t result, unused;
    char name[64]; /* as cuptiGetCallbackName gives it */
    /* Of cudaIpcGetMemHandle. */
    cudaIpcMemHandle_t handle;
    uint64_t address;
};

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
