/* The columns of the calling-context tree. core/tables.h gives the notation. */
#ifndef RANKTRACE_CORE_COLUMNS_STACKS_H
#define RANKTRACE_CORE_COLUMNS_STACKS_H

/* clang-format off */
#define COLUMNS_stacks(C) \
    C(parent,   ROW,  stacks, "The caller, or -1.") \
    C(function, TEXT, none,   "The function, demangled; module+offset where the code has no symbols.") \
    C(file,     TEXT, none,   "The source file; empty without debug information.") \
    C(line,     INT,  none,   "The line, or 0.") \
    C(module,   TEXT, none,   "The executable or library.") \
    C(offset,   LONG, none,   "The address within the module, as addr2line takes it; -1 where the line is known.")
/* clang-format on */

#endif
