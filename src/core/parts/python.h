/* Additions to the lists of tables, records, options and causes of loss. */
#ifndef RANKTRACE_CORE_PARTS_PYTHON_H
#define RANKTRACE_CORE_PARTS_PYTHON_H

/* clang-format off */
#define PYTHON_TABLES(T)
#define PYTHON_RECORDS(R)
#define PYTHON_OPTIONS(O)
#define PYTHON_CAUSES(L)
/* clang-format on */

#endif
