/* Additions to the lists of tables, records, options and causes of loss. */
#ifndef RANKTRACE_CORE_PARTS_COUNTERS_H
#define RANKTRACE_CORE_PARTS_COUNTERS_H

/* clang-format off */
#define COUNTERS_TABLES(T)
#define COUNTERS_RECORDS(R)
#define COUNTERS_OPTIONS(O)
#define COUNTERS_CAUSES(L)
/* clang-format on */

#endif
