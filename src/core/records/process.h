/* The records of the process. core/records.h gives the notation. */
#ifndef RANKTRACE_CORE_RECORDS_PROCESS_H
#define RANKTRACE_CORE_RECORDS_PROCESS_H

/* clang-format off */
/* The last one counts. `launcher_rank` is one more than the rank, or 0. */
#define RECORD_process(F)       F(UNSIGNED, host) F(UNSIGNED, pid) F(UNSIGNED, program) F(UNSIGNED, mpi_library) \
                                F(UNSIGNED, name) F(UNSIGNED, command) F(UNSIGNED, launcher_rank)
/* Of several with one key, the last counts. */
#define RECORD_metadata(F)      F(UNSIGNED, key) F(UNSIGNED, value)
/* The sets of parts (core/switches.h) that are on from now, and that ever can be. */
#define RECORD_switched(F)      F(PAST, time) F(UNSIGNED, on) F(UNSIGNED, by) F(UNSIGNED, asked_for)
/* clang-format on */

#endif
