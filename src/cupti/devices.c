#include "cupti/devices.h"

#include "core/journal.h"
#include "cupti/occupancy.h"
#include "cupti/vendor.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

bool device_uuid(int ordinal, char text[static UUID_TEXT_SIZE])
{
    CUdevice device;
    CUuuid uuid;
    text[0] = 0;
    if (driver.DeviceGet(&device, ordinal) != CUDA_SUCCESS ||
        driver.DeviceGetUuid_v2(&uuid, device) != CUDA_SUCCESS)
        return false;
    int length = snprintf(text, UUID_TEXT_SIZE, "GPU");
    for (int i = 0; i < 16; i++) {
        bool dash = i == 0 || i == 4 || i == 6 || i == 8 || i == 10;
        length += snprintf(text + length, (size_t)(UUID_TEXT_SIZE - length), "%s%02x",
                           dash ? "-" : "", (uint8_t)uuid.bytes[i]);
    }
    return true;
}

int device_attribute(int device, int which)
{
    int value = 0;
    driver.DeviceGetAttribute(&value, (CUdevice_attribute)which, device);
    return value;
}

static void describe(int ordinal)
{
    CUdevice device;
    char uuid[UUID_TEXT_SIZE];
    char name[256] = "";
    char bus[32] = "";
    size_t memory = 0;
    if (driver.DeviceGet(&device, ordinal) != CUDA_SUCCESS)
        return;
    occupancy_learn_device(ordinal, device);
    device_uuid(ordinal, uuid);
    driver.DeviceGetName(name, sizeof name - 1, device);
    driver.DeviceGetPCIBusId(bus, sizeof bus - 1, device);
    driver.DeviceTotalMem_v2(&memory, device);
#define ATTRIBUTE(name) device_attribute(device, CU_DEVICE_ATTRIBUTE_##name)
    struct device_record record = {
        .ordinal = ordinal,
        .uuid = journal_text(uuid),
        .name = journal_text(name),
        .pci_bus_id = journal_text(bus),
        .compute_major = ATTRIBUTE(COMPUTE_CAPABILITY_MAJOR),
        .compute_minor = ATTRIBUTE(COMPUTE_CAPABILITY_MINOR),
        .multiprocessors = ATTRIBUTE(MULTIPROCESSOR_COUNT),
        .threads_per_sm = ATTRIBUTE(MAX_THREADS_PER_MULTIPROCESSOR),
        .registers_per_sm = ATTRIBUTE(MAX_REGISTERS_PER_MULTIPROCESSOR),
        .shared_bytes_per_sm = ATTRIBUTE(MAX_SHARED_MEMORY_PER_MULTIPROCESSOR),
        .clock_khz = ATTRIBUTE(CLOCK_RATE),
        .l2_bytes = ATTRIBUTE(L2_CACHE_SIZE),
        .memory_bytes = (int64_t)memory,
    };
#undef ATTRIBUTE
    put_device(journal_lock(), record);
    journal_unlock();
}

void devices_describe(void)
{
    int count = 0;
    driver.DeviceGetCount(&count);
    for (int ordinal = 0; ordinal < count; ordinal++)
        describe(ordinal);
}

bool devices_are_known(void)
{
    int count = 0;
    return driver.DeviceGetCount(&count) == CUDA_SUCCESS && count > 0;
}

/* This form of the query takes ordinary memory without an error, and calls managed memory the
 * device's. */
bool device_memory_at(const void *address)
{
    int saved_errno = errno;
    unsigned type = 0;
    driver.PointerGetAttributes(1, &(CUpointer_attribute){CU_POINTER_ATTRIBUTE_MEMORY_TYPE},
                                &(void *){&type}, (CUdeviceptr)address);
    errno = saved_errno;
    return type == CU_MEMORYTYPE_DEVICE;
}

static bool can_open(const char *path)
{
    int fd = open(path, O_RDWR | O_CLOEXEC);
    if (fd >= 0)
        close(fd);
    return fd >= 0;
}

/* Asking the driver would initialise CUDA in a program that may not use it. WSL has /dev/dxg. */
const char *devices_absence(void)
{
    if (devices_are_known())
        return NULL;
    if (!can_open("/dev/nvidiactl") && !can_open("/dev/dxg"))
        return "this machine has NVIDIA's driver library, but no GPU that the job may use";
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    bool hidden = visible && (!visible[0] || !strchr("0123456789GM", visible[0]));
    return hidden ? "CUDA_VISIBLE_DEVICES hides every GPU" : NULL;
}
