/* Additions to the lists of tables, records, options and causes of loss. */
#ifndef RANKTRACE_CORE_PARTS_STACKS_H
#define RANKTRACE_CORE_PARTS_STACKS_H

/* clang-format off */
#define STACKS_TABLES(T)
#define STACKS_RECORDS(R)
#define STACKS_OPTIONS(O) \
    O(stacks, STACKS, SWITCH, "", "off", \
      "Whether to record the whole call stack of MPI and CUDA calls, Python frames included. off keeps the call site alone.")
#define STACKS_CAUSES(L)
/* clang-format on */

#endif
