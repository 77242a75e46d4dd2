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
    C(line,       INT,  none,        "The line, or 0.") \
    C(source,     TEXT, none,        "The line's text without its indentation; empty where the file was not at hand or had changed.") \
    C(outer_file, TEXT, none,        "For inlined code, the file of the outermost call that was inlined; otherwise file.") \
    C(outer_line, INT,  none,        "The line in outer_file, or 0.") \
    C(outer_source, TEXT, none,      "That line's text, as source.") \
    C(cubin,      ROW,  gpu_cubins,  "The binary that holds the function, or -1 if it was not kept.") \
    C(call,       EVENT, cuda_calls, "The launch that serialized samples belong to; -1 for continuous ones, or if it is not recorded.")

#define COLUMNS_gpu_pc_sampling(C) OWNER_COLUMN(C) \
    C(device,        ROW,  gpu_devices, "The GPU.") \
    C(mode,          TEXT, none,        "continuous or serialized.") \
    C(period_cycles, LONG, none,        "Cycles between two samples of a multiprocessor.") \
    C(total,         LONG, none,        "All samples taken, the next two included.") \
    C(dropped,       LONG, none,        "Samples that the hardware dropped.") \
    C(non_user,      LONG, none,        "Samples in code that is not the program's, which have no rows.") \
    C(overflows,     LONG, none,        "How often the GPU's buffer overflowed. total lacks the samples that this cost; /losses says when.")

#define COLUMNS_gpu_cubins(C) \
    C(crc,   LONG,  none,            "CUPTI's checksum of the cubin.") \
    C(bytes, LONG,  none,            "Its size.") \
    C(first, EVENT, gpu_cubin_words, "Where it begins. It has (bytes + 7) / 8 rows.")

#define COLUMNS_gpu_cubin_words(C) \
    C(word, LONG, none, "Eight bytes of a cubin, little-endian. Its last word is padded with zeros.")
/* clang-format on */

#endif
