#include "cupti/nvtx.h"

int nvtx_attach(const void *(*get_export_table)(uint32_t id))
{
    (void)get_export_table;
    return 0;
}

void nvtx_start(const struct options *options)
{
    (void)options;
}

void nvtx_stop(void)
{
}
