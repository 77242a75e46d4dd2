/* The columns of the calling-context tree. core/tables.h gives the notation. */
#ifndef RANKTRACE_CORE_COLUMNS_STACKS_H
#define RANKTRACE_CORE_COLUMNS_STACKS_H

/* clang-format off */
#define COLUMNS_stacks(C) \
    C(parent,   ROW,  stacks, "The caller, or -1.") \
    C(function, TEXT, none,   "The function, demangled; module+offset where the code has no symbols.") \
    C(file,     TEXT, none,   "The source file; empty without debug information.") \
    C(line,     INT,  none,   "The line, or 0.") \
    C(module,   TEXT, none,   "The executable or library; empty for Python.") \
    C(offset,   LONG, none,   "The address within the module, as addr2line takes it; -1 where the line is known.") \
    C(kind,     TEXT, none,   "native; inlined, if the compiler put it into its parent; python; or cut, which stands for outer frames that are missing.") \
    C(borrowed, FLAG, none,   "1 for a Python frame of another thread, which was waiting for this one.")
/* clang-format on */

#endif
