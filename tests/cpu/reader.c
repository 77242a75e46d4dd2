/* A library that blocks in a function with a frame pointer, which the kernel does not show. */
#include "reader.h"

#include <unistd.h>

static int read_one(int fd)
{
    char byte;
    return read(fd, &byte, 1) == 1 ? byte : -1;
}

/* Through a pointer, so that no call names the function. */
int read_byte(int fd)
{
    int (*volatile reader)(int) = read_one;
    return reader(fd);
}
