#include "merge/line_program.h"

#include "core/failure.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

enum standard_opcode {
    OP_EXTENDED,
    OP_COPY,
    OP_ADVANCE_PC,
    OP_ADVANCE_LINE,
    OP_SET_FILE,
    OP_CONST_ADD_PC = 8,
    OP_FIXED_ADVANCE_PC
};
enum extended_opcode { OP_END_SEQUENCE = 1, OP_SET_ADDRESS, OP_INLINED_CALL = 0x90 };

/* Reading past the end gives zeros and spoils it. */
struct cursor {
    const uint8_t *at, *end;
    bool spoilt;
};

struct registers {
    uint32_t section; /* 0 until an address is set */
    uint64_t address, file, line;
    uint64_t caller; /* the row of this sequence, from 1, that this code was inlined at; or 0 */
};

struct program {
    struct line_table *table;
    const uint8_t *debug_line;
    const struct line_anchor *anchors;
    size_t anchor_count;
    uint8_t step, line_range, opcode_base;
    int8_t line_base;
    const uint8_t *operand_counts;
    struct ARRAY_OF(const char *) folders;
    struct ids files;
    struct registers now;
    struct ARRAY_OF(struct line_span) rows; /* of the sequence */
};

static struct cursor take(struct cursor *from, uint64_t size)
{
    if (size > (uint64_t)(from->end - from->at)) {
        *from = (struct cursor){from->end, from->end, true};
        return *from;
    }
    from->at += size;
    return (struct cursor){from->at - size, from->at, false};
}

static uint64_t fixed(struct cursor *from, size_t size)
{
    uint64_t value = 0;
    struct cursor bytes = take(from, size);
    memcpy(&value, bytes.at, bytes.spoilt || size > sizeof value ? 0 : size);
    return value;
}

static uint64_t leb128(struct cursor *from, bool is_signed)
{
    uint64_t value = 0;
    for (size_t shift = 0;; shift += 7) {
        uint64_t byte = fixed(from, 1);
        value |= shift < 64 ? (byte & 0x7f) << shift : 0;
        if (byte < 0x80)
            return is_signed && byte & 0x40 && shift + 7 < 64 ? value | UINT64_MAX << (shift + 7)
                                                              : value;
    }
}

static const char *text(struct cursor *from)
{
    struct cursor bytes = take(from, strnlen((const char *)from->at, from->end - from->at) + 1);
    return bytes.spoilt ? "" : (const char *)bytes.at;
}

static void add_file(struct program *program, const char *name, struct cursor *header)
{
    uint64_t folder = leb128(header, false) - 1;
    const char *prefix =
        *name != '/' && folder < program->folders.count ? program->folders.at[folder] : "";
    struct {
        int64_t modified, size;
        char path[PATH_MAX];
    } file;
    file.modified = (int64_t)leb128(header, false);
    file.size = (int64_t)leb128(header, false);
    bool separate = *prefix && prefix[strlen(prefix) - 1] != '/';
    snprintf(file.path, sizeof file.path, "%s%s%s", prefix, separate ? "/" : "", name);
    size_t size = offsetof(struct source_file, path) + strlen(file.path);
    (void)ARRAY_PUSH(&program->files, dictionary_add(&program->table->files, &file, size));
}

static bool read_header(struct program *program, struct cursor *unit, size_t offset_size)
{
    uint64_t version = fixed(unit, 2);
    if (version < 2 || version > 4)
        return false;
    struct cursor header = take(unit, fixed(unit, offset_size));
    program->step = (uint8_t)fixed(&header, 1);
    take(&header, version == 4 ? 2 : 1);
    program->line_base = (int8_t)fixed(&header, 1);
    program->line_range = (uint8_t)fixed(&header, 1);
    program->opcode_base = (uint8_t)fixed(&header, 1);
    program->operand_counts = take(&header, program->opcode_base - UINT64_C(1)).at;
    program->folders.count = program->files.count = 0;
    for (const char *folder; *(folder = text(&header));)
        (void)ARRAY_PUSH(&program->folders, folder);
    for (const char *name; *(name = text(&header));)
        add_file(program, name, &header);
    return !header.spoilt && program->line_range && !failure();
}

