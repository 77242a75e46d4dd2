/* The part of NVTX's binary interface that a tool sees. It is the same in versions 2 and 3, and is
 * spelt out here so that a build without a CUDA toolkit records annotations too. */
#ifndef RANKTRACE_CUPTI_NVTX_ABI_H
#define RANKTRACE_CUPTI_NVTX_ABI_H

#include <stddef.h>
#include <stdint.h>

enum { NVTX_EXPORT_CALLBACKS = 1, NVTX_EXPORT_VERSION = 3, NVTX_SPOKEN_VERSION = 3 };

typedef void (*nvtx_function)(void);

struct nvtx_callbacks_export {
    size_t size;
    /* Gives the addresses of a module's function pointers, by the functions' numbers. */
    int (*get_functions)(int module, nvtx_function ***slots, unsigned *count);
};

struct nvtx_version_export {
    size_t size;
    uint32_t version, reserved;
    void (*set_tool_version)(uint32_t version);
};

enum nvtx_module { NVTX_CORE = 1, NVTX_CUDA = 2, NVTX_CUDART = 4, NVTX_CORE2 = 5 };

enum { NVTX_MESSAGE_NARROW = 1, NVTX_MESSAGE_WIDE, NVTX_MESSAGE_REGISTERED };
enum { NVTX_COLOR_IS_ARGB = 1 };

struct nvtx_message {
    int32_t type;
    const void *value;
};

struct nvtx_attributes {
    uint16_t version, size;
    uint32_t category;
    int32_t color_type;
    uint32_t color;
    int32_t payload_type, reserved;
    union {
        int64_t wide;
        uint32_t uint32;
        int32_t int32;
        float real;
    } payload;
    struct nvtx_message message;
};

enum {
    NVTX_NATIVE_THREAD = 1 << 16 | 3,
    NVTX_POSIX_THREAD = 1 << 16 | 4,
    NVTX_DRIVER_STREAM = 4 << 16 | 3,
    NVTX_RUNTIME_STREAM = 5 << 16 | 1
};

struct nvtx_resource {
    uint16_t version, size;
    int32_t type;
    uintptr_t identifier;
    struct nvtx_message message;
};

enum { NVTX_PAYLOAD_EXTENSION = 2 };

struct nvtx_extension {
    uint16_t version, size, id, compatibility;
    size_t segment_count;
    struct {
        size_t id, count;
        nvtx_function *slots;
    } * segments;
};

#endif
