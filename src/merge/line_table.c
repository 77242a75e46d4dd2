#include "merge/line_table.h"

#include "core/failure.h"
#include "merge/line_program.h"

#include <elf.h>
#include <string.h>

struct image {
    const uint8_t *data;
    size_t size;
    Elf64_Ehdr header;
};

struct anchors ARRAY_OF(struct line_anchor);

static bool holds(const struct image *image, uint64_t offset, uint64_t size)
{
    return offset <= image->size && size <= image->size - offset;
}

/* All zeros if there is no such section, or it is not inside the file. */
static Elf64_Shdr section_at(const struct image *image, uint64_t index)
{
    Elf64_Shdr section = {0};
    if (index < image->header.e_shnum)
        memcpy(&section, image->data + image->header.e_shoff + index * sizeof section,
               sizeof section);
    return holds(image, section.sh_offset, section.sh_size) ? section : (Elf64_Shdr){0};
}

static const char *name_at(const struct image *image, Elf64_Shdr names, uint64_t offset)
{
    if (offset >= names.sh_size)
        return "";
    const char *name = (const char *)image->data + names.sh_offset + offset;
    return memchr(name, 0, names.sh_size - offset) ? name : "";
}

/* Its index, or 0. */
static uint32_t section_named(const struct image *image, const char *name)
{
    Elf64_Shdr names = section_at(image, image->header.e_shstrndx);
    for (uint32_t i = 1; i < image->header.e_shnum; i++)
        if (strcmp(name_at(image, names, section_at(image, i).sh_name), name) == 0)
            return i;
    return 0;
}

static int32_t name_function(struct line_table *table, const char *name, int32_t symbol)
{
    int32_t id = dictionary_add(&table->names, name, strlen(name));
    if ((size_t)id < table->symbol_named.count)
        table->symbol_named.at[id] = -1;
    else if (id >= 0)
        (void)ARRAY_PUSH(&table->symbol_named, symbol);
    return id;
}

static void read_symbols(struct line_table *table, const struct image *image)
{
    Elf64_Shdr symbols = section_at(image, section_named(image, ".symtab"));
    Elf64_Shdr names = section_at(image, symbols.sh_link);
    for (size_t i = 0; i < symbols.sh_size / sizeof(Elf64_Sym) && !failure(); i++) {
        Elf64_Sym given;
        memcpy(&given, image->data + symbols.sh_offset + i * sizeof given, sizeof given);
        struct cubin_symbol symbol = {given.st_shndx < SHN_LORESERVE ? given.st_shndx : 0, -1,
                                      given.st_value};
        if (ELF64_ST_TYPE(given.st_info) == STT_FUNC && symbol.section)
            symbol.name = name_function(table, name_at(image, names, given.st_name), (int32_t)i);
        (void)ARRAY_PUSH(&table->symbols, symbol);
    }
}

static void read_anchors(const struct line_table *table, const struct image *image,
                         Elf64_Shdr relocations, struct anchors *anchors)
{
    bool has_addend = relocations.sh_type == SHT_RELA;
    size_t size = has_addend ? sizeof(Elf64_Rela) : sizeof(Elf64_Rel);
    for (size_t i = 0; i < relocations.sh_size / size; i++) {
        Elf64_Rela given = {0};
        memcpy(&given, image->data + relocations.sh_offset + i * size, size);
        if (ELF64_R_SYM(given.r_info) >= table->symbols.count)
            continue;
        struct cubin_symbol symbol = table->symbols.at[ELF64_R_SYM(given.r_info)];
        (void)ARRAY_PUSH(anchors, (struct line_anchor){given.r_offset, symbol.section,
                                                       symbol.offset + (uint64_t)given.r_addend,
                                                       !has_addend});
    }
}

static int compare_spans(const void *a, const void *b)
{
    const struct line_span *first = a;
    const struct line_span *second = b;
    if (first->section != second->section)
        return first->section < second->section ? -1 : 1;
    return (first->begin > second->begin) - (first->begin < second->begin);
}

void line_table_read(struct line_table *table, const uint8_t *cubin, size_t size)
{
    *table = (struct line_table){0};
    struct image image = {.data = cubin, .size = size};
    if (size < sizeof image.header)
        return;
    memcpy(&image.header, cubin, sizeof image.header);
    if (memcmp(cubin, ELFMAG, SELFMAG) != 0 || cubin[EI_CLASS] != ELFCLASS64 ||
        !holds(&image, image.header.e_shoff, image.header.e_shnum * sizeof(Elf64_Shdr)))
        return;
    uint32_t debug_line = section_named(&image, ".debug_line");
    if (!debug_line)
        return;
    read_symbols(table, &image);
    struct anchors anchors = {0};
    for (uint32_t i = 1; i < image.header.e_shnum; i++) {
        Elf64_Shdr section = section_at(&image, i);
        if ((section.sh_type == SHT_REL || section.sh_type == SHT_RELA) &&
            section.sh_info == debug_line)
            read_anchors(table, &image, section, &anchors);
    }
    if (anchors.count) {
        Elf64_Shdr lines = section_at(&image, debug_line);
        qsort(anchors.at, anchors.count, sizeof *anchors.at, line_anchor_compare);
        line_programs_run(table, cubin + lines.sh_offset, lines.sh_size, anchors.at, anchors.count);
    }
    if (failure())
        table->spans.count = 0;
    if (table->spans.count)
        qsort(table->spans.at, table->spans.count, sizeof *table->spans.at, compare_spans);
    ARRAY_FREE(&anchors);
}

void line_table_free(struct line_table *table)
{
    dictionary_free(&table->files);
    dictionary_free(&table->names);
    ARRAY_FREE(&table->spans);
    ARRAY_FREE(&table->symbols);
    ARRAY_FREE(&table->symbol_named);
}

static int compare_with_span(const void *key, const void *item)
{
    const struct line_span *instruction = key;
    const struct line_span *span = item;
    int order = compare_spans(instruction, span);
    return order > 0 && instruction->section == span->section && instruction->begin < span->end
               ? 0
               : order;
}

static int compare_sections(const void *key, const void *item)
{
    uint32_t section = ((const struct cubin_symbol *)key)->section;
    const struct line_span *span = item;
    return (section > span->section) - (section < span->section);
}

/* NULL too if the table is empty. */
static const struct cubin_symbol *function_of(const struct line_table *table, const char *name,
                                              size_t name_size, uint64_t symbol)
{
    int32_t id = table->spans.count ? dictionary_find(&table->names, name, name_size) : -1;
    if (id < 0)
        return NULL;
    if (table->symbol_named.at[id] >= 0)
        symbol = (uint64_t)table->symbol_named.at[id];
    return symbol < table->symbols.count && table->symbols.at[symbol].name == id
               ? &table->symbols.at[symbol]
               : NULL;
}

const struct line_span *line_table_find(const struct line_table *table, const char *name,
                                        size_t name_size, uint64_t symbol, uint64_t offset)
{
    const struct cubin_symbol *function = function_of(table, name, name_size, symbol);
    if (!function)
        return NULL;
    struct line_span key = {.section = function->section, .begin = function->offset + offset};
    return bsearch(&key, table->spans.at, table->spans.count, sizeof key, compare_with_span);
}

bool line_table_covers(const struct line_table *table, const char *name, size_t name_size,
                       uint64_t symbol)
{
    const struct cubin_symbol *function = function_of(table, name, name_size, symbol);
    return function && bsearch(function, table->spans.at, table->spans.count,
                               sizeof *table->spans.at, compare_sections);
}
