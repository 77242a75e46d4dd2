/* cmocka, and seeded random numbers. */
#ifndef RANKTRACE_TESTS_UNIT_H
#define RANKTRACE_TESTS_UNIT_H

#include "core/array.h"
#include "core/failure.h"
#include "core/hash.h"

/* cmocka.h needs these first, and has a fail of its own. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#undef fail

#include <cmocka.h>

#define TEST(name) static void name(void **state __attribute__((unused)))
#define RUN(...)                                                                                   \
    int main(void)                                                                                 \
    {                                                                                              \
        const struct CMUnitTest tests[] = {__VA_ARGS__};                                           \
        return cmocka_run_group_tests(tests, NULL, NULL);                                          \
    }
#define CASE(name) cmocka_unit_test(name)

static inline uint64_t random_word(void)
{
    static uint64_t draws;
    return hash_mix(hash_mix(++draws, 20261225), 0);
}

static inline int64_t random_below(int64_t limit)
{
    return (int64_t)(random_word() % (uint64_t)limit);
}

static inline void assert_failure_names(const char *cause)
{
    const char *text = failure() ? failure() : "no failure";
    if (!strstr(text, cause))
        fail_msg("\"%s\" does not name \"%s\"", text, cause);
    failure_clear();
}

#endif
