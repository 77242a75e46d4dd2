#include "stack/symbolizer/cubin.h"

#ifdef RANKTRACE_HAVE_LIBDW

#include "core/dictionary.h"

#include <elfutils/libdw.h>
#include <elfutils/version.h>
#include <gelf.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* Every section of a cubin begins at address 0. Here its index is the upper half of an address. */
enum { SECTION_SHIFT = 32 };

struct span {
    uint64_t begin, end;
    Dwarf_Line *own, *outer;
};

static struct {
    Elf *elf;
    Elf_Data *symbols;
    size_t symbol_names;
    struct dictionary functions;
    struct ids symbol_of_function;
    struct ARRAY_OF(struct span) spans;
} cubin;

static Elf_Scn *section_named(const char *wanted)
{
    size_t names = 0;
    elf_getshdrstrndx(cubin.elf, &names);
    for (Elf_Scn *section = NULL; (section = elf_nextscn(cubin.elf, section));) {
        GElf_Shdr header;
        const char *name =
            gelf_getshdr(section, &header) ? elf_strptr(cubin.elf, names, header.sh_name) : NULL;
        if (name && strcmp(name, wanted) == 0)
            return section;
    }
    return NULL;
}

/* 0 if it is not defined here. */
static uint64_t symbol_address(int index)
{
    GElf_Sym symbol;
    if (!gelf_getsym(cubin.symbols, index, &symbol) || symbol.st_shndx == SHN_UNDEF ||
        symbol.st_shndx >= SHN_LORESERVE)
        return 0;
    return ((uint64_t)symbol.st_shndx << SECTION_SHIFT) + symbol.st_value;
}

/* NULL if the symbol is no function. */
static const char *function_name(int index)
{
    GElf_Sym symbol;
    return gelf_getsym(cubin.symbols, index, &symbol) && GELF_ST_TYPE(symbol.st_info) == STT_FUNC
               ? elf_strptr(cubin.elf, cubin.symbol_names, symbol.st_name)
               : NULL;
}

static void read_symbols(void)
{
    Elf_Scn *section = section_named(".symtab");
    GElf_Shdr header;
    if (!gelf_getshdr(section, &header) || !(cubin.symbols = elf_getdata(section, NULL)))
        return;
    cubin.symbol_names = header.sh_link;
    for (int i = 0; (size_t)i < cubin.symbols->d_size / sizeof(Elf64_Sym); i++) {
        const char *name = function_name(i);
        int32_t id = name ? dictionary_add(&cubin.functions, name, strlen(name)) : -1;
        if (id >= 0 && ARRAY_REACH(&cubin.symbol_of_function, id))
            cubin.symbol_of_function.at[id] = i;
    }
}

static uint64_t function_address(const char *function, int symbol)
{
    const char *name = function_name(symbol);
    if (name && strcmp(name, function) == 0)
        return symbol_address(symbol);
    int32_t id = dictionary_find(&cubin.functions, function, strlen(function));
    return (size_t)id < cubin.symbol_of_function.count
               ? symbol_address(cubin.symbol_of_function.at[id])
               : 0;
}

/* libdw knows no relocations for GPUs. Those of a line table are all of whole addresses. */
static void relocate(Elf_Data *lines, Elf_Data *relocations)
{
    bool has_addend = relocations->d_type == ELF_T_RELA;
    size_t size = has_addend ? sizeof(Elf64_Rela) : sizeof(Elf64_Rel);
    for (size_t i = 0; i < relocations->d_size / size; i++) {
        Elf64_Rela given = {0};
        uint64_t address;
        memcpy(&given, (const uint8_t *)relocations->d_buf + i * size, size);
        if (lines->d_size < sizeof address || given.r_offset > lines->d_size - sizeof address)
            continue;
        uint8_t *place = (uint8_t *)lines->d_buf + given.r_offset;
        memcpy(&address, place, sizeof address);
        address = (has_addend ? (uint64_t)given.r_addend : address) +
                  symbol_address((int)ELF64_R_SYM(given.r_info));
        memcpy(place, &address, sizeof address);
    }
}

static bool relocate_lines(void)
{
    static const char *const names[] = {".rel.debug_line", ".rela.debug_line"};
    Elf_Data *lines = elf_getdata(section_named(".debug_line"), NULL);
    if (!lines || !lines->d_buf)
        return false;
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        Elf_Data *relocations = elf_getdata(section_named(names[i]), NULL);
        if (relocations && relocations->d_buf)
            relocate(lines, relocations);
    }
    return true;
}

/* The row that row `index` was inlined at, or `index`. NVIDIA numbers it within the sequence, which
 * begins at row `first`; libdw takes that for a number within the whole table. */
