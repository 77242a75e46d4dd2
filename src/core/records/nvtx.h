/* The records of annotations. core/records.h gives the notation. */
#ifndef RANKTRACE_CORE_RECORDS_NVTX_H
#define RANKTRACE_CORE_RECORDS_NVTX_H

/* clang-format off */
#define NVTX_RECORDS(R)
/* clang-format on */

#endif
