/* The columns of the tables of PC samples. core/tables.h gives the notation. */
#ifndef RANKTRACE_CORE_COLUMNS_SAMPLES_H
#define RANKTRACE_CORE_COLUMNS_SAMPLES_H

/* clang-format off */
#define COLUMNS_gpu_pc_samples(C) OWNER_COLUMN(C) \
    C(device,     ROW,  gpu_devices, "The GPU.") \
    C(function,   TEXT, none,        "The function, demangled.") \
    C(pc_offset,  LONG, none,        "The instruction's offset within the function.") \
    C(stall,      TEXT, none,        "The warp's state, such as long_scoreboard; selected means that it issued an instruction.") \
    C(count,      LONG, none,        "The number of samples. Each sample is in one row.") \
    C(not_issued, LONG, none,        "Those of count that were taken in a cycle in which the scheduler issued nothing.") \
    C(file,       TEXT, none,        "The source file; empty where it is not known.") \
    C(line,       INT,  none,        "The line, or 0.")

#define COLUMNS_gpu_pc_sampling(C) OWNER_COLUMN(C) \
    C(device,        ROW,  gpu_devices, "The GPU.") \
    C(mode,          TEXT, none,        "continuous or serialized.") \
    C(period_cycles, LONG, none,        "Cycles between two samples of a multiprocessor.") \
    C(total,         LONG, none,        "All samples taken, the next two included.") \
    C(dropped,       LONG, none,        "Samples that the hardware dropped.") \
    C(non_user,      LONG, none,        "Samples in code that is not the program's, which have no rows.")
/* clang-format on */

#endif
