/* Lets a program choose what is recorded:
 *
 *     ranktrace_start();                     ranktrace_stop();
 *     ranktrace_start_parts("cuda,gpu");     ranktrace_stop_parts("mpi");
 *     ranktrace_detach();                    stops, and releases CUPTI
 *     ranktrace_next_iteration();            at the top of each one, for --iterations
 *
 * These act on all threads of the calling process. The parts are those of --parts.
 *
 * And lets a framework label its CUDA calls with its own correlation ids:
 *
 *     ranktrace_push_id(operation_id);
 *     launch_kernels();
 *     ranktrace_pop_id();
 *
 * Each thread has a stack of ids. A CUDA call gets the one on top, as /cuda/calls.external_id in
 * the trace. That column is signed, and -1 there means no id.
 *
 * This header is all that it takes, in C or C++: nothing is linked, and in a process without
 * ranktrace the functions do nothing. Any thread may call them at any time, and errno is kept. */
#ifndef RANKTRACE_H
#define RANKTRACE_H

#include <stdint.h>

#if defined(__linux__) && defined(__GNUC__) && !defined(__CUDA_ARCH__)

#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>

/* Weak, because before glibc 2.34 these are in libdl, which only a program that uses CUDA is sure
 * to have. */
static void *ranktrace_internal_dlopen(const char *, int) __attribute__((weakref("dlopen")));
static void *ranktrace_internal_dlsym(void *, const char *) __attribute__((weakref("dlsym")));
static char *ranktrace_internal_dlerror(void) __attribute__((weakref("dlerror")));

/* A null path is the program, with all that was preloaded. */
static inline void *ranktrace_internal_find_in(const char *path, const char *name)
{
    void *library = ranktrace_internal_dlopen(path, RTLD_LAZY);
    void *function = library ? ranktrace_internal_dlsym(library, name) : library;
    if (!function)
        ranktrace_internal_dlerror();
    return function;
}

/* A library that CUDA is told to load may not be there yet, and its symbols are never global. */
static inline void *ranktrace_internal_find(const char *name)
{
    if (!ranktrace_internal_dlopen || !ranktrace_internal_dlsym || !ranktrace_internal_dlerror)
        return NULL;
    int saved_errno = errno;
    const char *injected = getauxval(AT_SECURE) ? NULL : getenv("CUDA_INJECTION64_PATH");
    void *function = ranktrace_internal_find_in(NULL, name);
    if (!function && injected && strstr(injected, "libranktrace"))
        function = ranktrace_internal_find_in(injected, name);
    errno = saved_errno;
    return function;
}

/* `*known` is null before the first search, and its own address after one that found nothing. */
static inline void *ranktrace_internal_function(void **known, const char *name)
{
    void *function = __atomic_load_n(known, __ATOMIC_ACQUIRE);
    if (!function) {
        function = ranktrace_internal_find(name);
        __atomic_store_n(known, function ? function : known, __ATOMIC_RELEASE);
    }
    return function == known ? NULL : function;
}

/* Pauses all that is recorded of GPUs, and has CUPTI released at the end of a later CUDA call.
 * Gives 1 if it is released by now, and may be called again to ask. Recording again attaches it. */
static inline int ranktrace_detach(void)
{
    static void *known;
    void *found = ranktrace_internal_function(&known, "ranktrace_detach");
    int (*detach)(void);
    memcpy(&detach, &found, sizeof detach);
    return detach ? detach() : 1;
}

static inline void ranktrace_push_id(uint64_t id)
{
    static void *known;
    void *found = ranktrace_internal_function(&known, "ranktrace_push_id");
    void (*push)(uint64_t);
    memcpy(&push, &found, sizeof push);
    if (push)
        push(id);
}

static inline void ranktrace_internal_call(void **known, const char *name)
{
    void *found = ranktrace_internal_function(known, name);
    void (*call)(void);
    memcpy(&call, &found, sizeof call);
    if (call)
        call();
}

static inline void ranktrace_internal_switch(void **known, const char *name, const char *parts)
{
    void *found = ranktrace_internal_function(known, name);
    void (*call)(const char *);
    memcpy(&call, &found, sizeof call);
    if (call)
        call(parts);
}

/* A pop of an empty stack does nothing. */
static inline void ranktrace_pop_id(void)
{
    static void *known;
    ranktrace_internal_call(&known, "ranktrace_pop_id");
}

static inline void ranktrace_start_parts(const char *parts)
{
    static void *known;
    ranktrace_internal_switch(&known, "ranktrace_start_parts", parts);
}

static inline void ranktrace_stop_parts(const char *parts)
{
    static void *known;
    ranktrace_internal_switch(&known, "ranktrace_stop_parts", parts);
}

static inline void ranktrace_next_iteration(void)
{
    static void *known;
    ranktrace_internal_call(&known, "ranktrace_next_iteration");
}

#else

static inline int ranktrace_detach(void)
{
    return 1;
}

static inline void ranktrace_push_id(uint64_t id)
{
    (void)id;
}

static inline void ranktrace_pop_id(void)
{
}

static inline void ranktrace_start_parts(const char *parts)
{
    (void)parts;
}

static inline void ranktrace_stop_parts(const char *parts)
{
    (void)parts;
}

static inline void ranktrace_next_iteration(void)
{
}

#endif

static inline void ranktrace_start(void)
{
    ranktrace_start_parts("all");
}

static inline void ranktrace_stop(void)
{
    ranktrace_stop_parts("all");
}

#endif
