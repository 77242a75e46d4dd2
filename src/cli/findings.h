/* What `ranktrace doctor` finds, printed as it is found, and the checks that find it. */
#ifndef RANKTRACE_CLI_FINDINGS_H
#define RANKTRACE_CLI_FINDINGS_H

#include "core/options.h"

enum verdict {
    VERDICT_OK,
    VERDICT_WARNING, /* costs a part of the recording, or speed */
    VERDICT_FAILED,  /* no trace of the job's MPI calls can be had */
    VERDICTS
};

void finding(enum verdict verdict, const char *topic, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* How to mend the last finding. */
void remedy(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* For a finding that another process has printed. */
void findings_add(enum verdict verdict);
int findings_count(enum verdict verdict);

/* `program` may be NULL. */
void examine_mpi(const char *program);
void examine_gpu(const struct options *options);

#endif
