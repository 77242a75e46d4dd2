#include "cupti/nvtx_texts.h"

#include "core/dictionary.h"
#include "core/failure.h"
#include "core/journal.h"
#include "core/text.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <wchar.h>

/* Python's nvtx package registers every message. Domains have room of their own beyond the limit,
 * since those that share the lost handle would share a stack. */
enum {
    STRINGS_LIMIT = 128 << 20,
    DOMAINS_LIMIT = STRINGS_LIMIT + (1 << 20),
    ENTRY_COST = 96,
    CHUNK_ENTRIES = 4096,
    LOST_HANDLE = 1,
    FIRST_HANDLE = 2
};

struct entry {
    const char *bytes;
    uint32_t size;
    atomic_uint text; /* in the journal, once it has been used as a domain */
};

/* Entries never move, and are whole before `count` covers them, so reading takes no lock. */
static struct {
    pthread_mutex_t lock;
    struct dictionary numbers;
    size_t cost;
    atomic_uint count;
    struct entry lost;
    struct entry *chunks[DOMAINS_LIMIT / ENTRY_COST / CHUNK_ENTRIES + 1];
} registry = {.lock = PTHREAD_MUTEX_INITIALIZER,
              .lost = {.bytes = NAME_NOT_KEPT, .size = sizeof NAME_NOT_KEPT - 1}};

static void lock(void)
{
    pthread_mutex_lock(&registry.lock);
}

static void unlock(void)
{
    pthread_mutex_unlock(&registry.lock);
}

static void guard_forks(void)
{
    pthread_atfork(lock, unlock, unlock);
}

static struct entry *entry_of(uintptr_t handle)
{
    uintptr_t number = handle - FIRST_HANDLE;
    if (number < atomic_load_explicit(&registry.count, memory_order_acquire))
        return &registry.chunks[number / CHUNK_ENTRIES][number % CHUNK_ENTRIES];
    return handle == LOST_HANDLE ? &registry.lost : NULL;
}

/* What is no character is escaped in the merge. */
static void open_wide(struct nvtx_text *text, const wchar_t *wide)
{
    char *at = text->room;
    size_t most = 4 * wcslen(wide) + 1;
    if (most > sizeof text->room) {
        int saved_errno = errno;
        at = text->allocated = malloc(most);
        errno = saved_errno;
    }
    if (!at) {
        text->lost = true;
        return;
    }
    text->bytes = at;
    for (; *wide; wide++)
        at += text_encode_utf8((uint32_t)*wide, at);
    *at = 0;
    text->size = (size_t)(at - text->bytes);
}

void nvtx_text_open(struct nvtx_text *text, struct nvtx_message message)
{
    text->bytes = "";
    text->size = 0;
    text->lost = false;
    text->allocated = NULL;
    if (!message.value)
        return;
    if (message.type == NVTX_MESSAGE_NARROW) {
        text->bytes = message.value;
        text->size = strlen(text->bytes);
    } else if (message.type == NVTX_MESSAGE_WIDE) {
        open_wide(text, message.value);
    } else if (message.type == NVTX_MESSAGE_REGISTERED) {
        const struct entry *entry = entry_of((uintptr_t)message.value);
        text->lost = entry == &registry.lost;
        if (entry && !text->lost) {
            text->bytes = entry->bytes;
            text->size = entry->size;
        }
    }
}

void nvtx_text_close(struct nvtx_text *text)
{
    if (text->allocated) {
        int saved_errno = errno;
        free(text->allocated);
        errno = saved_errno;
    }
}

static int32_t add(const struct nvtx_text *text, size_t limit)
{
    size_t cost = ENTRY_COST + 2 * text->size;
    uint32_t number = registry.count;
    if (registry.cost + cost > limit)
        return -1;
    struct entry **chunk = &registry.chunks[number / CHUNK_ENTRIES];
    if (!*chunk)
        *chunk = calloc(CHUNK_ENTRIES, sizeof **chunk);
    char *copy = *chunk ? strdup(text->bytes) : NULL;
    if (!copy || dictionary_add(&registry.numbers, text->bytes, text->size) < 0) {
        free(copy);
        failure_clear();
        return -1;
    }
    (*chunk)[number % CHUNK_ENTRIES] = (struct entry){copy, (uint32_t)text->size, 0};
    registry.cost += cost;
    registry.count = number + 1;
    return (int32_t)number;
}

static uintptr_t register_within(struct nvtx_message message, size_t limit)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    int saved_errno = errno;
    struct nvtx_text text;
    nvtx_text_open(&text, message);
    pthread_once(&once, guard_forks);
    lock();
    int32_t number = text.lost ? -1 : dictionary_find(&registry.numbers, text.bytes, text.size);
    if (number < 0 && !text.lost)
        number = add(&text, limit);
    unlock();
    nvtx_text_close(&text);
    errno = saved_errno;
    return number < 0 ? LOST_HANDLE : FIRST_HANDLE + (uintptr_t)number;
}

uintptr_t nvtx_register_string(struct nvtx_message message)
{
    return register_within(message, STRINGS_LIMIT);
}

uintptr_t nvtx_register_domain(struct nvtx_message name)
{
    return register_within(name, DOMAINS_LIMIT);
}

uint32_t nvtx_domain(uintptr_t handle)
{
    return handle && entry_of(handle) ? (uint32_t)handle : 0;
}

uint32_t nvtx_domain_text(uint32_t domain)
{
    struct entry *entry = domain ? entry_of(domain) : NULL;
    if (!entry)
        return 0;
    if (!entry->text)
        entry->text = journal_text(entry->size ? entry->bytes : "(unnamed)");
    return entry->text;
}
