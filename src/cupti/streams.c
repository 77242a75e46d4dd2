#include "cupti/streams.h"

void stream_name(void *stream, const char *name)
{
    (void)stream, (void)name;
}
