#include "cli/phrases.h"

#include "core/switches.h"
#include "core/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { MOST_RUNS = 8 };

static char *format_new(const char *format, va_list arguments)
{
    char *text;
    if (vasprintf(&text, format, arguments) >= 0)
        return text;
    fputs("ranktrace: out of memory.\n", stderr);
    exit(EXIT_FAILURE);
}

const char *phrase(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *text = format_new(format, arguments);
    va_end(arguments);
    return text;
}

const char *phrase_of_ranks(const struct ids *ranks)
{
    const char *text = ranks->count == 1 ? "rank " : "ranks ";
    size_t first = 0;
    for (int runs = 0; first < ranks->count && runs < MOST_RUNS; runs++) {
        size_t last = first;
        while (last + 1 < ranks->count && ranks->at[last + 1] == ranks->at[last] + 1)
            last++;
        text = phrase("%s%s%d%s", text, runs ? "," : "", ranks->at[first],
                      last > first ? phrase("-%d", ranks->at[last]) : "");
        first = last + 1;
    }
    return first < ranks->count ? phrase("%s,... (%zu in all)", text, ranks->count) : text;
}

const char *phrase_of_parts(unsigned parts)
{
    const char *text = "";
    for (int number = 0; number < PART_COUNT; number++)
        if (parts >> number & 1)
            text = phrase("%s%s%s", text, *text ? ", " : "", part_name(number));
    return text;
}

const char *phrase_of_time(int64_t ns)
{
    double seconds = (double)ns / 1e9;
    if (seconds < 120)
        return phrase("%.*f s", seconds < 10, seconds);
    return seconds < 7200 ? phrase("%.0f min", seconds / 60) : phrase("%.1f h", seconds / 3600);
}

void print_line(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = format_new(format, arguments);
    va_end(arguments);
    struct bytes clean = {0};
    if (text_append_clean(&clean, text, strlen(text), TEXT_FOR_TERMINAL))
        puts((const char *)clean.at);
    ARRAY_FREE(&clean);
    free(text);
}
