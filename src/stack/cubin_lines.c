#include "stack/cubin_lines.h"

#include "core/helper.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

void cubin_lines_ask(struct symbols *symbols, const char *function, size_t function_size,
                     int64_t symbol, int64_t offset)
{
    char numbers[48];
    int size = snprintf(numbers, sizeof numbers, "%c%" PRId64 "%c%" PRId64, 0, symbol, 0, offset);
    bytes_append(&symbols->words, function, strnlen(function, function_size));
    bytes_append(&symbols->words, numbers, (size_t)size + 1);
}

bool cubin_lines_resolve(struct symbols *symbols, const struct bytes *cubin)
{
    uint64_t size = cubin->count;
    int helper = helper_start("symbolizer", "cubin");
    if (helper >= 0 && helper_send(helper, &size, sizeof size))
        helper_send(helper, cubin->at, cubin->count);
    return symbols_exchange(symbols, helper);
}

static int64_t next_number(struct symbols *symbols)
{
    return strtoll(symbols_word(symbols), NULL, 10);
}

static struct cubin_line next_line(struct symbols *symbols)
{
    struct cubin_line line = {.path = symbols_word(symbols)};
    line.modified = next_number(symbols);
    line.size = next_number(symbols);
    line.line = (int32_t)next_number(symbols);
    return line;
}

struct cubin_answer cubin_lines_next(struct symbols *symbols)
{
    struct cubin_answer answer = {.function_has_lines = next_number(symbols) != 0};
    answer.own = next_line(symbols);
    answer.outer = next_line(symbols);
    return answer;
}
