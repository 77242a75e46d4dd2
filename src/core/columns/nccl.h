/* The columns of the tables under /nccl. core/tables.h gives the notation. */
#ifndef RANKTRACE_CORE_COLUMNS_NCCL_H
#define RANKTRACE_CORE_COLUMNS_NCCL_H

/* clang-format off */
#define NCCL_TABLES(T)
/* clang-format on */

#endif
