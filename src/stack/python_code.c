#include "stack/python_code.h"

#include "core/hash.h"
#include "core/text.h"
#include "stack/python.h"
#include "stack/python_lines.h"

#include <stdatomic.h>
#include <sys/mman.h>

enum {
    BLOCK_SIZE = 16 << 20,
    MOST_BLOCKS = 16,
    ALIGNMENT = 8,
    RECENT_SLOTS = 1 << 13,
    BUCKETS = 1 << 12,
    LONGEST_TEXT = 4096, /* in characters */
    LONGEST_TABLE = 2 << 20,
    UNKNOWN_CODE = 1
};

enum { NAME, FILE_NAME, LINE_TABLE, PIECES };

/* The characters of a string, or the bytes of a table. */
struct piece {
    const uint8_t *bytes;
    uint32_t size, width;
};

struct contents {
    struct piece pieces[PIECES];
    int32_t first_line;
};

struct copy {
    struct python_code code;
    struct contents contents;
    const char *function, *file;
    uint32_t next; /* in its bucket */
};

/* A copy's id is where it lies in the blocks, in units of ALIGNMENT. */
static struct {
    _Atomic(uint8_t *) blocks[MOST_BLOCKS];
    atomic_size_t used;
    atomic_bool overflowed;
    _Atomic uint32_t by_contents[BUCKETS];
    _Atomic uint64_t recent[RECENT_SLOTS]; /* half of an object's fingerprint, and an id */
} codes;

static const struct copy unknown = {.code.id = UNKNOWN_CODE, .function = "<unknown>", .file = ""};

static inline const struct copy *copy_of(uint32_t id)
{
    if (id == UNKNOWN_CODE)
        return &unknown;
    size_t at = (size_t)id * ALIGNMENT;
    const uint8_t *block =
        atomic_load_explicit(&codes.blocks[at / BLOCK_SIZE], memory_order_relaxed);
    return (const struct copy *)(block + at % BLOCK_SIZE);
}

const char *python_function(uint32_t code)
{
    return copy_of(code)->function;
}

const char *python_file(uint32_t code)
{
    return copy_of(code)->file;
}

bool python_codes_overflowed(void)
{
    return atomic_load_explicit(&codes.overflowed, memory_order_relaxed);
}

