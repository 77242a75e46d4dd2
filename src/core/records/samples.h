/* The records of PC samples. core/records.h gives the notation. */
#ifndef RANKTRACE_CORE_RECORDS_SAMPLES_H
#define RANKTRACE_CORE_RECORDS_SAMPLES_H

/* clang-format off */
/* Both add to what came before. */
#define RECORD_pc_sample(F)   F(UNSIGNED, device) F(UNSIGNED, function) F(UNSIGNED, offset) F(UNSIGNED, stall) F(UNSIGNED, count) F(UNSIGNED, not_issued) \
                              F(UNSIGNED, crc) F(UNSIGNED, symbol) F(UNSIGNED, serialized) F(CALL_ID, id)
#define RECORD_pc_sampling(F) F(UNSIGNED, device) F(UNSIGNED, mode) F(UNSIGNED, period) F(UNSIGNED, total) F(UNSIGNED, dropped) F(UNSIGNED, non_user)
/* Samples are missing from `since` to `until`. A record with the same `since` extends the last. */
#define RECORD_pc_overflow(F) F(UNSIGNED, device) F(UNSIGNED, mode) F(UNSIGNED, period) F(PAST, since) F(PAST, until)
/* A cubin of `total` bytes is consecutive records of one lane. */
#define RECORD_cubin_part(F)  F(UNSIGNED, crc) F(UNSIGNED, total) F(UNSIGNED, offset) F(TAIL, size)
/* clang-format on */

#endif
