#include "cupti/api_structures.h"

#include <assert.h>
#include <cuda.h>
#include <driver_types.h>

/* What the headers of some supported CUDA lack is laid out here. */
struct runtime_launch {
    void *function;
    unsigned shape[6];
    void **arguments;
    size_t shared;
    void *stream;
};

struct batch_copy_3d {
    struct {
        int type;
        int64_t address, rest[3];
    } source, destination;
    int64_t width, height, depth;
    unsigned order, flags;
};
enum { OPERAND_IS_ARRAY = 2 };

#define SAME_PLACE(a, a_field, b, b_field)                                                         \
    static_assert(offsetof(a, a_field) == offsetof(b, b_field), #a)
SAME_PLACE(cudaLaunchConfig_t, dynamicSmemBytes, CUlaunchConfig, sharedMemBytes);
SAME_PLACE(cudaLaunchConfig_t, numAttrs, CUlaunchConfig, numAttrs);
SAME_PLACE(CUDA_MEMCPY3D_PEER, dstArray, CUDA_MEMCPY3D, dstArray);
SAME_PLACE(CUDA_MEMCPY3D_PEER, Depth, CUDA_MEMCPY3D, Depth);
static_assert(sizeof(cudaLaunchAttribute) == sizeof(CUlaunchAttribute), "attributes are alike");

static const void *structure_of(const struct api_arguments *arguments)
{
    return (const void *)arguments->structure;
}

static void set_launch(struct api_arguments *arguments, const unsigned shape[static 6],
                       size_t shared, const void *stream)
{
    arguments->grid_x = shape[0];
    arguments->grid_y = shape[1];
    arguments->grid_z = shape[2];
    arguments->block_x = shape[3];
    arguments->block_y = shape[4];
    arguments->block_z = shape[5];
    arguments->shared = (int64_t)shared;
    arguments->stream = (int64_t)stream;
    arguments->has_stream = true;
}

#define DRIVER_SHAPE(of)                                                                           \
    ((unsigned[]){(of)->gridDimX, (of)->gridDimY, (of)->gridDimZ, (of)->blockDimX,                 \
                  (of)->blockDimY, (of)->blockDimZ})

void expand_launch_config(struct api_arguments *arguments, int64_t index)
{
    (void)index;
    const CUlaunchConfig *config = structure_of(arguments);
    if (!config)
        return;
    set_launch(arguments, DRIVER_SHAPE(config), config->sharedMemBytes, config->hStream);
    for (unsigned i = 0; arguments->succeeded && config->attrs && i < config->numAttrs; i++) {
        const CUlaunchAttribute *attribute = &config->attrs[i];
        if (attribute->id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE && attribute->value.cooperative)
            arguments->kind = LAUNCH_cooperative_kernel;
        if (attribute->id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION) {
            arguments->cluster_x = attribute->value.clusterDim.x;
            arguments->cluster_y = attribute->value.clusterDim.y;
            arguments->cluster_z = attribute->value.clusterDim.z;
        }
    }
}

void expand_runtime_launch_list(struct api_arguments *arguments, int64_t index)
{
    const struct runtime_launch *list = structure_of(arguments);
    if (!arguments->succeeded)
        return;
    arguments->function = (int64_t)list[index].function;
    set_launch(arguments, list[index].shape, list[index].shared, list[index].stream);
}

void expand_driver_launch_list(struct api_arguments *arguments, int64_t index)
{
    const CUDA_LAUNCH_PARAMS *list = structure_of(arguments);
    if (!arguments->succeeded)
        return;
    arguments->function = (int64_t)list[index].function;
    set_launch(arguments, DRIVER_SHAPE(&list[index]), list[index].sharedMemBytes,
               list[index].hStream);
}

static void set_extent(struct api_arguments *arguments, size_t width, size_t height, size_t depth)
{
    arguments->width = (int64_t)width;
    arguments->height = (int64_t)height;
    arguments->depth = (int64_t)depth;
}

static int64_t runtime_operand(cudaArray_t array, struct cudaPitchedPtr memory, struct cudaPos at)
{
    size_t offset = (at.z * memory.ysize + at.y) * memory.pitch + at.x;
    return array ? (int64_t)array : (int64_t)((size_t)memory.ptr + offset);
}

#define SET_RUNTIME_COPY(arguments, copy)                                                          \
    ((arguments)->source = runtime_operand((copy)->srcArray, (copy)->srcPtr, (copy)->srcPos),      \
     (arguments)->destination = runtime_operand((copy)->dstArray, (copy)->dstPtr, (copy)->dstPos), \
     (arguments)->in_elements = (copy)->srcArray || (copy)->dstArray,                              \
     set_extent(arguments, (copy)->extent.width, (copy)->extent.height, (copy)->extent.depth))

void expand_runtime_copy(struct api_arguments *arguments, int64_t index)
{
    (void)index;
    const struct cudaMemcpy3DParms *copy = structure_of(arguments);
    if (copy) {
        SET_RUNTIME_COPY(arguments, copy);
        arguments->kind = copy->kind;
    }
}

void expand_runtime_peer_copy(struct api_arguments *arguments, int64_t index)
{
    (void)index;
    const struct cudaMemcpy3DPeerParms *copy = structure_of(arguments);
    if (copy)
        SET_RUNTIME_COPY(arguments, copy);
}

static enum copy_kind direction(CUmemorytype from, CUmemorytype to)
{
    static const enum copy_kind kinds[3][3] = {
        {COPY_host_to_host, COPY_host_to_device, COPY_host_to_array},
        {COPY_device_to_host, COPY_device_to_device, COPY_device_to_array},
        {COPY_array_to_host, COPY_array_to_device, COPY_array_to_array}};
    unsigned row = from - CU_MEMORYTYPE_HOST;
    unsigned column = to - CU_MEMORYTYPE_HOST;
    return row < 3 && column < 3 ? kinds[row][column] : COPY_default;
}

/* `side` is src or dst, and `row` that side's first row. */
#define DRIVER_OPERAND(copy, side, row)                                                            \
    (int64_t)((copy)->side##MemoryType == CU_MEMORYTYPE_ARRAY                                      \
                  ? (size_t)(copy)->side##Array                                                    \
                  : ((copy)->side##MemoryType == CU_MEMORYTYPE_HOST ? (size_t)(copy)->side##Host   \
                                                                    : (copy)->side##Device) +      \
                        (row) * (copy)->side##Pitch + (copy)->side##XInBytes)

void expand_driver_copy_2d(struct api_arguments *arguments, int64_t index)
{
    (void)index;
    const CUDA_MEMCPY2D *copy = structure_of(arguments);
    if (!copy)
        return;
    arguments->source = DRIVER_OPERAND(copy, src, copy->srcY);
    arguments->destination = DRIVER_OPERAND(copy, dst, copy->dstY);
    arguments->kind = direction(copy->srcMemoryType, copy->dstMemoryType);
    set_extent(arguments, copy->WidthInBytes, copy->Height, 1);
}

void expand_driver_copy_3d(struct api_arguments *arguments, int64_t index)
{
    (void)index;
    const CUDA_MEMCPY3D *copy = structure_of(arguments);
    if (!copy)
        return;
    arguments->source = DRIVER_OPERAND(copy, src, copy->srcZ * copy->srcHeight + copy->srcY);
    arguments->destination = DRIVER_OPERAND(copy, dst, copy->dstZ * copy->dstHeight + copy->dstY);
    if (arguments->kind != COPY_peer_to_peer)
        arguments->kind = direction(copy->srcMemoryType, copy->dstMemoryType);
    set_extent(arguments, copy->WidthInBytes, copy->Height, copy->Depth);
}

void expand_batch(struct api_arguments *arguments, int64_t index)
{
    if (!arguments->succeeded)
        return;
    arguments->source = ((const int64_t *)arguments->sources)[index];
    arguments->width = ((const int64_t *)arguments->sizes)[index];
    if (arguments->destinations)
        arguments->destination = ((const int64_t *)arguments->destinations)[index];
}

void expand_batch_3d(struct api_arguments *arguments, int64_t index)
{
    if (!arguments->succeeded)
        return;
    const struct batch_copy_3d *copy = (const struct batch_copy_3d *)arguments->structure + index;
    arguments->source = copy->source.address;
    arguments->destination = copy->destination.address;
    arguments->in_elements =
        copy->source.type == OPERAND_IS_ARRAY || copy->destination.type == OPERAND_IS_ARRAY;
    set_extent(arguments, (size_t)copy->width, (size_t)copy->height, (size_t)copy->depth);
}

void expand_pitched_pointer(struct api_arguments *arguments, int64_t index)
{
    (void)index;
    const struct cudaPitchedPtr *memory = structure_of(arguments);
    if (arguments->succeeded && memory) {
        arguments->address = (int64_t)memory->ptr;
        arguments->pitch = (int64_t)memory->pitch;
    }
}

void expand_memory_properties(struct api_arguments *arguments, int64_t index)
{
    (void)index;
    const CUmemAllocationProp *properties = structure_of(arguments);
    if (arguments->succeeded && properties->location.type == CU_MEM_LOCATION_TYPE_DEVICE)
        arguments->device = properties->location.id;
}

static int64_t halved(int64_t length)
{
    return length > 1 ? length / 2 : 1;
}

/* An unused dimension is 0. Each level halves the last, but for layers and a cube's faces, and CUDA
 * makes none past that of one element. */
static void count_elements(struct api_arguments *arguments)
{
    bool layered = arguments->flags & (CUDA_ARRAY3D_LAYERED | CUDA_ARRAY3D_CUBEMAP);
    arguments->height += !arguments->height;
    arguments->depth += !arguments->depth;
    int64_t total = api_volume(arguments, 1);
    for (int64_t level = 1; level < arguments->levels && total > 0; level++) {
        if (arguments->width == 1 && arguments->height == 1 && (layered || arguments->depth == 1))
            break;
        arguments->width = halved(arguments->width);
        arguments->height = halved(arguments->height);
        arguments->depth = layered ? arguments->depth : halved(arguments->depth);
        if (__builtin_add_overflow(total, api_volume(arguments, 1), &total))
            total = -1;
    }
    set_extent(arguments, (size_t)total, 1, 1);
}

void expand_runtime_array(struct api_arguments *arguments, int64_t index)
{
    (void)index;
    const struct cudaChannelFormatDesc *format = structure_of(arguments);
    bool plain = format && format->f <= cudaChannelFormatKindFloat;
    arguments->element_bytes =
        plain ? ((int64_t)format->x + format->y + format->z + format->w) / 8 : -1;
    count_elements(arguments);
}

static int64_t element_bytes(CUarray_format format, int64_t channels)
{
    switch (format) {
    case CU_AD_FORMAT_UNSIGNED_INT8:
    case CU_AD_FORMAT_SIGNED_INT8:
        return channels;
    case CU_AD_FORMAT_UNSIGNED_INT16:
    case CU_AD_FORMAT_SIGNED_INT16:
    case CU_AD_FORMAT_HALF:
        return 2 * channels;
    case CU_AD_FORMAT_UNSIGNED_INT32:
    case CU_AD_FORMAT_SIGNED_INT32:
    case CU_AD_FORMAT_FLOAT:
        return 4 * channels;
    default:
        return -1;
    }
}

void expand_driver_array_2d(struct api_arguments *arguments, int64_t index)
{
    (void)index;
    const CUDA_ARRAY_DESCRIPTOR *array = structure_of(arguments);
    if (!array)
        return;
    arguments->element_bytes = element_bytes(array->Format, array->NumChannels);
    set_extent(arguments, array->Width, array->Height, 1);
    count_elements(arguments);
}

void expand_driver_array_3d(struct api_arguments *arguments, int64_t index)
{
    (void)index;
    const CUDA_ARRAY3D_DESCRIPTOR *array = structure_of(arguments);
    if (!array)
        return;
    arguments->element_bytes = element_bytes(array->Format, array->NumChannels);
    arguments->flags = array->Flags;
    set_extent(arguments, array->Width, array->Height, array->Depth);
    count_elements(arguments);
}
