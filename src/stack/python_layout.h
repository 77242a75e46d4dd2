/* Where CPython keeps what a stack is read from, as byte offsets in a 64-bit build with the GIL.
 * tests/frames compares what is read through them with what each version says. */
#ifndef RANKTRACE_STACK_PYTHON_LAYOUT_H
#define RANKTRACE_STACK_PYTHON_LAYOUT_H

/* A field that a version does not have is 0. */
/* clang-format off */
#define PYTHON_LAYOUT(F) /* 3.9 3.10 3.11 3.12 3.13 */ \
    F(minor,               9,  10,  11,  12,  13) \
    F(thread_id,         176, 176, 152, 136, 152) \
    F(thread_frame,       24,  24,   0,   0,  72) \
    F(thread_cframe,       0,   0,  56,  56,   0) \
    F(cframe_frame,        0,   0,   8,   0,   0) \
    F(frame_code,         32,  32,  32,   0,   0) \
    F(frame_previous,     24,  24,  48,   8,   8) \
    F(frame_position,    104,  96,  56,  56,  56) \
    F(frame_is_entry,      0,   0,  68,   0,   0) \
    F(frame_owner,         0,   0,   0,  70,  70) \
    F(code_first_line,    40,  40,  72,  68,  68) \
    F(code_version,        0,   0,   0,  92,  92) \
    F(code_file,         104, 104, 112, 112, 112) \
    F(code_name,         112, 112, 128, 128, 128) \
    F(code_lines,        120, 120, 136, 136, 136) \
    F(code_size,         176, 176, 184, 192, 200) /* from 3.11, the instructions follow */ \
    F(text_ascii,         48,  48,  48,  40,  40) \
    F(text_compact,       72,  72,  72,  56,  56)

/* What all versions have in common. */
#define PYTHON_CONSTANTS(F) \
    F(OBJECT_TYPE, 8) F(OBJECT_SIZE, 16) F(TYPE_SIZE, 32) F(TEXT_STATE, 32) F(BYTES_DATA, 32) \
    F(THREAD_NEXT, 8) F(OWNED_BY_C_STACK, 3)
/* clang-format on */

#define AS_FIELD(name, ...) unsigned char name;
struct python_layout {
    PYTHON_LAYOUT(AS_FIELD)
};
#undef AS_FIELD

#define AS_CONSTANT(name, value) PYTHON_##name = (value),
enum { PYTHON_CONSTANTS(AS_CONSTANT) };
#undef AS_CONSTANT

/* NULL for a version that is not known. */
const struct python_layout *python_layout_of(int major, int minor);

#endif
