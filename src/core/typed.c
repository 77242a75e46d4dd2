#include "core/typed.h"

#include "core/text.h"

#include <stdio.h>
#include <string.h>

/* The last two, a no-break space and a byte order mark, come with pasted text. */
static const char *const spaces[] = {" ", "\t", "\n", "\v", "\f", "\r", "\u00a0", "\ufeff"};
static const char *const quotes[][2] = {
    {"\"", "\""}, {"'", "'"}, {"\u201c", "\u201d"}, {"\u2018", "\u2019"}};

static bool strip(const char **text, size_t *length, const char *first, const char *last)
{
    size_t head = strlen(first);
    size_t tail = strlen(last);
    if (head + tail > *length || memcmp(*text, first, head) != 0 ||
        memcmp(*text + *length - tail, last, tail) != 0)
        return false;
    *text += head;
    *length -= head + tail;
    return true;
}

static void strip_spaces(const char **text, size_t *length)
{
    for (size_t i = 0; i < COUNT_OF(spaces);)
        i = strip(text, length, spaces[i], "") || strip(text, length, "", spaces[i]) ? 0 : i + 1;
}

size_t typed_trim(const char **text)
{
    size_t length = strlen(*text);
    strip_spaces(text, &length);
    for (size_t i = 0; i < COUNT_OF(quotes); i++) {
        const char *inner = *text;
        size_t size = length;
        if (strip(&inner, &size, quotes[i][0], quotes[i][1]) &&
            !memmem(inner, size, quotes[i][1], strlen(quotes[i][1]))) {
            *text = inner;
            strip_spaces(text, &size);
            return size;
        }
    }
    return length;
}

static bool has_two_swapped(const char *typed, size_t length, const char *name)
{
    char swapped[64];
    for (size_t i = 1; i < length && length <= sizeof swapped; i++) {
        memcpy(swapped, typed, length);
        swapped[i - 1] = typed[i];
        swapped[i] = typed[i - 1];
        if (text_distance(swapped, length, name) == 0)
            return true;
    }
    return false;
}

size_t typed_distance(const char *typed, size_t length, const char *name)
{
    size_t edits = text_distance(typed, length, name);
    if (edits == 2 && has_two_swapped(typed, length, name))
        return 1;
    if (edits <= (length < 5 ? 1 : 2))
        return edits;
    /* As --out and OUTPUT_FILE are for output. */
    size_t size = strlen(name);
    char beginning[32];
    snprintf(beginning, sizeof beginning, "%.*s", (int)length, name);
    bool is_short_for = length >= 3 && length < size && !text_distance(typed, length, beginning);
    bool is_long_for =
        length > size && strchr("-_", typed[size]) && !text_distance(typed, size, name);
    return is_short_for || is_long_for ? TYPED_UNLIKE - 1 : TYPED_UNLIKE;
}
