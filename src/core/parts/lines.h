/* Additions to the lists of tables, records, options and causes of loss. */
#ifndef RANKTRACE_CORE_PARTS_LINES_H
#define RANKTRACE_CORE_PARTS_LINES_H

/* clang-format off */
#define LINES_TABLES(T) \
    T(gpu_cubins,      "gpu/cubins",      "The GPU binaries that have PC samples, each once for the job. `ranktrace cubins` extracts them.") \
    T(gpu_cubin_words, "gpu/cubin_words", "The contents of the cubins, one after another.")
#define LINES_RECORDS(R) R(pc_overflow) R(cubin_part)
#define LINES_OPTIONS(O) \
    O(pc_period,    PC_PERIOD,    CHOICE,   "32|64|128|256|512|1024|2048|4096|8192|16384|32768|65536|131072|262144|524288|1048576", "16384", \
      "The cycles between two PC samples of a multiprocessor.") \
    O(pc_buffer,    PC_BUFFER,    SIZE,     "", "0", \
      "The buffer that the GPU writes PC samples to. 0 leaves it to CUPTI, which takes 512MiB.") \
    O(pc_scratch,   PC_SCRATCH,   SIZE,     "", "0", \
      "The buffer on the host that CUPTI decodes PC samples into. 0 leaves it to CUPTI, which takes 1MiB.") \
    O(pc_cubins,    PC_CUBINS,    SIZE,     "", "2GiB", \
      "How much room beside its spool a sampling rank may use for the cubins that the program loads. Samples in one that does not fit have no source lines.")
#define LINES_CAUSES(L) \
    L(SAMPLE_BUFFER, "the GPU's sample buffer overflowed (RANKTRACE_PC_BUFFER, RANKTRACE_PC_PERIOD)")
/* clang-format on */

#endif
