/* Reads the parameters of a CUDA call, whatever the function, into one struct. Pure.
 *
 * A list of parameters has one word for each, in order:
 *
 *     width          8 bytes, for the argument of that name; `_` is for none
 *     flags:4        so many bytes
 *     *address       a pointer to 8 bytes that a successful call has written
 *     &structure:64  so many bytes, of which the address is kept */
#ifndef RANKTRACE_CUPTI_API_ARGUMENTS_H
#define RANKTRACE_CUPTI_API_ARGUMENTS_H

#include "core/records.h"

#include <stdbool.h>
#include <stddef.h>

/* clang-format off */
#define API_ARGUMENTS(A) \
    A(kind) A(stream) A(event) A(context) A(device) A(flags) A(priority) A(value) \
    A(address) A(source) A(destination) A(width) A(height) A(depth) A(pitch) A(levels) A(element_bytes) A(in_elements) \
    A(function) A(shared) A(grid_x) A(grid_y) A(grid_z) A(block_x) A(block_y) A(block_z) A(cluster_x) A(cluster_y) A(cluster_z) \
    A(structure) A(count) A(sources) A(destinations) A(sizes)
/* clang-format on */

/* What a call does not give is 0, except that `width` and `device` are -1, and `height`, `depth`,
 * `levels`, `element_bytes` and `count` are 1. */
struct api_arguments {
#define A(name) int64_t name;
    API_ARGUMENTS(A)
#undef A
    bool has_stream, succeeded;
};

/* Fills in what lies behind a pointer, for the call's operation number `index`. */
typedef void api_expander(struct api_arguments *arguments, int64_t index);

enum { API_MAX_PARAMETERS = 12 };

/* Sorted into plain 8-byte values, plain 4-byte values and the rest, so that reading the first two
 * takes no decision for each. */
struct api_layout {
    uint8_t wide, plain, count; /* where each of the three ends */
    bool has_stream;
    struct api_parameter {
        uint16_t from, to; /* offsets in the two structs */
        uint8_t size;
        char access; /* '*', '&' or 0 */
    } parameters[API_MAX_PARAMETERS];
};

/* False if a word names no argument. */
bool api_layout_parse(const char *words, bool then_stream, struct api_layout *layout);

/* Where the argument lies among the parameters, or -1. */
#define API_PLACE(layout, name) api_layout_place(layout, offsetof(struct api_arguments, name))
int api_layout_place(const struct api_layout *layout, size_t argument);

void api_arguments_read(const struct api_layout *layout, const void *parameters, int kind,
                        bool succeeded, struct api_arguments *arguments);

/* width * height * depth * `unit`, or -1 if that is unknown or no size at all. */
int64_t api_volume(const struct api_arguments *arguments, int64_t unit);

#endif
