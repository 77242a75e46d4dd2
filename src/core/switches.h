/* Which parts of the recording are on at this moment. Options, the program and commands from
 * outside all throw these switches; each recorder follows its own. Every change is kept in the
 * journal, and becomes the rows of /windows. Any thread; errno is kept. */
#ifndef RANKTRACE_CORE_SWITCHES_H
#define RANKTRACE_CORE_SWITCHES_H

#include <stdatomic.h>
#include <stdbool.h>

/* Spools store a part's position in this list, so new parts go at the end. */
#define PARTS(P) P(mpi) P(cuda) P(gpu) P(ranges) P(cpu) P(pc_sampling) P(counters)

enum {
#define P(name) PART_NUMBER_##name,
    PARTS(P)
#undef P
        PART_COUNT
};

/* A set of parts is these, or-ed. */
enum {
#define P(name) PART_##name = 1 << PART_NUMBER_##name,
    PARTS(P)
#undef P
        ALL_PARTS = (1 << PART_COUNT) - 1
};

/* Those that need CUPTI. */
enum { CUPTI_PARTS = PART_cuda | PART_gpu | PART_pc_sampling | PART_counters };

const char *part_name(int number);

/* The parts named between commas, or "all". -1 is a failure (failure.h) that names the choices. */
int parts_parse(const char *names);

/* A part that is warm runs as if it were on, but what it yields is not kept. */
enum switch_position { SWITCH_OFF, SWITCH_WARM, SWITCH_ON };

/* Before switches_begin: the parts that will begin on, as far as that is known. */
void switches_expect(unsigned on);

/* Once the spool is open. Parts outside `asked_for` stay off for good. Those in `on` begin on,
 * unless they have been switched already. Until then every part counts as on, or as expected. */
void switches_begin(unsigned asked_for, unsigned on);

unsigned switches_asked_for(void);

/* `by` says who did it, in a word or two for the trace, and must last. */
void switches_set(unsigned parts, enum switch_position position, const char *by);

/* These parts go off for good. */
void switches_withdraw(unsigned parts, const char *by);

/* Whether any part has been on since switches_begin. */
bool switches_were_on(void);

/* The switches stay as they are from here on. */
void switches_end(void);

/* `follow` is called at once and after each change, by the thread that made it and under a lock. So
 * it only takes note, or rings the bell (bell.h): that thread may be inside any call. */
void switches_listen(void (*follow)(void));

/* `prepare` is called with the parts that are about to come on or warm, before their window opens,
 * by the same thread and under the same lock. It may take a bounded time. There is room for one. */
void switches_prepare_with(void (*prepare)(unsigned parts));

extern atomic_uint switched_on, switched_warm;

static inline bool switch_is_on(unsigned part)
{
    return atomic_load_explicit(&switched_on, memory_order_relaxed) & part;
}

static inline bool switch_is_on_or_warm(unsigned part)
{
    return (switched_on | switched_warm) & part;
}

#endif
