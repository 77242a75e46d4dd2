#include "stack/own_memory.h"

#include <errno.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

enum { PAGE = 4096 };

/* The kernel reads the new mask before it looks at the invalid `how`. */
bool memory_is_readable(uintptr_t address)
{
    int saved_errno = errno;
    bool readable =
        address >= PAGE && syscall(SYS_rt_sigprocmask, -1, address, NULL, 8) < 0 && errno == EINVAL;
    errno = saved_errno;
    return readable;
}

bool memory_copy(void *into, uintptr_t address, size_t size)
{
    return process_vm_readv(getpid(), &(struct iovec){into, size}, 1,
                            &(struct iovec){(void *)address, size}, 1, 0) == (ssize_t)size;
}
