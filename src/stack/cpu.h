/* Samples the stacks of all the program's threads, and follows them while they are off the CPU.
 * One thread at a time calls these.
 *
 * A thread of ours, the collector, finds the program's threads, gives each a source of samples
 * (cpu_source.h) and writes what they yield to the spool. Nothing is interposed. While the part
 * `cpu` is off (core/switches.h) there are no sources and no handler, and the collector sleeps. */
#ifndef RANKTRACE_STACK_CPU_H
#define RANKTRACE_STACK_CPU_H

#include "core/options.h"

/* Once, after call_sites_start. Does nothing unless the options ask for samples. */
void cpu_sampling_start(const struct options *options);

/* When it returns, every sample is in the spool and no more signals are sent. */
void cpu_sampling_stop(void);

/* In the child of a fork, which inherits the handler but no source and no collector. */
void cpu_sampling_disown(void);

#endif
