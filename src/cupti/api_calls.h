/* Records CUDA calls from CUPTI's callbacks, on the calling thread. The runtime calls the driver;
 * only the outermost recorded call gets a row, and the GPU work of the inner ones is tied to it. */
#ifndef RANKTRACE_CUPTI_API_CALLS_H
#define RANKTRACE_CUPTI_API_CALLS_H

#include "cupti/api_functions.h"

/* It asks nothing of CUDA, and keeps errno. */
void api_call_enter(const struct api_function *function, const CUpti_CallbackData *data);

/* What is not wanted of a call, because its part was off when it began. */
enum omission { OMIT_CALL = 1, OMIT_WORK = 2 };

/* Between these two, which nest, the thread may ask CUPTI, and counts as being in a call. */
void api_call_announce(void);
void api_call_withdraw(void);

/* For a call that may not be plain. Only an outermost call's omissions count. */
void api_call_enter_omitting(const struct api_function *function, const CUpti_CallbackData *data,
                             unsigned omitted);

/* How many calls the thread has entered and not left, and the omissions of the outermost. */
uint32_t api_call_depth(void);
unsigned api_call_omissions(void);

/* Whether another thread is in a call of which something is wanted, or in `any` call. */
bool api_calls_are_open(bool any);

/* When CUPTI has been released, and before it is attached again. Between them nothing is heard. */
void api_calls_end_epoch(void);
void api_calls_begin_epoch(void);

/* As api_call_enter, this asks nothing of CUDA. It takes the ends of inner calls and of repeated
 * launches. If it gives false it has done nothing, and api_call_exit is due. */
bool api_call_exit_quickly(const struct api_function *function, const CUpti_CallbackData *data);

/* True if that was the outermost call. */
bool api_call_exit(const struct api_function *function, const CUpti_CallbackData *data);

/* From CUPTI's resource callback. The current call added a node to a graph, and runs nothing. */
void api_call_made_node(CUgraphNode node);

extern _Thread_local uint32_t api_calls_own;

/* The calls that a thread makes between these two are ranktrace's own, and are not recorded. */
static inline void api_calls_begin_own(void)
{
    api_calls_own++;
}

static inline void api_calls_end_own(void)
{
    api_calls_own--;
}

static inline bool api_calls_are_own(void)
{
    return api_calls_own > 0;
}

/* How many kernels have been launched to run, outside graphs and in windows. Any thread. */
int64_t api_calls_launched(void);

/* An address within the CUDA runtime, or NULL if the program has not called one. Any thread. */
const void *api_calls_runtime_address(void);

#endif
