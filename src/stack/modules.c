#include "stack/modules.h"

#include "core/array.h"
#include "core/files.h"

#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <string.h>

void stamp_of_file(const struct stat *status, char out[static BUILD_ID_SIZE])
{
    snprintf(out, BUILD_ID_SIZE, "%lld bytes at %lld.%09ld", (long long)status->st_size,
             (long long)status->st_mtim.tv_sec, status->st_mtim.tv_nsec);
}

const void *build_id_from_notes(const void *notes, size_t size, char out[static BUILD_ID_SIZE])
{
    const uint8_t *bytes = notes;
    Elf64_Nhdr header;
    for (size_t at = 0; at + sizeof header <= size;) {
        memcpy(&header, bytes + at, sizeof header);
        size_t name = at + sizeof header;
        size_t id = name + ((size_t)header.n_namesz + 3) / 4 * 4;
        at = id + ((size_t)header.n_descsz + 3) / 4 * 4;
        if (at > size || header.n_type != NT_GNU_BUILD_ID || header.n_namesz != 4 ||
            memcmp(bytes + name, "GNU", 4) != 0)
            continue;
        size_t digits = 0;
        for (; digits / 2 < header.n_descsz && digits + 1 < BUILD_ID_SIZE; digits++)
            out[digits] = "0123456789abcdef"[bytes[id + digits / 2] >> (digits % 2 ? 0 : 4) & 15];
        out[digits] = 0;
        return bytes + id;
    }
    return NULL;
}

struct search {
    uintptr_t address;
    struct module *module;
};

static int describe_if_containing(struct dl_phdr_info *info, size_t size, void *argument)
{
    (void)size;
    struct search *search = argument;
    bool contains = false;
    for (const Elf64_Phdr *p = info->dlpi_phdr; p < info->dlpi_phdr + info->dlpi_phnum; p++)
        contains |=
            p->p_type == PT_LOAD && search->address - info->dlpi_addr - p->p_vaddr < p->p_memsz;
    if (!contains)
        return 0;

    struct module *module = search->module;
    module->bias = info->dlpi_addr;
    module->build_id[0] = 0;
    for (const Elf64_Phdr *p = info->dlpi_phdr; p < info->dlpi_phdr + info->dlpi_phnum; p++)
        if (p->p_type == PT_NOTE)
            build_id_from_notes((const void *)(info->dlpi_addr + p->p_vaddr), p->p_memsz,
                                module->build_id);
    if (!info->dlpi_name[0])
        path_of_program(module->path);
    else if (info->dlpi_name[0] == '/' || !path_of_mapping(search->address, module->path))
        snprintf(module->path, sizeof module->path, "%s", info->dlpi_name);
    return 1;
}

bool module_containing(uintptr_t address, struct module *module)
{
    return dl_iterate_phdr(describe_if_containing, &(struct search){address, module});
}

static int collect_name(struct dl_phdr_info *info, size_t size, void *names)
{
    (void)size;
    return info->dlpi_name[0] && !bytes_append(names, info->dlpi_name, strlen(info->dlpi_name) + 1);
}

static bool is_elsewhere(const void *address)
{
    Dl_info theirs;
    Dl_info ours;
    return address && dladdr(address, &theirs) && dladdr((void *)is_elsewhere, &ours) &&
           theirs.dli_fbase != ours.dli_fbase;
}

/* The names are copied first, since dlopen may not be called from within dl_iterate_phdr. */
void *module_defining(const char *symbol)
{
    struct bytes names = {0};
    dl_iterate_phdr(collect_name, &names);
    void *found = NULL;
    for (size_t at = 0; at < names.count && !found; at += strlen((char *)names.at + at) + 1) {
        void *library = dlopen((char *)names.at + at, RTLD_LAZY | RTLD_NOLOAD);
        if (library && is_elsewhere(dlsym(library, symbol)))
            found = library;
        else if (library)
            dlclose(library);
    }
    ARRAY_FREE(&names);
    dlerror(); /* the program's next call of it must not find our misses */
    return found;
}
