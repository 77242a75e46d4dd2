/* The records of NCCL. core/records.h gives the notation. */
#ifndef RANKTRACE_CORE_RECORDS_NCCL_H
#define RANKTRACE_CORE_RECORDS_NCCL_H

/* clang-format off */
#define NCCL_RECORDS(R)
/* clang-format on */

#endif
