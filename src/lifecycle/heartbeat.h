/* A thread of ours. Once a second it pairs the counter with the kernel's clocks and collects
 * what the GPUs have finished, so a killed job lacks at most that second. It takes no signals. */
#ifndef RANKTRACE_LIFECYCLE_HEARTBEAT_H
#define RANKTRACE_LIFECYCLE_HEARTBEAT_H

void heartbeat_start(void);

/* Waits for the thread to end. */
void heartbeat_stop(void);

#endif
