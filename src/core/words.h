/* Texts and numbers as a row of NUL-terminated words. Reading past the end gives "" and 0, so no
 * input can do harm. Running out of memory is a failure (failure.h). Pure. */
#ifndef RANKTRACE_CORE_WORDS_H
#define RANKTRACE_CORE_WORDS_H

#include "core/array.h"

void words_put(struct bytes *out, const char *text);
void words_put_numbers(struct bytes *out, const int64_t *numbers, size_t count);

#define WORDS_PUT_NUMBERS(out, ...)                                                                \
    words_put_numbers(out, (const int64_t[]){__VA_ARGS__},                                         \
                      COUNT_OF(((const int64_t[]){__VA_ARGS__})))

/* What is yet to be read. */
struct words {
    const char *at;
    size_t left;
};

static inline struct words words_in(const struct bytes *bytes)
{
    return (struct words){(const char *)bytes->at, bytes->count};
}

const char *words_next(struct words *words);
int64_t words_number(struct words *words);

#endif
