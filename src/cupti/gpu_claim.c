#include "cupti/gpu_claim.h"

#include "core/array.h"
#include "core/failure.h"
#include "cupti/devices.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

static struct {
    pthread_mutex_t lock;
    struct ARRAY_OF(uint32_t) devices;
} claims = {.lock = PTHREAD_MUTEX_INITIALIZER};

/* A name in the abstract socket namespace is a lock for the whole host that needs no file and ends
 * with its process. Nothing listens on it. */
static bool take_name(const char *uuid)
{
    struct sockaddr_un name = {.sun_family = AF_UNIX};
    snprintf(name.sun_path + 1, sizeof name.sun_path - 1, "ranktrace-sampling-%s", uuid);
    int holder = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (holder >= 0 && bind(holder, (const struct sockaddr *)&name, sizeof name) == 0)
        return true;
    if (errno != EADDRINUSE)
        failure_set("the ranks cannot agree who samples: %s", strerror(errno));
    if (holder >= 0)
        close(holder);
    return false;
}

bool gpu_claim(uint32_t device)
{
    char uuid[UUID_TEXT_SIZE];
    if (!device_uuid((int)device, uuid))
        return fail("the driver does not say which GPU this is");
    pthread_mutex_lock(&claims.lock);
    bool held = false;
    for (size_t i = 0; i < claims.devices.count; i++)
        held = held || claims.devices.at[i] == device;
    held = held || (take_name(uuid) && ARRAY_PUSH(&claims.devices, device));
    pthread_mutex_unlock(&claims.lock);
    return held;
}
