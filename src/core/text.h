/* Makes bytes from the traced program safe to store and to show, and compares names. Pure; any
 * thread. */
#ifndef RANKTRACE_CORE_TEXT_H
#define RANKTRACE_CORE_TEXT_H

#include "core/array.h"

#include <string.h>

enum text_use {
    TEXT_FOR_TRACE,   /* NUL and whatever is not UTF-8 become \xNN */
    TEXT_FOR_TERMINAL /* so do control characters */
};

/* Appends the text and a NUL that `count` leaves out. */
bool text_append_clean(struct bytes *out, const void *text, size_t size, enum text_use use);

/* Appends a word that a POSIX shell reads back as `text`, and a NUL that `count` leaves out. */
bool text_append_quoted(struct bytes *out, const char *text);

/* Edits from what was typed to a name in lower case, with letter case and '-' for '_' free. */
size_t text_distance(const char *typed, size_t length, const char *name);

static inline bool text_begins_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

static inline bool text_ends_with(const char *text, const char *end)
{
    size_t length = strlen(text);
    return length >= strlen(end) && strcmp(text + length - strlen(end), end) == 0;
}

/* Gives how many bytes it wrote. A surrogate is encoded all the same. Async-signal-safe. */
size_t text_encode_utf8(uint32_t code, char out[static 4]);

/* Reads up to 18 digits and moves past them; -1 if there are none, or more. */
int64_t text_take_number(const char **text);

/* "512 B", "1.5 MiB". */
void text_of_size(uint64_t size, char out[static 16]);

#endif
