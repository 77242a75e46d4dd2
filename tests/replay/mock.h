/* A stand-in for libcuda and libcupti. It plays back the tape that TAPE names, or does as a script
 * says (script.h). FAULT names one thing for it to do wrong, or to do as CUPTI does under pressure:
 * see the calls of mock_fault. */
#ifndef RANKTRACE_TESTS_MOCK_H
#define RANKTRACE_TESTS_MOCK_H

#include "tape.h"

#include <stdbool.h>

bool mock_fault(const char *name);

/* The entry after `entry`, or the first if that is NULL. NULL at the end. */
const struct tape_entry *tape_next(const struct tape_entry *entry);

/* What is added to the tape's times and correlation ids. */
uint64_t mock_time_shift(void);
uint32_t mock_correlation_shift(void);

/* Makes the tape's callbacks. `set_clock` gets the time of each, which the process's monotonic
 * clock must show while it lasts, and 0 at the end. `now` is that clock's present. Gives the last
 * time. */
uint64_t mock_play(uint64_t now, void (*set_clock)(uint64_t time));

/* From here on a flush delivers the tape's activities. */
void mock_finish_work(void);

/* Tells the subscriber, if it asked. */
void mock_callback(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data);

/* Aborts after cuptiFinalize until the next subscription: the real CUPTI would come back to life,
 * or crash. */
void mock_require_attached(void);

/* Each part's share of cuptiFinalize. The ids of calls and graphs begin anew. */
void mock_finalize_activities(void);
void mock_finalize_script(void);

/* Whether CUPTI is attached, and whether it records kernels. */
bool mock_is_attached(void);
bool mock_records_kernels(void);

/* The subscriber's clock. */
uint64_t mock_now(void);

/* The next flush delivers a copy, if that kind is enabled. */
void mock_activity(const void *record, size_t size);

/* As CUPTI does at a launch, so that it has room for the record. */
void mock_ask_for_buffer(void);

#endif
