#include "stack/symbols.h"

#include "core/helper.h"
#include "core/words.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum { PATIENCE_MS = 60000 };

void symbols_ask(struct symbols *symbols, const char *module, const char *build_id, int64_t offset)
{
    char number[24];
    snprintf(number, sizeof number, "%" PRIx64, (uint64_t)offset);
    const char *words[] = {module, build_id, number};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        words_put(&symbols->words, words[i]);
}

const char *symbols_word(struct symbols *symbols)
{
    if (symbols->read >= symbols->words.count)
        return "";
    struct words rest = {(const char *)symbols->words.at + symbols->read,
                         symbols->words.count - symbols->read};
    const char *word = words_next(&rest);
    symbols->read = symbols->words.count - rest.left;
    return word;
}

bool symbols_exchange(struct symbols *symbols, int helper)
{
    if (helper >= 0)
        helper_send(helper, symbols->words.at, symbols->words.count);
    symbols->words.count = 0;
    if (helper >= 0)
        helper_finish(helper, PATIENCE_MS, &symbols->words);
    if (strcmp(symbols_word(symbols), SYMBOLS_GREETING) == 0)
        return true;
    symbols->read = symbols->words.count;
    return false;
}

bool symbols_resolve(struct symbols *symbols)
{
    return symbols->words.count == 0 || symbols_exchange(symbols, helper_start("symbolizer", NULL));
}

int symbols_next(struct symbols *symbols, struct source_frame frames[static SYMBOLS_MAX_INLINED])
{
    long count = strtol(symbols_word(symbols), NULL, 10);
    if (count < 1 || count > SYMBOLS_MAX_INLINED) {
        symbols->read = symbols->words.count;
        count = 1;
    }
    for (long i = 0; i < count; i++) {
        frames[i].function = symbols_word(symbols);
        frames[i].file = symbols_word(symbols);
        frames[i].line = (int)strtol(symbols_word(symbols), NULL, 10);
    }
    return (int)count;
}
