/* How a traced test program calls CUDA and NCCL. It fails as expect.h does. */
#ifndef RANKTRACE_TESTS_CUDA_CALLS_CUH
#define RANKTRACE_TESTS_CUDA_CALLS_CUH

#include "expect.h"

#include <dlfcn.h>

#define OK(call) expect_success((int)(call), #call)

/* Looked up late, so that the program also links and starts where there is no driver. */
#define DRIVER(name) ((decltype(&(name)))dlsym(dlopen("libcuda.so.1", RTLD_NOW), #name))

inline void expect_success(int result, const char *call)
{
    if (result != 0)
        fprintf(stderr, "%s gave %d\n", call, result);
    EXPECT(result == 0);
}

#endif
