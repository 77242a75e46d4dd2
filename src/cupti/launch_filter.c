#include "cupti/launch_filter.h"

#include "core/failure.h"
#include "stack/demangle.h"

#include <ctype.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

/* 0 if there is none. */
static int64_t take_number(const char **text)
{
    return isdigit((unsigned char)**text) ? strtoll(*text, (char **)text, 10) : 0;
}

bool launch_filter_open(struct launch_filter *filter, const char *patterns, const char *span)
{
    *filter = (struct launch_filter){.patterns = patterns, .first = 1, .last = INT64_MAX};
    if (strcasecmp(span, "all") == 0)
        return true;
    const char *rest = span;
    filter->last = take_number(&rest);
    if (*rest == '-') {
        rest++;
        filter->first = filter->last;
        filter->last = take_number(&rest);
    }
    return (!*rest && filter->first >= 1 && filter->first <= filter->last) ||
           fail("RANKTRACE_COUNTED_LAUNCHES is \"%.100s\", not a number such as 3, a span such as "
                "10-12, or all",
                span);
}

void launch_filter_close(struct launch_filter *filter)
{
    dictionary_free(&filter->symbols);
    ARRAY_FREE(&filter->launches);
}

/* A comma within the brackets of a C++ name belongs to the name. */
static size_t pattern_length(const char *list)
{
    size_t length = 0;
    for (int depth = 0; list[length] && (list[length] != ',' || depth > 0); length++)
        depth += (strchr("<(", list[length]) != NULL) - (strchr(">)", list[length]) != NULL);
    return length;
}

static bool matches(const char *list, const char *symbol)
{
    char *readable = demangle(symbol);
    bool found = !*list;
    while (!found && *(list += strspn(list, ", "))) {
        size_t length = pattern_length(list);
        size_t kept = length;
        while (list[kept - 1] == ' ')
            kept--;
        char pattern[PATH_MAX + 2];
        snprintf(pattern, sizeof pattern, "*%.*s*", (int)kept, list);
        found = fnmatch(pattern, readable ? readable : symbol, FNM_CASEFOLD) == 0 ||
                (kept == strlen(symbol) && strncmp(list, symbol, kept) == 0);
        list += length;
    }
    free(readable);
    return found;
}

bool launch_filter_takes(struct launch_filter *filter, const char *symbol)
{
    int32_t id = dictionary_add(&filter->symbols, symbol, strlen(symbol));
    if ((size_t)id == filter->launches.count &&
        !ARRAY_PUSH(&filter->launches, matches(filter->patterns, symbol) ? 0 : -1))
        return false;
    if ((size_t)id >= filter->launches.count || filter->launches.at[id] < 0)
        return false;
    int64_t number = ++filter->launches.at[id];
    return number >= filter->first && number <= filter->last;
}
