#include "stack/elf_file.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static bool inside(const struct elf_file *file, uint64_t offset, uint64_t size)
{
    return offset <= file->size && size <= file->size - offset;
}

static void take_symbols(struct elf_file *file, const Elf64_Shdr *table, const Elf64_Shdr *names)
{
    if (table->sh_offset % 8 || !inside(file, names->sh_offset, names->sh_size) ||
        names->sh_size == 0 || file->data[names->sh_offset + names->sh_size - 1] != 0)
        return;
    file->symbols = (const Elf64_Sym *)(file->data + table->sh_offset);
    file->symbol_count = table->sh_size / sizeof(Elf64_Sym);
    file->names = (const char *)file->data + names->sh_offset;
    file->names_size = names->sh_size;
}

static bool read_sections(struct elf_file *file)
{
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)file->data;
    if (file->size < sizeof *header || memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 ||
        header->e_ident[EI_CLASS] != ELFCLASS64 || header->e_shoff % 8 ||
        !inside(file, header->e_shoff, header->e_shnum * sizeof(Elf64_Shdr)))
        return false;
    const Elf64_Shdr *sections = (const Elf64_Shdr *)(file->data + header->e_shoff);
    for (const Elf64_Shdr *section = sections; section < sections + header->e_shnum; section++) {
        if (!inside(file, section->sh_offset, section->sh_size))
            continue;
        bool better =
            section->sh_type == SHT_SYMTAB || (section->sh_type == SHT_DYNSYM && !file->symbols);
        if (better && section->sh_link < header->e_shnum)
            take_symbols(file, section, &sections[section->sh_link]);
        if (section->sh_type == SHT_NOTE)
            build_id_from_notes(file->data + section->sh_offset, section->sh_size, file->build_id);
    }
    return true;
}

bool elf_open(const char *path, struct elf_file *file)
{
    *file = (struct elf_file){0};
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return false;
    struct stat status;
    void *data = MAP_FAILED;
    if (fstat(fd, &status) == 0 && S_ISREG(status.st_mode))
        data = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
    close(fd);
    if (data == MAP_FAILED)
        return false;
    file->data = data;
    file->size = (size_t)status.st_size;
    stamp_of_file(&status, file->build_id);
    return read_sections(file);
}

void elf_close(struct elf_file *file)
{
    if (file->data)
        munmap((void *)file->data, file->size);
    ARRAY_FREE(&file->sorted);
    *file = (struct elf_file){0};
}

static bool is_function(const struct elf_file *file, const Elf64_Sym *symbol)
{
    return ELF64_ST_TYPE(symbol->st_info) == STT_FUNC && symbol->st_shndx != SHN_UNDEF &&
           symbol->st_name < file->names_size;
}

/* Of several names for one address the last wins, and global ones come after local ones. */
static int by_address(const void *left, const void *right, void *file)
{
    const Elf64_Sym *symbols = ((const struct elf_file *)file)->symbols;
    const Elf64_Sym *a = &symbols[*(const int32_t *)left];
    const Elf64_Sym *b = &symbols[*(const int32_t *)right];
    return a->st_value != b->st_value ? (a->st_value > b->st_value ? 1 : -1) : (a > b) - (a < b);
}

static void sort_functions(struct elf_file *file)
{
    for (const Elf64_Sym *at = file->symbols; at < file->symbols + file->symbol_count; at++)
        if (is_function(file, at) && at->st_size > 0)
            (void)ARRAY_PUSH(&file->sorted, (int32_t)(at - file->symbols));
    if (file->sorted.count)
        qsort_r(file->sorted.at, file->sorted.count, sizeof *file->sorted.at, by_address, file);
}

const char *elf_function_at(struct elf_file *file, uint64_t address)
{
    if (file->symbols && !file->sorted.count)
        sort_functions(file);
    size_t low = 0;
    for (size_t high = file->sorted.count; low < high;) {
        size_t middle = (low + high) / 2;
        if (file->symbols[file->sorted.at[middle]].st_value <= address)
            low = middle + 1;
        else
            high = middle;
    }
    const Elf64_Sym *symbol = low ? &file->symbols[file->sorted.at[low - 1]] : NULL;
    return symbol && address - symbol->st_value < symbol->st_size ? file->names + symbol->st_name
                                                                  : NULL;
}

uint64_t elf_function_named(const struct elf_file *file, const char *name)
{
    for (size_t i = 0; i < file->symbol_count; i++) {
        const Elf64_Sym *symbol = &file->symbols[i];
        if (is_function(file, symbol) && strcmp(file->names + symbol->st_name, name) == 0)
            return symbol->st_value;
    }
    return 0;
}
