#include "cupti/nccl.h"

void nccl_start(const struct options *options)
{
    (void)options;
}

void nccl_stop(void)
{
}
