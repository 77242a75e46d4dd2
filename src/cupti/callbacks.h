/* The subscriber of CUPTI's callbacks, which hands each to the modules that it concerns. They stay
 * on during a pause, so that calls are told apart by the switches as they begin. */
#ifndef RANKTRACE_CUPTI_CALLBACKS_H
#define RANKTRACE_CUPTI_CALLBACKS_H

#include "core/options.h"

/* For the one thread that attaches or releases CUPTI, in this order. Subscribing gives false with a
 * failure (core/failure.h). The options must last. */
bool callbacks_subscribe(const struct options *options);
void callbacks_enable(bool driver_is_up);
void callbacks_unsubscribe(void);

/* Callbacks do nothing from here on. Also in the child of a fork. */
void callbacks_ignore(void);

/* The rest is for any thread. After this each call looks at the switches, until they have stood
 * still for a while. */
void callbacks_unsettle(void);

bool callbacks_saw_context(void);

#endif
