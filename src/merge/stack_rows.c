#include "merge/stack_rows.h"

#include "core/failure.h"
#include "core/message.h"
#include "core/records.h"
#include "stack/left_out.h"
#include "stack/symbols.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

struct __attribute__((packed)) address_key {
    int32_t module, build_id;
    int64_t offset;
};

/* A function at an address: the one that was compiled there, or one that was inlined. */
struct source {
    struct stacks_row row; /* but for its parent */
    bool left_out, launch_stub;
};

struct naming {
    struct dictionary *strings;
    struct dictionary addresses, nodes;
    struct ARRAY_OF(struct source) sources;
    struct longs first_source; /* of each address, and the end of the last */
};

static int32_t add_text(struct naming *naming, const char *text)
{
    return strings_add(naming->strings, text, strlen(text));
}

static int32_t add_address_as_name(struct naming *naming, const struct address_key *address)
{
    const char *path = dictionary_key(naming->strings, address->module);
    const char *slash = strrchr(path, '/');
    char name[NAME_MAX + 32];
    snprintf(name, sizeof name, "%.*s%s0x%" PRIx64, NAME_MAX, slash ? slash + 1 : path,
             *path ? "+" : "", (uint64_t)address->offset);
    return add_text(naming, name);
}

static int32_t address_of(struct naming *naming, const struct frame_key *frame)
{
    struct address_key key = {frame->module, frame->build_id, frame->offset};
    return dictionary_add(&naming->addresses, &key, sizeof key);
}

static void take_answer(struct naming *naming, struct symbols *symbols,
                        const struct address_key *address)
{
    struct source_frame inlined[SYMBOLS_MAX_INLINED];
    int count = symbols_next(symbols, inlined);
    for (const struct source_frame *at = inlined; at < inlined + count; at++) {
        struct source source = {.left_out = function_is_left_out(at->function, at->file),
                                .launch_stub = function_is_launch_stub(at->function)};
        source.row =
            (struct stacks_row){.function = *at->function ? add_text(naming, at->function)
                                                          : add_address_as_name(naming, address),
                                .file = add_text(naming, at->file),
                                .line = at->line,
                                .module = address->module,
                                .offset = at->line ? -1 : address->offset,
                                .kind = add_text(naming, at == inlined ? "native" : "inlined")};
        (void)ARRAY_PUSH(&naming->sources, source);
    }
    (void)ARRAY_PUSH(&naming->first_source, (int64_t)naming->sources.count);
}

static void name_addresses(struct naming *naming, const struct dictionary *frames)
{
    for (int32_t id = 0; id < dictionary_count(frames); id++) {
        const struct frame_key *frame = dictionary_key(frames, id);
        if (frame->origin == FRAME_NATIVE)
            address_of(naming, frame);
    }
    struct symbols symbols = {0};
    for (int32_t id = 0; id < dictionary_count(&naming->addresses); id++) {
        const struct address_key *address = dictionary_key(&naming->addresses, id);
        symbols_ask(&symbols, dictionary_key(naming->strings, address->module),
                    dictionary_key(naming->strings, address->build_id), address->offset);
    }
    if (!failure() && !symbols_resolve(&symbols)) {
        say("call sites have a module and an offset but no name: %s.",
            failure() ? failure() : "lib/ranktrace/symbolizer gave no answer");
        failure_clear();
    }
    (void)ARRAY_PUSH(&naming->first_source, 0);
    for (int32_t id = 0; id < dictionary_count(&naming->addresses) && !failure(); id++)
        take_answer(naming, &symbols, dictionary_key(&naming->addresses, id));
    ARRAY_FREE(&symbols.words);
}

/* The compiler may make several calls of one line, and each inlined call repeats its callers. */
static int32_t add_node(struct naming *naming, int32_t parent, struct stacks_row row)
{
    row.parent = parent;
    return dictionary_add(&naming->nodes, &row, sizeof row);
}

static int32_t without_kernel_function(const struct naming *naming, int32_t node, int32_t stub)
{
    if (node < 0)
        return node;
    const struct stacks_row *row = dictionary_key(&naming->nodes, node);
    return stub_is_of(dictionary_key(naming->strings, stub),
                      dictionary_key(naming->strings, row->function))
               ? row->parent
               : node;
}

static int32_t add_native(struct naming *naming, int32_t node, const struct frame_key *frame)
{
    int32_t address = address_of(naming, frame);
    if (address < 0)
        return node;
    const int64_t *first = &naming->first_source.at[address];
    for (int64_t i = first[0]; i < first[1]; i++) {
        const struct source *source = &naming->sources.at[i];
        if (source->launch_stub)
            node = without_kernel_function(naming, node, source->row.function);
        else if (!source->left_out)
            node = add_node(naming, node, source->row);
    }
    return node;
}

static int32_t add_frame(struct naming *naming, int32_t parent, const struct frame_key *frame)
{
    if (frame->origin == FRAME_NATIVE)
        return add_native(naming, parent, frame);
    bool python = frame->origin == FRAME_OF_PYTHON || frame->origin == FRAME_BORROWED;
    struct stacks_row row = {.function =
                                 python ? frame->function : add_text(naming, "(frames missing)"),
                             .file = frame->file,
                             .line = frame->line,
                             .offset = -1,
                             .kind = add_text(naming, python ? "python" : "cut"),
                             .borrowed = (int8_t)(frame->origin == FRAME_BORROWED)};
    return add_node(naming, parent, row);
}

void stack_rows_add(struct share *share, struct dictionary *strings,
                    const struct dictionary *frames, struct ids *leaves)
{
    struct naming naming = {.strings = strings};
    name_addresses(&naming, frames);
    for (int32_t id = 0; id < dictionary_count(frames) && !failure(); id++) {
        const struct frame_key *frame = dictionary_key(frames, id);
        int32_t parent = (size_t)frame->parent < leaves->count ? leaves->at[frame->parent] : -1;
        int32_t row = add_frame(&naming, parent, frame);
        (void)ARRAY_PUSH(leaves, row);
    }
    for (int32_t id = 0; id < dictionary_count(&naming.nodes); id++)
        memcpy(rows_append(share->tables[TABLE_stacks]), dictionary_key(&naming.nodes, id),
               sizeof(struct stacks_row));
    dictionary_free(&naming.addresses);
    dictionary_free(&naming.nodes);
    ARRAY_FREE(&naming.sources);
    ARRAY_FREE(&naming.first_source);
}
