#include "stack/images.h"

#include "core/array.h"
#include "core/clock.h"
#include "core/hash.h"
#include "stack/left_out.h"
#include "stack/own_memory.h"

#include <dlfcn.h>
#include <link.h>
#include <sys/auxv.h>
#include <time.h>
#include <unistd.h>

enum { MAX_IMAGES = 1 << 14, SLOTS = 2 * MAX_IMAGES, RECENT = 1024, ARENA = 6 << 20, PAGE = 4096 };

/* glibc's struct dl_find_object, which the headers of the build may lack. */
struct found_object {
    uint64_t flags;
    uintptr_t map_start, map_end;
    const struct link_map *link_map;
    const void *frame_index;
    uint64_t reserved[16];
};

/* A signal handler may be the first to meet an image, so nothing here is locked or allocated. */
static struct {
    _Atomic(int (*)(void *, struct found_object *)) find_object;
    _Atomic uint64_t changes;
    atomic_bool list_wanted; /* a handler met an image that it could not read by itself */
    atomic_size_t arena_used;
    atomic_uint count;
    _Atomic(struct image *) by_number[MAX_IMAGES], by_header[SLOTS], recent[RECENT];
    uint64_t arena[ARENA / sizeof(uint64_t)];
} images;

static uint64_t word_at(uintptr_t address)
{
    uint64_t word;
    memcpy(&word, (const void *)address, sizeof word);
    return word;
}

static uintptr_t header_of(const struct dl_phdr_info *info)
{
    for (const Elf64_Phdr *p = info->dlpi_phdr; p < info->dlpi_phdr + info->dlpi_phnum; p++)
        if (p->p_type == PT_LOAD)
            return (info->dlpi_addr + p->p_vaddr) / PAGE * PAGE;
    return 0;
}

static void read_segments(struct image *image, const struct dl_phdr_info *info)
{
    image->mark_at = image->header + offsetof(Elf64_Ehdr, e_shoff);
    for (const Elf64_Phdr *p = info->dlpi_phdr; p < info->dlpi_phdr + info->dlpi_phnum; p++) {
        uintptr_t start = info->dlpi_addr + p->p_vaddr;
        if (p->p_type == PT_LOAD && p->p_flags & PF_X) {
            image->start = image->start ? image->start : start;
            image->end = start + p->p_memsz;
        } else if (p->p_type == PT_GNU_EH_FRAME) {
            image->frame_index = (const uint8_t *)start;
        } else if (p->p_type == PT_NOTE) {
            uintptr_t id =
                (uintptr_t)build_id_from_notes((const void *)start, p->p_memsz, image->build_id);
            if (id - image->header <= PAGE - sizeof image->mark)
                image->mark_at = id;
        }
    }
    image->mark = word_at(image->mark_at);
}

static struct image *new_image(const struct dl_phdr_info *info, uintptr_t header, bool permanent)
{
    size_t name_size = strlen(info->dlpi_name) + 1;
    size_t words = (sizeof(struct image) + name_size + 7) / 8;
    if (images.count >= MAX_IMAGES - 1)
        return NULL;
    size_t at = atomic_fetch_add(&images.arena_used, words);
    uint32_t number = ++images.count;
    if (at + words > COUNT_OF(images.arena) || number >= MAX_IMAGES)
        return NULL;
    struct image *image = (struct image *)&images.arena[at];
    image->met = clock_kernel_ns(CLOCK_REALTIME);
    image->bias = info->dlpi_addr;
    image->header = header;
    image->number = number;
    image->permanent = permanent;
    image->role = role_of_module(info->dlpi_name);
    memcpy(image->name, info->dlpi_name, name_size);
    read_segments(image, info);
    images.by_number[number] = image;
    return image;
}

/* What is loaded at `header` now. If it is new, it is added from `info`, unless that is NULL. */
static struct image *identify(uintptr_t header, const char *name, const struct dl_phdr_info *info,
                              bool permanent)
{
    for (size_t i = hash_mix(0, header);; i++) {
        _Atomic(struct image *) *slot = &images.by_header[i % SLOTS];
        struct image *image = atomic_load_explicit(slot, memory_order_acquire);
        if (!image) {
            struct image *added = info ? new_image(info, header, permanent) : NULL;
            if (!added || atomic_compare_exchange_strong(slot, &image, added))
                return added;
        }
        if (image->header == header && word_at(image->mark_at) == image->mark &&
            strcmp(image->name, name) == 0)
            return image;
    }
}

