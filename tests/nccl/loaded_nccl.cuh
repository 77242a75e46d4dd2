/* Calls a NCCL that is loaded at run time, since it may exist only inside a Python package. */
#ifndef RANKTRACE_TESTS_LOADED_NCCL_CUH
#define RANKTRACE_TESTS_LOADED_NCCL_CUH

#include "../programs/cuda_calls.cuh"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

enum { UINT8 = 1, INT32 = 2, INT64 = 4, FLOAT32 = 7, FLOAT64 = 8, SUM = 0 };

struct unique_id {
    char bytes[128];
};

static void *library;

/* Counts must be passed as size_t. */
template <typename... Arguments> static int nccl(const char *name, Arguments... arguments)
{
    void *function = dlsym(library, name);
    return function ? ((int (*)(Arguments...))function)(arguments...) : -1;
}

/* Ranks that share a GPU must pass for two hosts. */
static void load_nccl(const char *path, int rank)
{
    setenv("NCCL_HOSTID", rank ? "second" : "first", 1);
    library = path ? dlopen(path, RTLD_NOW) : NULL;
    if (!library) {
        fprintf(stderr, "no NCCL: %s\n", dlerror());
        exit(3);
    }
}

#endif
