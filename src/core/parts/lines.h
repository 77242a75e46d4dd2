/* Additions to the lists of tables, records, options and causes of loss. */
#ifndef RANKTRACE_CORE_PARTS_LINES_H
#define RANKTRACE_CORE_PARTS_LINES_H

/* clang-format off */
#define LINES_TABLES(T)
#define LINES_RECORDS(R)
#define LINES_OPTIONS(O)
#define LINES_CAUSES(L)
/* clang-format on */

#endif
