/* The kernel's names for the threads that are alive. A lane records its own thread's when it takes
 * or fills a block, and when the thread ends. */
#ifndef RANKTRACE_CORE_THREAD_NAMES_H
#define RANKTRACE_CORE_THREAD_NAMES_H

/* Records them in the calling thread's lane. It costs three system calls for each. */
void thread_names_record(void);

#endif
