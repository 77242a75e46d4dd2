#include "core/pairs.h"

#include "core/failure.h"

#include <string.h>

#define SPACES " \t\n\v\f\r"

static char *trimmed(char *text)
{
    text += strspn(text, SPACES);
    size_t length = strlen(text);
    while (length && strchr(SPACES, text[length - 1]))
        length--;
    text[length] = 0;
    return text;
}

static bool is_pair(const char *pair)
{
    const char *equals = strchr(pair, '=');
    if (!equals)
        return fail("\"%.100s\" is not KEY=VALUE", pair);
    return pair + strspn(pair, SPACES) < equals || fail("\"%.100s\" has no key", pair);
}

/* Copies the list's first entry without its escapes, and gives the rest. */
static const char *copy_entry(const char *list, char *entry)
{
    for (; *list && *list != ','; list++) {
        list += list[0] == '\\' && (list[1] == ',' || list[1] == '\\');
        *entry++ = *list;
    }
    *entry = 0;
    return list + (*list == ',');
}

bool pairs_read(const char *list, void (*take)(const char *key, const char *value))
{
    char *entry = allocate(strlen(list) + 1, 1);
    bool sound = entry != NULL;
    while (sound && *list) {
        list = copy_entry(list, entry);
        char *pair = trimmed(entry);
        sound = !*pair || is_pair(pair);
        char *equals = strchr(pair, '=');
        if (sound && equals && take) {
            *equals = 0;
            take(trimmed(pair), trimmed(equals + 1));
        }
    }
    free(entry);
    return sound;
}

bool pairs_append(struct bytes *list, const char *pair)
{
    /* A backslash that ends the list stands for itself, and must not take the comma. */
    size_t backslashes = 0;
    while (backslashes < list->count && list->at[list->count - 1 - backslashes] == '\\')
        backslashes++;
    bool stored = is_pair(pair) && (backslashes % 2 == 0 || ARRAY_PUSH(list, '\\')) &&
                  (list->count == 0 || ARRAY_PUSH(list, ','));
    for (; stored && *pair; pair++)
        stored = (!strchr(",\\", *pair) || ARRAY_PUSH(list, '\\')) && ARRAY_PUSH(list, *pair);
    return stored && bytes_terminate(list);
}
