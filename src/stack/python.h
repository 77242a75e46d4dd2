/* The Python frames of a thread, read from CPython's memory without the GIL and without linking
 * libpython. Any thread; errno is kept. Where there is no interpreter, or one whose layout is not
 * known, there are no frames. */
#ifndef RANKTRACE_STACK_PYTHON_H
#define RANKTRACE_STACK_PYTHON_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Plain data that stays valid for good, even when the interpreter frees the code. */
struct python_frame {
    uint32_t code; /* never 0; equal for equal code; see python_function and python_file */
    int32_t line;  /* or 0 */
    /* One activation of the evaluation function runs one or more Python frames. This frame is the
     * outermost of its activation, so the next one belongs to the next activation outwards. */
    bool begins_activation;
};

/* Looks for an interpreter, unless one has been found or nothing has been loaded since the last
 * look; notes one that cannot be read. It takes the loader's lock. Call it at the start, whenever a
 * native address is seen for the first time, and now and then while sampling. */
void python_find(void);

/* Whether a readable interpreter has been found. Async-signal-safe. */
bool python_present(void);

/* The calling thread's frames, innermost first; the outer ones are left out if there are more than
 * `most`. With `most` 1 this is the cheap way to the current line. No lock and no system call. */
size_t python_frames(struct python_frame *frames, size_t most);

/* The same for a signal handler, which may have interrupted the interpreter in the middle of a
 * call or return. Async-signal-safe. */
size_t python_frames_in_handler(struct python_frame *frames, size_t most);

/* Those of another thread, named by its pthread_t. The caller must make sure that it has not run
 * meanwhile. Not for a signal handler. */
size_t python_frames_of(uintptr_t pthread, struct python_frame *frames, size_t most);

/* The frames of the thread that waits for the calling one, innermost first, or none if that cannot
 * be told. They belong outside of all the caller's own frames, native and Python. `has_own` says
 * whether python_frames found any: such a thread borrows only if it is one of PyTorch's autograd
 * workers. Not for a signal handler. */
size_t python_borrowed_frames(struct python_frame *frames, size_t most, bool has_own);

/* Whether a native address lies in the evaluation function, the part that the compiler has moved
 * out as cold included. Async-signal-safe. */
bool python_is_evaluation(uintptr_t address);

/* The qualified name (before 3.11 the plain one) and the file, in UTF-8 unless the file's name is
 * not. They stay valid for good. */
const char *python_function(uint32_t code);
const char *python_file(uint32_t code);

#endif
