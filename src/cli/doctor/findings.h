/* What `ranktrace doctor` finds, printed as it is found. */
#ifndef RANKTRACE_CLI_DOCTOR_FINDINGS_H
#define RANKTRACE_CLI_DOCTOR_FINDINGS_H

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

#endif