static struct image *ask_loader_for(uintptr_t address)
{
    struct found_object found;
    if (images.find_object((void *)address, &found) != 0 || !found.link_map)
        return NULL;
    const char *name = found.link_map->l_name;
    struct image *image = identify(found.map_start, name, NULL, false);
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)found.map_start;
    if (image || !memory_is_readable(found.map_start) ||
        memcmp(header->e_ident, ELFMAG, SELFMAG) != 0)
        return image;
    /* A tool that edits a library may move its program headers to a segment of their own. */
    uintptr_t segments = found.map_start + header->e_phoff;
    size_t size = header->e_phnum * sizeof(Elf64_Phdr);
    bool at_hand = header->e_phoff + size <= PAGE;
    struct dl_phdr_info info = {.dlpi_addr = found.link_map->l_addr,
                                .dlpi_name = name,
                                .dlpi_phdr = (const Elf64_Phdr *)segments,
                                .dlpi_phnum = header->e_phnum};
    return at_hand ? identify(found.map_start, name, &info, false) : NULL;
}

struct listing {
    bool initial; /* the loader itself comes before all that dlopen has added */
    uint64_t changes;
};

static int list_image(struct dl_phdr_info *info, size_t size, void *argument)
{
    (void)size;
    struct listing *listing = argument;
    listing->changes = info->dlpi_adds + info->dlpi_subs;
    if (listing->changes == images.changes)
        return 1;
    uintptr_t header = header_of(info);
    struct image *image = header ? identify(header, info->dlpi_name, info, listing->initial) : NULL;
    if (image)
        image->listed = listing->changes;
    if (info->dlpi_addr == getauxval(AT_BASE) || !getauxval(AT_BASE))
        listing->initial = false;
    return 0;
}

static void list_images(void)
{
    struct listing listing = {.initial = true};
    dl_iterate_phdr(list_image, &listing);
    if (images.changes != listing.changes)
        images.changes = listing.changes;
}

void images_refresh(void)
{
    if (!images.find_object || atomic_exchange(&images.list_wanted, false))
        list_images();
}

void images_start(void)
{
    list_images();
    images.find_object = dlsym(RTLD_DEFAULT, "_dl_find_object");
    if (!images.find_object)
        dlerror(); /* the program's next call of it must not find our miss */
}

static bool was_listed_at(const struct image *image, uintptr_t address)
{
    return image_holds(image, address) && image->listed >= images.changes;
}

static struct image *search_list(uintptr_t address, struct image *guess)
{
    for (uint32_t number = images.count; !was_listed_at(guess, address); number--) {
        if (number == 0)
            return NULL;
        guess = images.by_number[number % MAX_IMAGES];
    }
    return guess;
}

static struct image *look_up(uintptr_t address, struct image *guess, bool in_handler)
{
    struct image *image = images.find_object ? ask_loader_for(address) : NULL;
    if (image)
        return image_holds(image, address) ? image : NULL;
    struct found_object found;
    if (images.find_object && images.find_object((void *)address, &found) != 0)
        return NULL;
    if (!in_handler)
        list_images();
    else
        images.list_wanted = true;
    image = search_list(address, guess);
    bool replaced = in_handler && image && !image->permanent &&
                    (!memory_is_readable(image->mark_at) || word_at(image->mark_at) != image->mark);
    return replaced ? NULL : image;
}

struct image *image_at(uintptr_t address, bool in_handler)
{
    _Atomic(struct image *) *recent = &images.recent[hash_mix(0, address / PAGE) % RECENT];
    struct image *guess = atomic_load_explicit(recent, memory_order_acquire);
    if (image_holds(guess, address) && guess->permanent)
        return guess;
    struct image *image = look_up(address, guess, in_handler);
    if (image && image != guess)
        atomic_store_explicit(recent, image, memory_order_release);
    return image;
}

struct image *image_of(code_address code)
{
    return atomic_load_explicit(&images.by_number[(code >> CODE_ADDRESS_BITS) % MAX_IMAGES],
                                memory_order_acquire);
}
