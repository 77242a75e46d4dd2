/* What kernels, copies and memsets have in common. */
#ifndef RANKTRACE_MERGE_GPU_WORK_H
#define RANKTRACE_MERGE_GPU_WORK_H

#include "core/tables.h"

static const enum table gpu_work_tables[] = {TABLE_gpu_kernels, TABLE_gpu_copies,
                                             TABLE_gpu_memsets};

/* The columns that their rows begin with. */
#define C(name, kind, target, meaning) column_##kind##_t name;
struct __attribute__((packed)) gpu_work_row {
    GPU_WORK_COLUMNS(C)
};
#undef C

#endif
