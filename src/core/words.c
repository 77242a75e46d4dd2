#include "core/words.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

void words_put(struct bytes *out, const char *text)
{
    bytes_append(out, text, strlen(text) + 1);
}

void words_put_numbers(struct bytes *out, const int64_t *numbers, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        char text[24];
        snprintf(text, sizeof text, "%" PRId64, numbers[i]);
        words_put(out, text);
    }
}

const char *words_next(struct words *words)
{
    const char *word = words->at;
    const char *end = words->left ? memchr(word, 0, words->left) : NULL;
    if (!end) {
        words->left = 0;
        return "";
    }
    *words = (struct words){end + 1, words->left - (size_t)(end + 1 - word)};
    return word;
}

int64_t words_number(struct words *words)
{
    return strtoll(words_next(words), NULL, 10);
}
