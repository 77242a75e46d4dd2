/* Additions to the lists of tables, records, options and causes of loss. */
#ifndef RANKTRACE_CORE_PARTS_CPU_H
#define RANKTRACE_CORE_PARTS_CPU_H

/* clang-format off */
#define CPU_TABLES(T)
#define CPU_RECORDS(R)
#define CPU_OPTIONS(O)
#define CPU_CAUSES(L)
/* clang-format on */

#endif
