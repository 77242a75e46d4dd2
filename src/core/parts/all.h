#include "core/parts/counters.h"
#include "core/parts/cpu.h"
#include "core/parts/lines.h"
#include "core/parts/python.h"
#include "core/parts/stacks.h"
#include "core/parts/windows.h"

#define PART_TABLES(T)                                                                             \
    STACKS_TABLES(T) PYTHON_TABLES(T) CPU_TABLES(T) LINES_TABLES(T) COUNTERS_TABLES(T)
#define PART_RECORDS(R)                                                                            \
    STACKS_RECORDS(R) PYTHON_RECORDS(R) CPU_RECORDS(R) LINES_RECORDS(R) COUNTERS_RECORDS(R)
#define PART_OPTIONS(O)                                                                            \
    STACKS_OPTIONS(O) PYTHON_OPTIONS(O) CPU_OPTIONS(O) LINES_OPTIONS(O) COUNTERS_OPTIONS(O)
#define PART_CAUSES(L)                                                                             \
    STACKS_CAUSES(L) PYTHON_CAUSES(L) CPU_CAUSES(L) LINES_CAUSES(L) COUNTERS_CAUSES(L)
