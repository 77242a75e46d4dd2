#include "stack/context_tree.h"

#include "core/journal.h"
#include "core/notes.h"
#include "stack/id_table.h"
#include "stack/image_names.h"

#include <errno.h>

/* Recursion that branches has more paths than any memory. So many frames take up to 100 MB. */
enum { MAX_FRAMES = 1000000 };

static struct {
    struct id_table frames; /* by what the frame is, and by its kind and parent */
    atomic_uint count;
} tree = {.frames = ID_TABLE_EMPTY};

static struct frame_record describe(enum frame_origin origin, uint64_t what)
{
    struct frame_record frame = {.origin = origin};
    if (origin == FRAME_OF_PYTHON || origin == FRAME_BORROWED) {
        frame.function = journal_text(python_function((uint32_t)(what >> 32)));
        frame.file = journal_text(python_file((uint32_t)(what >> 32)));
        frame.line = (uint32_t)what;
    } else if (origin != FRAME_FOR_MISSING) {
        struct image *image = image_of(what);
        frame.offset = (int64_t)(code_place(what) - (image ? image->bias : 0));
        if (image)
            image_name(image, &frame);
    }
    return frame;
}

/* Two threads may both describe a new frame. The merge joins equal ones. */
static __attribute__((noinline)) uint32_t add_frame(uint32_t parent, enum frame_origin origin,
                                                    uint64_t what)
{
    int saved_errno = errno;
    struct frame_record frame = describe(origin, what);
    frame.parent = parent;
    uint32_t id = journal_frame(frame);
    id_table_add(&tree.frames, what, (uint64_t)origin << 32 | parent, id);
    if (++tree.count == MAX_FRAMES)
        note("new call paths keep only their innermost frame: a rank has reached %d frames",
             MAX_FRAMES);
    errno = saved_errno;
    return id;
}

static inline uint32_t frame_under(uint32_t parent, enum frame_origin origin, uint64_t what)
{
    uint32_t id = id_table_find(&tree.frames, what, (uint64_t)origin << 32 | parent);
    return id ? id : add_frame(parent, origin, what);
}

/* A way down the tree. Once the tree is full, it may leave it. */
struct descent {
    uint32_t frame;
    bool outside;
    enum frame_origin origin; /* of the last step */
    uint64_t what;
};

static inline void descend(struct descent *descent, enum frame_origin origin, uint64_t what)
{
    descent->origin = origin;
    descent->what = what;
    if (descent->outside)
        return;
    uint32_t id = id_table_find(&tree.frames, what, (uint64_t)origin << 32 | descent->frame);
    descent->outside = !id && tree.count >= MAX_FRAMES;
    descent->frame = id || descent->outside ? id : add_frame(descent->frame, origin, what);
}

static uint64_t python_word(const struct python_frame *frame)
{
    return (uint64_t)frame->code << 32 | (uint32_t)(frame->line > 0 ? frame->line : 0);
}

static inline bool is_left_out(code_address code)
{
    const struct image *image = image_of(code);
    return image && image->role != IMAGE_PROGRAM;
}

/* Which frames are used, and how they pair up. Activations are counted from the innermost. */
struct pairing {
    size_t first, end;               /* the native frames that are kept */
    size_t first_paired, end_paired; /* the evaluation frames among these give way */
    size_t python_paired;            /* the Python frames that take their places */
    bool cut;
};

static size_t count_evaluations(const struct taken_stack *stack, size_t end)
{
    size_t count = 0;
    for (size_t i = 0; i < end; i++)
        count += python_is_evaluation(code_place(stack->native[i]));
    return count;
}

/* A signal may find the evaluation function before it has linked its first frame, or after it has
 * unlinked its last. */
static bool innermost_is_empty(const struct taken_stack *stack, const struct pairing *pairing)
{
    if (stack->of_call || pairing->cut)
        return false;
    size_t activations = 0;
    for (size_t i = 0; i < stack->python_count; i++)
        activations += stack->python[i].begins_activation;
    return count_evaluations(stack, pairing->end) == activations + 1;
}

static void pair_with_python(const struct taken_stack *stack, struct pairing *pairing)
{
    bool skip = innermost_is_empty(stack, pairing);
    size_t used = 0;
    for (size_t i = 0; i < pairing->end && used < stack->python_count; i++) {
        if (!python_is_evaluation(code_place(stack->native[i])))
            continue;
        if (skip) {
            skip = false;
            continue;
        }
        if (used == 0)
            pairing->first_paired = i;
        while (used < stack->python_count && !stack->python[used++].begins_activation)
            continue;
        pairing->end_paired = i + 1;
    }
    pairing->python_paired = used;
    if (stack->python_cut && used == stack->python_count)
        pairing->end = pairing->end_paired;
    if (!stack->of_call || used == 0)
        return;

    /* A call that Python makes through a binding ends at its line, not in the interpreter. */
    const struct image *interpreter = image_of(stack->native[pairing->first_paired]);
    size_t first = 0;
    while (first < pairing->first_paired &&
           (is_left_out(stack->native[first]) || image_of(stack->native[first]) == interpreter))
        first++;
    if (first == pairing->first_paired)
        pairing->first = first;
}

uint32_t context_tree_add(const struct taken_stack *stack)
{
    bool native_cut = stack->native_count && stack->native[stack->native_count - 1] == UNWIND_CUT;
    struct pairing pairing = {.end = stack->native_count - native_cut,
                              .cut = native_cut || stack->python_cut};
    if (!stack->of_call)
        images_refresh();
    if (stack->python_count)
        pair_with_python(stack, &pairing);

    struct descent descent = {0};
    for (size_t i = stack->borrowed_count; i-- > 0;)
        descend(&descent, FRAME_BORROWED, python_word(&stack->borrowed[i]));
    if (pairing.cut)
        descend(&descent, FRAME_FOR_MISSING, 0);
    size_t python = stack->python_count;
    while (python > pairing.python_paired)
        descend(&descent, FRAME_OF_PYTHON, python_word(&stack->python[--python]));
    for (size_t i = pairing.end; i-- > pairing.first;) {
        code_address code = stack->native[i];
        if (i < pairing.end_paired && i >= pairing.first_paired &&
            python_is_evaluation(code_place(code))) {
            do
                descend(&descent, FRAME_OF_PYTHON, python_word(&stack->python[--python]));
            while (python > 0 && !stack->python[python - 1].begins_activation);
        } else if (!is_left_out(code)) {
            descend(&descent, FRAME_NATIVE, code);
        }
    }
    if (!descent.outside)
        return descent.frame;
    return frame_under(frame_under(0, FRAME_FOR_MISSING, 0), descent.origin, descent.what);
}

size_t context_tree_path(uint32_t frame, code_address *frames, size_t most)
{
    size_t count = 0;
    for (const struct id_slot *slot;
         count < most && (slot = id_table_slot_of(&tree.frames, frame)) &&
         slot->second >> 32 == FRAME_NATIVE;
         frame = (uint32_t)slot->second)
        frames[count++] = slot->first;
    return count;
}

uint32_t context_tree_add_site(code_address code)
{
    return frame_under(0, FRAME_NATIVE, code);
}

uint32_t context_tree_add_python_site(const struct python_frame *frame)
{
    return frame_under(0, FRAME_OF_PYTHON, python_word(frame));
}