/* A signal handler may not call malloc. Room that straddles two blocks is given up. */
static struct copy *allocate_copy(size_t size)
{
    size = (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    if (size > BLOCK_SIZE / 2)
        return NULL;
    size_t at;
    do
        at = atomic_fetch_add(&codes.used, size) + (size_t)(UNKNOWN_CODE + 1) * ALIGNMENT;
    while (at % BLOCK_SIZE + size > BLOCK_SIZE);
    if (at / BLOCK_SIZE >= MOST_BLOCKS)
        return NULL;

    uint8_t *block = codes.blocks[at / BLOCK_SIZE];
    if (!block) {
        uint8_t *fresh = mmap(NULL, BLOCK_SIZE, PROT_READ | PROT_WRITE,
                              MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        if (fresh == MAP_FAILED)
            return NULL;
        if (atomic_compare_exchange_strong(&codes.blocks[at / BLOCK_SIZE], &block, fresh))
            block = fresh;
        else
            munmap(fresh, BLOCK_SIZE);
    }
    struct copy *copy = (struct copy *)(block + at % BLOCK_SIZE);
    copy->code.id = (uint32_t)(at / ALIGNMENT);
    return copy;
}

/* Returns the size with the NUL, and writes only if there is an `out`. Python holds a byte of a
 * path that is not UTF-8 as U+DC80 to U+DCFF; it becomes that byte again. */
static size_t encode_utf8(struct piece text, uint8_t *out)
{
    size_t size = 0;
    for (size_t i = 0; i < text.size; i += text.width) {
        uint32_t c = 0;
        memcpy(&c, text.bytes + i, text.width);
        char bytes[4] = {(char)c};
        size_t length = c >= 0xdc80 && c <= 0xdcff ? 1 : text_encode_utf8(c, bytes);
        if (out)
            memcpy(out + size, bytes, length);
        size += length;
    }
    if (out)
        out[size] = 0;
    return size + 1;
}

static struct copy *make_copy(int minor, const struct contents *contents)
{
    const struct piece *pieces = contents->pieces;
    struct piece table = pieces[LINE_TABLE];
    size_t units = python_lines_decode(minor, table.bytes, table.size, contents->first_line, NULL);
    struct copy *copy = allocate_copy(
        sizeof *copy + units * sizeof(int32_t) + pieces[NAME].size + pieces[FILE_NAME].size +
        table.size + encode_utf8(pieces[NAME], NULL) + encode_utf8(pieces[FILE_NAME], NULL));
    if (!copy)
        return NULL;

    int32_t *lines = (int32_t *)(copy + 1);
    python_lines_decode(minor, table.bytes, table.size, contents->first_line, lines);
    uint8_t *room = (uint8_t *)(lines + units);
    copy->contents = *contents;
    for (int i = 0; i < PIECES; i++) {
        copy->contents.pieces[i].bytes = memcpy(room, pieces[i].bytes, pieces[i].size);
        room += pieces[i].size;
    }
    copy->function = (const char *)room;
    room += encode_utf8(pieces[NAME], room);
    copy->file = (const char *)room;
    encode_utf8(pieces[FILE_NAME], room);
    copy->code.first_line = contents->first_line;
    copy->code.units = table.width ? (uint32_t)units : 0;
    copy->code.lines = lines;
    /* Python 3.13 puts such a frame under a constructor, to check what it returns. */
    copy->code.hidden = !strcmp(copy->function, "__init__") && !strcmp(copy->file, "__init__");
    return copy;
}

static inline bool same_contents(const struct contents *a, const struct contents *b)
{
    for (int i = 0; i < PIECES; i++)
        if (a->pieces[i].size != b->pieces[i].size || a->pieces[i].width != b->pieces[i].width ||
            memcmp(a->pieces[i].bytes, b->pieces[i].bytes, a->pieces[i].size) != 0)
            return false;
    return a->first_line == b->first_line;
}

static const struct copy *intern(int minor, const struct contents *contents)
{
    uint64_t hash = (uint32_t)contents->first_line;
    for (int i = 0; i < PIECES; i++)
        hash = hash_mix(hash, hash_bytes(contents->pieces[i].bytes, contents->pieces[i].size));
    _Atomic uint32_t *bucket = &codes.by_contents[hash % BUCKETS];
    struct copy *made = NULL;
    uint32_t first = *bucket;
    do {
        for (uint32_t id = first; id; id = copy_of(id)->next)
            if (same_contents(&copy_of(id)->contents, contents))
                return copy_of(id);
        if (!made)
            made = make_copy(minor, contents);
        if (!made) {
            codes.overflowed = true;
            return &unknown;
        }
        made->next = first;
    } while (!atomic_compare_exchange_weak(bucket, &first, made->code.id));
    return made;
}

static inline struct piece locate_text(const struct python_layout *layout,
                                       struct python_reader *reader, uintptr_t text)
{
    enum { COMPACT = 1 << 5, ASCII = 1 << 6 };
    size_t length = python_word(reader, text + PYTHON_OBJECT_SIZE);
    unsigned state = python_byte(reader, text + PYTHON_TEXT_STATE);
    unsigned width = state >> 2 & 7;
    uintptr_t characters = state & COMPACT
                               ? text + (state & ASCII ? layout->text_ascii : layout->text_compact)
                               : python_word(reader, text + layout->text_compact);
    if (!characters || (width != 1 && width != 2 && width != 4))
        return (struct piece){(const uint8_t *)text, 0, 1};
    return (struct piece){(const uint8_t *)characters,
                          (uint32_t)(length < LONGEST_TEXT ? length : LONGEST_TEXT) * width, width};
}

/* One that is too long is left out, with width 0. */
static inline struct piece locate_table(struct python_reader *reader, uintptr_t table)
{
    size_t size = python_word(reader, table + PYTHON_OBJECT_SIZE);
    bool fits = size <= LONGEST_TABLE;
    return (struct piece){(const uint8_t *)(table + PYTHON_BYTES_DATA), fits ? (uint32_t)size : 0,
                          fits};
}

/* Another thread's code may be freed while it is read. The copy is then nonsense, but the reader's
 * watch will not hold, so no frame that is kept refers to it. */
static const struct copy *intern_foreign(int minor, struct python_reader *reader,
                                         struct contents contents, const struct copy *likely)
{
    size_t size = 1;
    for (int i = 0; i < PIECES; i++)
        size += contents.pieces[i].size;
    uint8_t *buffer = malloc(size);
    if (!buffer)
        return NULL;
    uint8_t *room = buffer;
    for (struct piece *piece = contents.pieces; piece < contents.pieces + PIECES; piece++) {
        python_read(reader, (uintptr_t)piece->bytes, room, piece->size);
        piece->bytes = room;
        room += piece->size;
    }
    const struct copy *copy = NULL;
    if (!reader->failed)
        copy = likely && same_contents(&likely->contents, &contents) ? likely
                                                                     : intern(minor, &contents);
    free(buffer);
    return copy;
}

/* In a freed object the allocator has put a pointer or 0 where the count of references was. */
static bool is_live_code(const struct python_interpreter *python, struct python_reader *reader,
                         uintptr_t address)
{
    return python_word(reader, address + PYTHON_OBJECT_TYPE) == python->code_type &&
           (reader->access != PYTHON_PROBED || python_word(reader, address) - 1 < UINT32_MAX);
}

static inline __attribute__((always_inline)) const struct copy *
find(const struct python_layout *layout, struct python_reader *reader, uintptr_t address)
{
    struct contents contents = {.first_line =
                                    python_int(reader, address + layout->code_first_line)};
    int32_t version = layout->code_version ? python_int(reader, address + layout->code_version) : 0;
    uintptr_t file = python_word(reader, address + layout->code_file);
    uintptr_t name = python_word(reader, address + layout->code_name);
    uintptr_t table = python_word(reader, address + layout->code_lines);

    uint64_t numbers = (uint64_t)(uint32_t)version << 32 | (uint32_t)contents.first_line;
    uint64_t fingerprint = hash_mix(hash_mix(hash_mix(address, 0), numbers),
                                    hash_mix(hash_mix(file, 0), name) + table);
    _Atomic uint64_t *slot = &codes.recent[fingerprint % RECENT_SLOTS];
    uint64_t held = atomic_load_explicit(slot, memory_order_acquire);
    const struct copy *likely =
        held && held >> 32 == fingerprint >> 32 ? copy_of((uint32_t)held) : NULL;
    /* From 3.12 each code object has a number of its own. Before that, new code often has all the
     * addresses of the code that was freed last. */
    if (likely && version && !reader->failed)
        return likely;

    contents.pieces[NAME] = locate_text(layout, reader, name);
    contents.pieces[FILE_NAME] = locate_text(layout, reader, file);
    contents.pieces[LINE_TABLE] = locate_table(reader, table);
    const struct copy *copy = likely;
    if (reader->access == PYTHON_COPIED)
        copy = intern_foreign(layout->minor, reader, contents, likely);
    else if (!likely || !same_contents(&likely->contents, &contents))
        copy = intern(layout->minor, &contents);
    if (copy && copy != likely)
        atomic_store_explicit(slot, fingerprint >> 32 << 32 | copy->code.id, memory_order_release);
    return copy;
}

const struct python_code *python_code_at(const struct python_interpreter *python,
                                         struct python_reader *reader, uintptr_t address)
{
    const struct copy *copy = NULL;
    if (is_live_code(python, reader, address))
        copy =
            reader->access == PYTHON_COPIED
                ? find(&python->layout, reader, address)
                : find(&python->layout, &(struct python_reader){.access = PYTHON_DIRECT}, address);
    reader->failed |= !copy;
    return copy ? &copy->code : NULL;
}
