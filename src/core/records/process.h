/* The records of the process. core/records.h gives the notation. */
#ifndef RANKTRACE_CORE_RECORDS_PROCESS_H
#define RANKTRACE_CORE_RECORDS_PROCESS_H

/* clang-format off */
#define PROCESS_RECORDS(R)
#define RECORD_process(F)       F(UNSIGNED, host) F(UNSIGNED, pid) F(UNSIGNED, program) F(UNSIGNED, mpi_library)
/* clang-format on */

#endif
