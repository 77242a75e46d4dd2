/* Starts the threads of ranktrace, which take none of the program's signals. */
#ifndef RANKTRACE_CORE_OWN_THREAD_H
#define RANKTRACE_CORE_OWN_THREAD_H

#include <pthread.h>
#include <stdbool.h>

/* The CPU sampler tells them from the program's by this. */
#define OWN_THREAD_NAME "ranktrace"

/* The thread has its name before `run` begins, and before this returns. */
bool own_thread_start(pthread_t *thread, void (*run)(void));

#endif
