/* How a traced test program checks what it is given: it says what failed, and exits with 3. */
#ifndef RANKTRACE_TESTS_EXPECT_H
#define RANKTRACE_TESTS_EXPECT_H

#include <stdio.h>
#include <unistd.h>

#define EXPECT(holds) ((holds) ? (void)0 : (fprintf(stderr, "failed: %s\n", #holds), _exit(3)))

#endif