static size_t caller_of(Dwarf_Lines *lines, size_t first, size_t index)
{
#if _ELFUTILS_PREREQ(0, 186)
    const char *taken = (const char *)dwarf_linecontext(lines, dwarf_onesrcline(lines, index));
    const char *start = (const char *)dwarf_onesrcline(lines, 0);
    if (taken && index > first) {
        size_t row_size = (size_t)((const char *)dwarf_onesrcline(lines, 1) - start);
        size_t caller = first + (size_t)(taken - start) / row_size;
        return caller < index ? caller : index;
    }
#else
    (void)lines, (void)first;
#endif
    return index;
}

static Dwarf_Line *outermost(Dwarf_Lines *lines, size_t first, size_t index)
{
    for (size_t caller; (caller = caller_of(lines, first, index)) != index;)
        index = caller;
    return dwarf_onesrcline(lines, index);
}

/* A row lasts until the next, so of several at one address the last counts. */
static void add_spans(Dwarf_Lines *lines, size_t count)
{
    size_t first = 0;
    for (size_t i = 0; i + 1 < count; i++) {
        struct span span = {.own = dwarf_onesrcline(lines, i)};
        bool ends = true;
        dwarf_lineendsequence(span.own, &ends);
        dwarf_lineaddr(span.own, &span.begin);
        dwarf_lineaddr(dwarf_onesrcline(lines, i + 1), &span.end);
        if (ends || (span.begin ^ span.end) >> SECTION_SHIFT) {
            first = i + 1;
        } else if (span.begin < span.end && span.begin >> SECTION_SHIFT) {
            span.outer = outermost(lines, first, i);
            (void)ARRAY_PUSH(&cubin.spans, span);
        }
    }
}

/* Spans that overlap are equal. */
static int compare_spans(const void *a, const void *b)
{
    const struct span *first = a;
    const struct span *second = b;
    return (first->begin >= second->end) - (first->end <= second->begin);
}

static void read_lines(void)
{
    Dwarf *dwarf = relocate_lines() ? dwarf_begin_elf(cubin.elf, DWARF_C_READ, NULL) : NULL;
    Dwarf_CU *unit = NULL;
    Dwarf_Lines *lines;
    size_t count;
    for (Dwarf_Off at = 0;
         dwarf && dwarf_next_lines(dwarf, at, &at, &unit, NULL, NULL, &lines, &count) == 0;)
        add_spans(lines, count);
    if (cubin.spans.count)
        qsort(cubin.spans.at, cubin.spans.count, sizeof *cubin.spans.at, compare_spans);
}

static const struct span *span_within(uint64_t begin, uint64_t end)
{
    return cubin.spans.count ? bsearch(&(struct span){.begin = begin, .end = end}, cubin.spans.at,
                                       cubin.spans.count, sizeof *cubin.spans.at, compare_spans)
                             : NULL;
}

static void print_line(Dwarf_Line *line)
{
    Dwarf_Word modified = 0;
    Dwarf_Word size = 0;
    int number = 0;
    const char *path = dwarf_linesrc(line, &modified, &size);
    if (path)
        dwarf_lineno(line, &number);
    printf("%s%c%" PRId64 "%c%" PRId64 "%c%d%c", path ? path : "", 0, (int64_t)modified, 0,
           (int64_t)size, 0, number, 0);
}

static void answer(struct symbols *questions)
{
    const char *name = symbols_word(questions);
    uint64_t function = function_address(name, (int)strtol(symbols_word(questions), NULL, 10));
    uint64_t address = function + strtoull(symbols_word(questions), NULL, 10);
    const struct span *span =
        (function ^ address) >> SECTION_SHIFT ? NULL : span_within(address, address + 1);
    printf("%d%c", span_within(function, function | UINT32_MAX) != NULL, 0);
    print_line(span ? span->own : NULL);
    print_line(span ? span->outer : NULL);
}

void cubin_answer_all(struct symbols *input)
{
    uint64_t size;
    if (input->words.count < sizeof size)
        return;
    memcpy(&size, input->words.at, sizeof size);
    if (size > input->words.count - sizeof size)
        return;
    elf_version(EV_CURRENT);
    cubin.elf = elf_memory((char *)input->words.at + sizeof size, size);
    if (gelf_getclass(cubin.elf) != ELFCLASS64)
        return;
    read_symbols();
    read_lines();
    fwrite(SYMBOLS_GREETING, sizeof SYMBOLS_GREETING, 1, stdout);
    for (input->read = sizeof size + size; input->read < input->words.count;)
        answer(input);
}

#else

void cubin_answer_all(struct symbols *input)
{
    (void)input;
}

#endif
