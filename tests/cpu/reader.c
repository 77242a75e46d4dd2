/* A library that blocks in a function with a frame pointer, which the kernel does not show. */
#include "reader.h"

#include <unistd.h>

int read_byte(int fd)
{
    char byte;
    return read(fd, &byte, 1) == 1 ? byte : -1;
}
