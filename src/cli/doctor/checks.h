/* The checks of `ranktrace doctor`. Each prints its findings. `program` may be NULL. */
#ifndef RANKTRACE_CLI_DOCTOR_CHECKS_H
#define RANKTRACE_CLI_DOCTOR_CHECKS_H

#include "cli/doctor/findings.h"
#include "core/options.h"

/* installation.c */
void examine_library(void);
void examine_helpers(void);
void examine_python(void);

/* host.c */
void examine_clock(const struct options *options);
void examine_spool(const struct options *options);
void examine_output(const struct options *options, const char *program);

void examine_mpi(const char *program);
void examine_gpu(const struct options *options);

#endif
