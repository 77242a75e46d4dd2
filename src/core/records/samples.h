/* The records of PC samples. core/records.h gives the notation. */
#ifndef RANKTRACE_CORE_RECORDS_SAMPLES_H
#define RANKTRACE_CORE_RECORDS_SAMPLES_H

/* clang-format off */
/* Both add to what came before. */
#define RECORD_pc_sample(F)   F(UNSIGNED, device) F(UNSIGNED, function) F(UNSIGNED, offset) F(UNSIGNED, stall) F(UNSIGNED, count) F(UNSIGNED, not_issued)
#define RECORD_pc_sampling(F) F(UNSIGNED, device) F(UNSIGNED, mode) F(UNSIGNED, period) F(UNSIGNED, total) F(UNSIGNED, dropped) F(UNSIGNED, non_user)
/* clang-format on */

#endif
