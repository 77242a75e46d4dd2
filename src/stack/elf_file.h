/* The function symbols of an ELF file, those that the loader does not know included. */
#ifndef RANKTRACE_STACK_ELF_FILE_H
#define RANKTRACE_STACK_ELF_FILE_H

#include "core/array.h"
#include "stack/modules.h"

#include <elf.h>

struct elf_file {
    const uint8_t *data;
    size_t size;
    char build_id[BUILD_ID_SIZE]; /* or what stands for it */
    const Elf64_Sym *symbols;
    size_t symbol_count;
    const char *names;
    size_t names_size;
    struct ids sorted; /* the functions by address, from the first elf_function_at on */
};

/* False if it cannot be read as a 64-bit ELF file. Close it either way. */
bool elf_open(const char *path, struct elf_file *file);
void elf_close(struct elf_file *file);

/* Addresses are the file's own. NULL and 0 if there is no such function. */
const char *elf_function_at(struct elf_file *file, uint64_t address);
uint64_t elf_function_named(const struct elf_file *file, const char *name);

#endif
