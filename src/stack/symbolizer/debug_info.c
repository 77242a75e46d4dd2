#include "stack/symbolizer/debug_info.h"

#ifdef RANKTRACE_HAVE_LIBDW

#include <dwarf.h>
#include <elfutils/libdwfl.h>

struct debug_info *debug_info_open(const char *path)
{
    static const Dwfl_Callbacks callbacks = {
        .find_debuginfo = dwfl_standard_find_debuginfo,
        .section_address = dwfl_offline_section_address,
    };
    Dwfl *session = dwfl_begin(&callbacks);
    if (!session)
        return NULL;
    Dwfl_Module *module = dwfl_report_elf(session, path, path, -1, 0, true);
    dwfl_report_end(session, NULL, NULL);
    return (struct debug_info *)module;
}

/* Clang writes no address index, and without one libdw finds no unit. */
static Dwarf_Die *unit_at(Dwfl_Module *module, uint64_t address, Dwarf_Addr *bias)
{
    Dwarf_Die *unit = dwfl_module_addrdie(module, address, bias);
    if (unit && dwarf_haspc(unit, address - *bias) > 0)
        return unit;
    for (unit = NULL; (unit = dwfl_module_nextcu(module, unit, bias));)
        if (dwarf_haspc(unit, address - *bias) > 0)
            return unit;
    return NULL;
}

static const char *text_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static Dwarf_Word number_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word value = 0;
    dwarf_formudata(dwarf_attr(die, name, &attribute), &value);
    return value;
}

/* The frame of the function that `inlined` was inlined into, but for its name. */
static struct source_frame caller_of(Dwarf_Die *unit, Dwarf_Die *inlined)
{
    Dwarf_Files *files;
    struct source_frame caller = {.line = (int)number_of(inlined, DW_AT_call_line)};
    if (dwarf_getsrcfiles(unit, &files, NULL) == 0)
        caller.file = dwarf_filesrc(files, number_of(inlined, DW_AT_call_file), NULL, NULL);
    return caller;
}

int debug_info_frames(struct debug_info *info, uint64_t address,
                      struct source_frame frames[static SYMBOLS_MAX_INLINED], const char **folder)
{
    Dwfl_Module *module = (Dwfl_Module *)info;
    Dwarf_Addr bias;
    Dwarf_Die *unit = module ? unit_at(module, address, &bias) : NULL;
    if (!unit)
        return 1;
    *folder = text_of(unit, DW_AT_comp_dir);
    Dwarf_Line *line = dwarf_getsrc_die(unit, address - bias);
    if (line) {
        frames[0].file = dwarf_linesrc(line, NULL, NULL);
        dwarf_lineno(line, &frames[0].line);
    }

    /* dwarf_getscopes leaves an inlined function by way of its definition, not of its caller. */
    Dwarf_Die *lexical = NULL;
    Dwarf_Die *scopes = NULL;
    int depth = dwarf_getscopes(unit, address - bias, &lexical) > 0
                    ? dwarf_getscopes_die(&lexical[0], &scopes)
                    : 0;
    int count = 1;
    for (int i = 0; i < depth && count < SYMBOLS_MAX_INLINED; i++) {
        if (dwarf_tag(&scopes[i]) != DW_TAG_inlined_subroutine)
            continue;
        const char *name = text_of(&scopes[i], DW_AT_linkage_name);
        frames[count - 1].function = name ? name : text_of(&scopes[i], DW_AT_name);
        frames[count++] = caller_of(unit, &scopes[i]);
    }
    free(lexical);
    free(scopes);

    GElf_Off offset;
    GElf_Sym symbol;
    const char *name = dwfl_module_addrinfo(module, address, &offset, &symbol, NULL, NULL, NULL);
    frames[count - 1].function = name && offset < symbol.st_size ? name : NULL;
    return count;
}

#else

struct debug_info *debug_info_open(const char *path)
{
    (void)path;
    return NULL;
}

int debug_info_frames(struct debug_info *info, uint64_t address,
                      struct source_frame frames[static SYMBOLS_MAX_INLINED], const char **folder)
{
    (void)info, (void)address, (void)frames, (void)folder;
    return 1;
}

#endif
