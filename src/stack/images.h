/* Tells apart everything that has ever been loaded at an address. An image is one executable or
 * library at one place. It is remembered for good, so a code address that carries its image's
 * number keeps its meaning after the library is unloaded and another takes its place. Any thread.
 */
#ifndef RANKTRACE_STACK_IMAGES_H
#define RANKTRACE_STACK_IMAGES_H

#include "stack/modules.h"

#include <stdatomic.h>

enum image_role {
    IMAGE_PROGRAM,
    /* From here on their frames are left out of stacks. */
    IMAGE_TOOL,    /* ranktrace and its unwinder, CUPTI or the driver */
    IMAGE_RUNTIME, /* of MPI or CUDA */
    IMAGE_MPI4PY
};

struct image {
    uintptr_t start, end; /* of its code */
    uintptr_t bias, header;
    const uint8_t *frame_index; /* .eh_frame_hdr, or NULL */
    uintptr_t mark_at;          /* eight bytes of its first page that other builds do not share */
    uint64_t mark;
    int64_t met; /* when it was first seen, in nanoseconds since 1970 */
    uint32_t number;
    enum image_role role;
    bool permanent;               /* it was loaded with the program */
    _Atomic uint64_t listed;      /* the loader's count of changes when it last listed this */
    _Atomic uint32_t path, build; /* for whoever describes it in the journal */
    char build_id[BUILD_ID_SIZE];
    char name[]; /* the loader's; empty for the executable */
};

/* An address in the low bits and its image's number, or 0, in the high ones. */
typedef uint64_t code_address;
enum { CODE_ADDRESS_BITS = 48 };

static inline uintptr_t code_place(code_address code)
{
    return code & ((UINT64_C(1) << CODE_ADDRESS_BITS) - 1);
}

static inline code_address code_in(const struct image *image, uintptr_t address)
{
    return (image ? (uint64_t)image->number << CODE_ADDRESS_BITS : 0) | code_place(address);
}

static inline bool image_holds(const struct image *image, uintptr_t address)
{
    return image && address - image->start < image->end - image->start;
}

/* Before the rest; again does no harm. glibc's _dl_find_object is used where it exists (2.35). */
void images_start(void);

/* The image whose code is at the address now, or NULL. With `in_handler` it is async-signal-safe;
 * without _dl_find_object it then knows only what was loaded at the last images_refresh. */
struct image *image_at(uintptr_t address, bool in_handler);
void images_refresh(void);

/* NULL if it had none. Async-signal-safe. */
struct image *image_of(code_address code);

#endif
