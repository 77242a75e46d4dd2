/* The columns of the tables of annotations. core/tables.h gives the notation. */
#ifndef RANKTRACE_CORE_COLUMNS_RANGES_H
#define RANKTRACE_CORE_COLUMNS_RANGES_H

/* clang-format off */
#define COLUMNS_ranges(C) SPAN_COLUMNS(C) \
    C(name, TEXT, none, "The range's name.")

#define NVTX_TABLES(T)
/* clang-format on */

#endif
