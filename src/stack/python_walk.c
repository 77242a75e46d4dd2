#include "stack/python_walk.h"

#include "stack/python_code.h"

struct python_top python_top_of(const struct python_layout *layout, struct python_reader *reader,
                                uintptr_t thread)
{
    struct python_top top = {0};
    if (layout->thread_frame)
        top.frame = python_word(reader, thread + layout->thread_frame);
    if (layout->thread_cframe)
        top.cframe = python_word(reader, thread + layout->thread_cframe);
    if (!layout->thread_frame && top.cframe)
        top.frame = python_word(reader, top.cframe + layout->cframe_frame);
    return top;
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

static void end_activation(struct python_frame *frames, size_t from, size_t until, uintptr_t address)
{
    for (size_t i = from; i < until; i++)
        frames[i].native_stack = address;
    if (from < until)
        frames[until - 1].begins_activation = true;
}

/* Up to 3.10 each frame has its own activation. In 3.11 the outermost frame of one is flagged, and
 * from 3.12 a frame without code follows it, which lies on the native stack. */
size_t python_walk(const struct python_interpreter *python, struct python_reader *reader,
                   struct python_top top, struct python_frame *frames, size_t most)
{
    const struct python_layout *layout = &python->layout;
    bool own = reader->access != PYTHON_COPIED;
    uintptr_t cframe = own && layout->minor <= 11 ? top.cframe : 0;
    size_t count = 0;
    size_t settled = 0;
    /* A stale pointer can close the chain into a ring. */
    for (size_t steps = 3 * most + 8; top.frame && steps && !reader->failed; steps--) {
        uintptr_t frame = top.frame;
        uintptr_t address = python_word(reader, frame + layout->frame_code);
        top.frame = python_word(reader, frame + layout->frame_previous);
        ptrdiff_t position = position_of(layout, reader, frame, address);
        if (layout->frame_owner &&
            python_byte(reader, frame + layout->frame_owner) == PYTHON_OWNED_BY_C_STACK) {
            end_activation(frames, settled, count, own ? frame : 0);
            settled = count;
            continue;
        }
        if (count == most)
            break;
        bool is_entry = layout->minor <= 10 ||
                        (layout->minor == 11 && python_byte(reader, frame + layout->frame_is_entry));
        const struct python_code *code = python_code_at(python, reader, address);
        if (code && !code->hidden)
            frames[count++] = (struct python_frame){
                .code = code->id, .line = python_code_line(code, position), .native_stack = cframe};
        if (code && is_entry) {
            end_activation(frames, settled, count, cframe);
            settled = count;
            if (cframe && top.frame)
                cframe = python_word(reader, cframe + layout->cframe_previous);
        }
    }
    return count;
}
