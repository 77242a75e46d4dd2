#include "stack/python_memory.h"

#include "stack/own_memory.h"

#include <limits.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { SMALLEST_PAGE = 4096, NEAR = 256 };

static bool probe(uintptr_t *readable, uintptr_t address, size_t size)
{
    for (uintptr_t page = address / SMALLEST_PAGE; page <= (address + size - 1) / SMALLEST_PAGE;
         page++) {
        uintptr_t *slot = &readable[page % PYTHON_PROBED_PAGES];
        if (!page || (*slot != page && !memory_is_readable(page * SMALLEST_PAGE)))
            return false;
        *slot = page;
    }
    return true;
}

/* The spans are the local side of a write to ourselves. The kernel pins each remote span, but
 * copies a local one as it does for any system call, which is far cheaper. */
static bool gather(const struct iovec *spans, size_t count, void *out)
{
    pid_t self = (pid_t)syscall(SYS_gettid);
    struct iovec into = {out, 0};
    for (size_t done = 0, batch; done < count; done += batch) {
        batch = count - done < IOV_MAX ? count - done : IOV_MAX;
        into = (struct iovec){(char *)into.iov_base + into.iov_len, 0};
        for (size_t i = 0; i < batch; i++)
            into.iov_len += spans[done + i].iov_len;
        if (process_vm_writev(self, spans + done, batch, &into, 1, 0) != (ssize_t)into.iov_len)
            return false;
    }
    return true;
}

bool python_can_copy(void)
{
    char from = 1;
    char to;
    return gather(&(struct iovec){&from, 1}, 1, &to);
}

/* The fields of one object cost one system call together. */
static bool copy(struct python_watch *watch, uintptr_t address, void *out, size_t size)
{
    size_t block_size = sizeof watch->window_bytes;
    size_t within = address % block_size;
    if (within + size > block_size)
        return gather(&(struct iovec){(void *)address, size}, 1, out);
    struct iovec block = {(void *)(address - within), block_size};
    if (!watch->window.iov_len || watch->window.iov_base != block.iov_base) {
        watch->window.iov_len = 0;
        if (!gather(&block, 1, watch->window_bytes))
            return false;
        watch->window = block;
    }
    memcpy(out, watch->window_bytes + within, size);
    return true;
}

static bool append_zeros(struct bytes *bytes, size_t count)
{
    if (!ARRAY_RESERVE(bytes, bytes->count + count))
        return false;
    memset(bytes->at + bytes->count, 0, count);
    bytes->count += count;
    return true;
}

/* What lies shortly after the last span joins it. No unmapped page fits in between. */
static bool remember(struct python_watch *watch, uintptr_t address, const void *bytes, size_t size)
{
    struct iovec *last = watch->spans.count ? &watch->spans.at[watch->spans.count - 1] : NULL;
    if (!last || address - (uintptr_t)last->iov_base > last->iov_len + NEAR) {
        if (!ARRAY_RESERVE(&watch->spans, watch->spans.count + 1) || !watch->spans.at)
            return false;
        last = &watch->spans.at[watch->spans.count++];
        *last = (struct iovec){(void *)address, 0};
    }
    size_t within = address - (uintptr_t)last->iov_base;
    size_t at = watch->expected.count - last->iov_len + within;
    size_t more = within + size > last->iov_len ? within + size - last->iov_len : 0;
    if (!append_zeros(&watch->mask, more) || !append_zeros(&watch->expected, more))
        return false;
    last->iov_len += more;
    memcpy(watch->expected.at + at, bytes, size);
    memset(watch->mask.at + at, 0xff, size);
    return true;
}

void python_read_guarded(struct python_reader *reader, uintptr_t address, void *out, size_t size)
{
    if (!size)
        return;
    bool copied = reader->access == PYTHON_COPIED;
    reader->failed = reader->failed || address + size < address ||
                     !(copied ? copy(reader->watch, address, out, size) &&
                                    remember(reader->watch, address, out, size)
                              : probe(reader->readable, address, size));
    if (!reader->failed && !copied)
        memcpy(out, (const void *)address, size);

    if (reader->failed)
        memset(out, 0, size);
    if (reader->failed && reader->watch)
        reader->watch->changed = true;
}

static bool differs(const struct python_watch *watch, const uint8_t *now)
{
    uint64_t difference = 0;
    size_t i = 0;
    for (uint64_t seen, expected, mask; i + sizeof seen <= watch->expected.count;
         i += sizeof seen) {
        memcpy(&seen, now + i, sizeof seen);
        memcpy(&expected, watch->expected.at + i, sizeof expected);
        memcpy(&mask, watch->mask.at + i, sizeof mask);
        difference |= (seen ^ expected) & mask;
    }
    for (; i < watch->expected.count; i++)
        difference |= (now[i] ^ watch->expected.at[i]) & watch->mask.at[i];
    return difference != 0;
}

bool python_watches_check(struct python_watch *const *watches, size_t count,
                          struct python_scratch *scratch)
{
    size_t size = 0;
    bool copied = true;
    scratch->spans.count = 0;
    for (size_t i = 0; i < count && copied; i++) {
        const struct python_watch *watch = watches[i];
        if (watch->changed || !watch->spans.count)
            continue;
        copied = ARRAY_RESERVE(&scratch->spans, scratch->spans.count + watch->spans.count);
        if (copied)
            memcpy(scratch->spans.at + scratch->spans.count, watch->spans.at,
                   watch->spans.count * sizeof *watch->spans.at);
        scratch->spans.count += watch->spans.count;
        size += watch->expected.count;
    }
    copied = copied && ARRAY_RESERVE(&scratch->bytes, size + 1) &&
             gather(scratch->spans.at, scratch->spans.count, scratch->bytes.at);

    bool all_hold = true;
    for (size_t i = 0, at = 0; i < count; i++) {
        struct python_watch *watch = watches[i];
        if (!watch->changed) {
            watch->changed = !copied || differs(watch, scratch->bytes.at + at);
            at += watch->expected.count;
        }
        all_hold &= !watch->changed;
    }
    return all_hold;
}

void python_watch_clear(struct python_watch *watch)
{
    watch->spans.count = watch->expected.count = watch->mask.count = watch->window.iov_len = 0;
    watch->changed = false;
}

void python_watch_free(struct python_watch *watch)
{
    ARRAY_FREE(&watch->spans);
    ARRAY_FREE(&watch->expected);
    ARRAY_FREE(&watch->mask);
}

void python_scratch_free(struct python_scratch *scratch)
{
    ARRAY_FREE(&scratch->spans);
    ARRAY_FREE(&scratch->bytes);
}
