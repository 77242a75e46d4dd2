#include "stack/call_site.h"

#include "core/array.h"
#include "core/journal.h"
#include "stack/modules.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>

struct entry {
    _Atomic(const struct callee *) callee; /* stored last */
    const void *return_address;
    uint32_t site;
};

/* An outgrown table is never freed, since a reader may be in it. Together they are no larger than
 * the current one. */
struct site_table {
    struct site_table *outgrown;
    size_t size, used;
    struct entry entries[];
};

static struct {
    pthread_mutex_t lock;
    _Atomic(struct site_table *) table;
} sites = {.lock = PTHREAD_MUTEX_INITIALIZER};

/* The site's entry, or the empty one where it belongs. */
static inline struct entry *find(struct site_table *table, const struct callee *callee,
                                 const void *return_address, bool *found)
{
    for (size_t i = hash_mix((uintptr_t)callee, (uintptr_t)return_address);; i++) {
        struct entry *entry = &table->entries[i & (table->size - 1)];
        const struct callee *held = atomic_load_explicit(&entry->callee, memory_order_acquire);
        *found = held == callee && entry->return_address == return_address;
        if (*found || !held)
            return entry;
    }
}

static void insert(struct site_table *table, const struct callee *callee,
                   const void *return_address, uint32_t site)
{
    bool found;
    struct entry *entry = find(table, callee, return_address, &found);
    if (found)
        return;
    entry->return_address = return_address;
    entry->site = site;
    atomic_store_explicit(&entry->callee, callee, memory_order_release);
    table->used++;
}

static struct site_table *table_with_room(void)
{
    struct site_table *old = sites.table;
    if (old && old->used * 2 < old->size)
        return old;
    size_t size = old ? old->size * 2 : 256;
    struct site_table *table = calloc(1, sizeof *table + size * sizeof *table->entries);
    if (!table)
        return NULL;
    table->outgrown = old;
    table->size = size;
    for (size_t i = 0; old && i < old->size; i++)
        if (old->entries[i].callee)
            insert(table, old->entries[i].callee, old->entries[i].return_address,
                   old->entries[i].site);
    sites.table = table;
    return table;
}

/* A return address may belong to the next line, so the frame is the byte before it. */
static uint32_t describe_frame(const void *return_address)
{
    uintptr_t address = (uintptr_t)return_address - 1;
    struct frame_record frame = {.offset = (int64_t)address};
    struct module *module = malloc(sizeof *module); /* too large for a small thread stack */
    if (module && module_containing(address, module)) {
        frame.module = journal_text(module->path);
        frame.build_id = journal_text(module->build_id);
        frame.offset = (int64_t)(address - module->bias);
    }
    free(module);
    return journal_frame(frame);
}

/* Two threads may both describe a new site. The merge joins equal frames. */
static __attribute__((noinline)) uint32_t add_site(const struct callee *callee,
                                                   const void *return_address)
{
    int saved_errno = errno;
    uint32_t site =
        journal_site(callee->table, callee->name, callee->success, describe_frame(return_address));
    pthread_mutex_lock(&sites.lock);
    struct site_table *table = site ? table_with_room() : NULL;
    if (table)
        insert(table, callee, return_address, site);
    pthread_mutex_unlock(&sites.lock);
    errno = saved_errno;
    return site;
}

uint32_t call_site(const struct callee *callee, const void *return_address)
{
    struct site_table *table = atomic_load_explicit(&sites.table, memory_order_acquire);
    bool found = false;
    const struct entry *entry = table ? find(table, callee, return_address, &found) : NULL;
    return found ? entry->site : add_site(callee, return_address);
}

void call_sites_start(const struct options *options)
{
    (void)options;
}