/* A row lasts until the next, so of several at one address the last counts. */
static void end_row(struct program *program)
{
    if (!program->rows.count)
        return;
    struct line_span span = program->rows.at[program->rows.count - 1];
    span.end = program->now.address;
    if (span.section && span.section == program->now.section && span.begin < span.end &&
        span.own.line)
        (void)ARRAY_PUSH(&program->table->spans, span);
}

static void add_row(struct program *program)
{
    const struct registers *now = &program->now;
    struct line_span row = {.section = now->section, .begin = now->address};
    end_row(program);
    if (now->file - 1 < program->files.count && now->line <= INT32_MAX)
        row.own = (struct source_line){program->files.at[now->file - 1], (int32_t)now->line};
    if (now->caller == 0)
        row.outer = row.own;
    else if (now->caller <= program->rows.count)
        row.outer = program->rows.at[now->caller - 1].outer;
    (void)ARRAY_PUSH(&program->rows, row);
}

static void begin_sequence(struct program *program)
{
    program->now = (struct registers){.file = 1, .line = 1};
    program->rows.count = 0;
}

int line_anchor_compare(const void *a, const void *b)
{
    uint64_t first = ((const struct line_anchor *)a)->place;
    uint64_t second = ((const struct line_anchor *)b)->place;
    return (first > second) - (first < second);
}

static void set_address(struct program *program, struct cursor *operand)
{
    struct line_anchor key = {.place = (uint64_t)(operand->at - program->debug_line)};
    const struct line_anchor *anchor =
        bsearch(&key, program->anchors, program->anchor_count, sizeof key, line_anchor_compare);
    uint64_t stored = fixed(operand, (size_t)(operand->end - operand->at));
    program->now.section = anchor ? anchor->section : 0;
    program->now.address = anchor ? anchor->offset + (anchor->adds_stored ? stored : 0) : 0;
}

static void run_extended(struct program *program, struct cursor operation)
{
    uint64_t opcode = fixed(&operation, 1);
    if (opcode == OP_END_SEQUENCE) {
        end_row(program);
        begin_sequence(program);
    } else if (opcode == OP_SET_ADDRESS) {
        set_address(program, &operation);
    } else if (opcode == OP_INLINED_CALL) {
        program->now.caller = leb128(&operation, false);
    }
}

static void run_one(struct program *program, struct cursor *code)
{
    struct registers *now = &program->now;
    uint64_t opcode = fixed(code, 1);
    if (opcode >= program->opcode_base) {
        opcode -= program->opcode_base;
        now->address += opcode / program->line_range * program->step;
        now->line += (uint64_t)program->line_base + opcode % program->line_range;
        add_row(program);
        return;
    }
    switch (opcode) {
    case OP_EXTENDED:
        run_extended(program, take(code, leb128(code, false)));
        break;
    case OP_COPY:
        add_row(program);
        break;
    case OP_ADVANCE_PC:
        now->address += leb128(code, false) * program->step;
        break;
    case OP_ADVANCE_LINE:
        now->line += leb128(code, true);
        break;
    case OP_SET_FILE:
        now->file = leb128(code, false);
        break;
    case OP_CONST_ADD_PC:
        now->address +=
            (uint64_t)(UINT8_MAX - program->opcode_base) / program->line_range * program->step;
        break;
    case OP_FIXED_ADVANCE_PC:
        now->address += fixed(code, 2);
        break;
    default:
        for (int i = 0; i < program->operand_counts[opcode - 1]; i++)
            leb128(code, false);
    }
}

void line_programs_run(struct line_table *table, const uint8_t *debug_line, size_t size,
                       const struct line_anchor *anchors, size_t anchor_count)
{
    struct program program = {
        .table = table, .debug_line = debug_line, .anchors = anchors, .anchor_count = anchor_count};
    struct cursor rest = {debug_line, debug_line + size, false};
    while (rest.at < rest.end && !failure()) {
        uint64_t length = fixed(&rest, 4);
        bool wide = length == UINT32_MAX;
        struct cursor unit = take(&rest, wide ? fixed(&rest, 8) : length);
        if (!read_header(&program, &unit, wide ? 8 : 4))
            continue;
        begin_sequence(&program);
        while (unit.at < unit.end)
            run_one(&program, &unit);
    }
    ARRAY_FREE(&program.folders);
    ARRAY_FREE(&program.files);
    ARRAY_FREE(&program.rows);
}
