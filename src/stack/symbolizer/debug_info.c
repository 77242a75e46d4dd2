#include "stack/symbolizer/debug_info.h"

#ifdef RANKTRACE_HAVE_LIBDW

#include "core/dictionary.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <string.h>

struct function_range {
    Dwarf_Addr start, end;
    Dwarf_Die function;
};

struct function_ranges ARRAY_OF(struct function_range);

/* The units that have been asked about. */
static struct {
    struct dictionary places;
    struct ARRAY_OF(struct function_ranges) functions;
} units;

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

static void place_at_call(struct source_frame *caller, Dwarf_Die *unit, Dwarf_Die *inlined)
{
    Dwarf_Files *files;
    caller->line = (int)number_of(inlined, DW_AT_call_line);
    caller->file = dwarf_getsrcfiles(unit, &files, NULL) == 0
                       ? dwarf_filesrc(files, number_of(inlined, DW_AT_call_file), NULL, NULL)
                       : NULL;
}

/* The linker leaves a function that it has discarded at address 0. */
static int add_ranges(Dwarf_Die *function, void *argument)
{
    struct function_ranges *ranges = argument;
    struct function_range range = {.function = *function};
    Dwarf_Addr base;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(function, at, &base, &range.start, &range.end)) > 0;)
        if (range.start && !ARRAY_PUSH(ranges, range))
            return DWARF_CB_ABORT;
    return DWARF_CB_OK;
}

/* dwarf_getscopes would miss a function that is described inside another, as lambdas, OpenMP
 * regions and Fortran's internal procedures are. It would also read the unit anew each time. */
static const Dwarf_Die *function_at(Dwarf_Die *unit, Dwarf_Addr address)
{
    int32_t id = dictionary_add(&units.places, &unit->addr, sizeof unit->addr);
    bool is_new = (size_t)id == units.functions.count;
    if (id < 0 || !ARRAY_REACH(&units.functions, id))
        return NULL;
    struct function_ranges *ranges = &units.functions.at[id];
    if (is_new)
        dwarf_getfuncs(unit, add_ranges, ranges, 0);
    for (size_t i = 0; i < ranges->count; i++)
        if (address >= ranges->at[i].start && address < ranges->at[i].end)
            return &ranges->at[i].function;
    return NULL;
}

/* Moves `scope` to the next function that is inlined in it at the address, if there is one. */
static bool enter_inlined(Dwarf_Die *scope, Dwarf_Addr address)
{
    Dwarf_Die child;
    for (int end = dwarf_child(scope, &child); !end; end = dwarf_siblingof(&child, &child)) {
        int tag = dwarf_tag(&child);
        Dwarf_Die found = child;
        /* A block need not have addresses of its own. */
        if (tag == DW_TAG_inlined_subroutine
                ? dwarf_haspc(&child, address) > 0
                : tag == DW_TAG_lexical_block && enter_inlined(&found, address)) {
            *scope = found;
            return true;
        }
    }
    return false;
}

static bool is_mangled(const char *name)
{
    return name && strncmp(name, "_Z", 2) == 0;
}

/* A mangled name tells the scope and the parameters. Otherwise the source's own is the best. */
static const char *name_of(Dwarf_Die *function, const char *symbol)
{
    const char *linkage = text_of(function, DW_AT_linkage_name);
    const char *name = text_of(function, DW_AT_name);
    return is_mangled(linkage) ? linkage : is_mangled(symbol) || !name ? symbol : name;
}

/* A stripped file may have its symbols beside its debug information. */
static const char *symbol_at(Dwfl_Module *module, uint64_t address)
{
    GElf_Off offset;
    GElf_Sym symbol;
    const char *name = dwfl_module_addrinfo(module, address, &offset, &symbol, NULL, NULL, NULL);
    return name && offset < symbol.st_size ? name : NULL;
}

static int add_functions(Dwarf_Die *unit, Dwarf_Addr address, struct source_frame *frames)
{
    Dwarf_Die split; /* with -gsplit-dwarf, the functions are in a file of their own */
    uint8_t type = 0;
    dwarf_cu_info(unit->cu, NULL, &type, NULL, &split, NULL, NULL, NULL);
    if (type == DW_UT_skeleton && split.addr)
        unit = &split;
    const Dwarf_Die *function = function_at(unit, address);
    if (!function)
        return 1;
    Dwarf_Die scope = *function;
    frames[0].function = name_of(&scope, frames[0].function);
    int count = 1;
    for (; count < SYMBOLS_MAX_INLINED && enter_inlined(&scope, address); count++) {
        frames[count] = frames[count - 1];
        frames[count].function = name_of(&scope, NULL);
        place_at_call(&frames[count - 1], unit, &scope);
    }
    return count;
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
    if (!frames[0].function)
        frames[0].function = symbol_at(module, address);
    return add_functions(unit, address - bias, frames);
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
