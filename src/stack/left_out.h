/* Which frames say nothing about the program: ours, MPI's and CUDA's. */
#ifndef RANKTRACE_STACK_LEFT_OUT_H
#define RANKTRACE_STACK_LEFT_OUT_H

#include "stack/images.h"

/* Async-signal-safe. */
enum image_role role_of_module(const char *path);

/* For what is linked into the program's own modules: the static CUDA runtime, the templates of its
 * header and the stubs that nvcc writes. `function` is demangled. */
bool function_is_left_out(const char *function, const char *file);

bool function_is_launch_stub(const char *function);

/* nvcc gives each kernel a host function of the kernel's name, which only calls its stub. One
 * thread. */
bool stub_is_of(const char *stub, const char *function);

#endif
