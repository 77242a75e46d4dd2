#include "stack/call_site.h"

#include "core/journal.h"
#include "core/notes.h"
#include "stack/context_tree.h"

#include <errno.h>
#include <stdlib.h>

enum { MAX_PYTHON_DEPTH = 256, MAX_DIGESTS = 1 << 18 };

/* Too large for a small thread stack. */
struct workspace {
    code_address native[UNWIND_MAX_DEPTH];
    struct python_frame python[MAX_PYTHON_DEPTH + 1], borrowed[MAX_PYTHON_DEPTH];
};

struct id_table sites_by_address = ID_TABLE_EMPTY;

static struct {
    atomic_bool stacks;
    pthread_key_t workspace;
    struct id_table by_frame;  /* and callee */
    struct id_table by_digest; /* of callee and stack; it saves the way down the tree */
    atomic_uint digests;
    _Atomic uint32_t newest_image;
} sites = {.by_frame = ID_TABLE_EMPTY, .by_digest = ID_TABLE_EMPTY};

static uint32_t site_at_frame(const struct callee *callee, uint32_t frame)
{
    uint32_t site = id_table_find(&sites.by_frame, (uintptr_t)callee, frame);
    if (!site) {
        site = journal_site(callee->table, callee->name, callee->success, frame);
        id_table_add(&sites.by_frame, (uintptr_t)callee, frame, site);
    }
    return site;
}

/* A program may load an interpreter at any time. Its code is then in an image that is new. */
static void look_for_python(const code_address *frames, size_t count)
{
    uint32_t newest = 0;
    for (size_t i = 0; i < count; i++)
        if (frames[i] >> CODE_ADDRESS_BITS > newest)
            newest = (uint32_t)(frames[i] >> CODE_ADDRESS_BITS);
    if (newest > sites.newest_image) {
        python_find();
        sites.newest_image = newest;
    }
}

/* The number of innermost frames that a callback adds. The runtime's function calls the driver's
 * hook itself, so it is the first frame beyond the tools, also where it is linked into a program
 * without symbols. */
static size_t frames_of_callback(const code_address *frames, size_t count, bool of_runtime)
{
    size_t first = 0;
    for (const struct image *image;
         first < count && (image = image_of(frames[first])) && image->role == IMAGE_TOOL;)
        first++;
    return first + (of_runtime && first < count && frames[first] != UNWIND_CUT);
}

static struct workspace *own_workspace(void)
{
    struct workspace *workspace = pthread_getspecific(sites.workspace);
    if (workspace)
        return workspace;
    int saved_errno = errno;
    workspace = malloc(sizeof *workspace);
    if (workspace && pthread_setspecific(sites.workspace, workspace) != 0) {
        free(workspace);
        workspace = NULL;
    }
    if (!workspace)
        note("some calls have no stack: out of memory");
    errno = saved_errno;
    return workspace;
}

/* 128 bits, so no two stacks share one. */
struct digest {
    uint64_t first, second;
};

static inline void digest_word(struct digest *digest, uint64_t word)
{
    digest->first = hash_mix(digest->first, word);
    digest->second = hash_mix(digest->second, word << 29 | word >> 35);
}

static inline void digest_python(struct digest *digest, const struct python_frame *frames,
                                 size_t count)
{
    digest_word(digest, count);
    for (const struct python_frame *at = frames; at < frames + count; at++)
        digest_word(digest,
                    (uint64_t)at->code << 32 | (uint32_t)at->line << 1 | at->begins_activation);
}

static uint32_t site_of_stack(const struct callee *callee, const struct taken_stack *stack)
{
    struct digest digest = {0};
    digest_word(&digest, (uintptr_t)callee);
    digest_word(&digest, stack->native_count << 1 | stack->python_cut);
    for (size_t i = 0; i < stack->native_count; i++)
        digest_word(&digest, stack->native[i]);
    digest_python(&digest, stack->python, stack->python_count);
    digest_python(&digest, stack->borrowed, stack->borrowed_count);
    uint32_t site = id_table_find(&sites.by_digest, digest.first, digest.second);
    if (site)
        return site;
    site = site_at_frame(callee, context_tree_add(stack));
    if (sites.digests < MAX_DIGESTS) {
        sites.digests++;
        id_table_add(&sites.by_digest, digest.first, digest.second, site);
    }
    return site;
}

uint32_t call_site_by_stack(const struct callee *callee, bool of_runtime)
{
    struct workspace *room = sites.stacks ? own_workspace() : NULL;
    if (!room)
        return site_at_frame(callee, 0);
    size_t count = unwind_here(room->native, UNWIND_MAX_DEPTH);
    size_t first = frames_of_callback(room->native, count, of_runtime);
    struct taken_stack stack = {room->native + first, room->python, room->borrowed, count - first,
                                .of_call = true};
    if (!python_present())
        look_for_python(room->native, count);
    if (python_present()) {
        stack.python_count = python_frames(room->python, MAX_PYTHON_DEPTH + 1);
        stack.python_cut = stack.python_count > MAX_PYTHON_DEPTH;
        stack.python_count -= stack.python_cut;
        stack.borrowed_count =
            python_borrowed_frames(room->borrowed, MAX_PYTHON_DEPTH, stack.python_count > 0);
    }
    return site_of_stack(callee, &stack);
}

/* A return address may belong to the next line, so the frame is the byte before it. */
uint32_t call_site_find(const struct callee *callee, uintptr_t return_address)
{
    if (sites.stacks)
        return call_site_by_stack(callee, false);
    const struct image *image = image_at(return_address - 1, false);
    code_address code = code_in(image, return_address - 1);
    if (image && image->role == IMAGE_MPI4PY) {
        struct python_frame frame;
        if (!python_present())
            look_for_python(&code, 1);
        if (python_frames(&frame, 1))
            return site_at_frame(callee, context_tree_add_python_site(&frame));
    }
    uint64_t key = image && image->permanent ? return_address : code;
    uint32_t site = image ? id_table_find(&sites_by_address, (uintptr_t)callee, key) : 0;
    if (!site) {
        site = site_at_frame(callee, context_tree_add_site(code));
        if (image)
            id_table_add(&sites_by_address, (uintptr_t)callee, key, site);
    }
    return site;
}

size_t call_site_frames(uint32_t site, code_address *frames, size_t most)
{
    const struct id_slot *slot = id_table_slot_of(&sites.by_frame, site);
    return slot ? context_tree_path((uint32_t)slot->second, frames, most) : 0;
}

bool call_sites_have_stacks(void)
{
    return sites.stacks;
}

static void turn_stacks_on(void)
{
    sites.stacks = pthread_key_create(&sites.workspace, free) == 0;
    if (!sites.stacks)
        note("calls have no stack: the program has used up the thread keys");
}

/* No thread waits for one that is in the loader, whose lock it may hold. */
void call_sites_start(const struct options *options)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    unwind_start();
    if (!options->stacks)
        return;
    pthread_once(&once, turn_stacks_on);
    unwind_load_library();
    python_find();
}
