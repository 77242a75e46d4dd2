#include "stack/python_walk.h"

#include "stack/python_code.h"

uintptr_t python_top_of(const struct python_layout *layout, struct python_reader *reader,
                        uintptr_t thread)
{
    if (layout->thread_frame)
        return python_word(reader, thread + layout->thread_frame);
    uintptr_t cframe = python_word(reader, thread + layout->thread_cframe);
    return cframe ? python_word(reader, cframe + layout->cframe_frame) : 0;
}

/* In two-byte units from the start of the code. */
static inline ptrdiff_t position_of(const struct python_layout *layout,
                                    struct python_reader *reader, uintptr_t frame, uintptr_t code)
{
    if (layout->minor >= 11)
        return (ptrdiff_t)(python_word(reader, frame + layout->frame_position) - code -
                           layout->code_size) /
               2;
    int32_t last = python_int(reader, frame + layout->frame_position);
    return layout->minor == 9 && last > 0 ? last / 2 : last;
}

/* Up to 3.10 each frame has its own activation. In 3.11 the outermost frame of one is flagged, and
 * from 3.12 a frame without code follows it, which lies on the native stack. */
size_t python_walk(const struct python_interpreter *python, struct python_reader *reader,
                   uintptr_t top, struct python_frame *frames, size_t most)
{
    const struct python_layout *layout = &python->layout;
    size_t count = 0;
    /* A stale pointer can close the chain into a ring. */
    for (size_t steps = 3 * most + 8; top && steps && !reader->failed; steps--) {
        uintptr_t frame = top;
        uintptr_t address = python_word(reader, frame + layout->frame_code);
        top = python_word(reader, frame + layout->frame_previous);
        ptrdiff_t position = position_of(layout, reader, frame, address);
        if (layout->frame_owner &&
            python_byte(reader, frame + layout->frame_owner) == PYTHON_OWNED_BY_C_STACK) {
            if (count)
                frames[count - 1].begins_activation = true;
            continue;
        }
        if (count == most)
            break;
        bool is_entry =
            layout->minor <= 10 ||
            (layout->minor == 11 && python_byte(reader, frame + layout->frame_is_entry));
        const struct python_code *code = python_code_at(python, reader, address);
        if (code && !code->hidden)
            frames[count++] =
                (struct python_frame){code->id, python_code_line(code, position), is_entry};
    }
    return count;
}
