/* The records of call stacks, in the journal. core/records.h gives the notation. */
#ifndef RANKTRACE_CORE_RECORDS_STACKS_H
#define RANKTRACE_CORE_RECORDS_STACKS_H

/* clang-format off */
#define RECORD_frame(F)         F(UNSIGNED, id) F(UNSIGNED, parent) F(UNSIGNED, module) F(UNSIGNED, build_id) F(UNSIGNED, offset)
#define RECORD_site(F)          F(UNSIGNED, id) F(UNSIGNED, table) F(UNSIGNED, name) F(UNSIGNED, success) F(UNSIGNED, frame)
/* clang-format on */

#endif
