#include "core/options.h"

#include "core/array.h"
#include "core/failure.h"
#include "core/pairs.h"
#include "core/text.h"
#include "core/typed.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#define PREFIX "RANKTRACE_"

const struct option_definition option_definitions[] = {
#define O(field, variable, kind, choices, preset, meaning)                                         \
    {#field,                                                                                       \
     PREFIX #variable,                                                                             \
     OPTION_##kind,                                                                                \
     choices,                                                                                      \
     preset,                                                                                       \
     meaning,                                                                                      \
     offsetof(struct options, field)},
    OPTIONS(O)
#undef O
        {0}};

struct unit {
    const char *names;
    double factor;
};

static const struct unit size_units[] = {{"|b|byte|bytes", 1},    {"k|kb|ki|kib", 0x1p10},
                                         {"m|mb|mi|mib", 0x1p20}, {"g|gb|gi|gib", 0x1p30},
                                         {"t|tb|ti|tib", 0x1p40}, {0}};
static const struct unit duration_units[] = {{"ns", 1},
                                             {"us|usec|\u00b5s|\u03bcs", 1e3},
                                             {"ms|msec", 1e6},
                                             {"|s|sec|secs|second|seconds", 1e9},
                                             {"m|min|mins|minute|minutes", 60e9},
                                             {"h|hr|hrs|hour|hours", 3600e9},
                                             {"d|day|days", 86400e9},
                                             {0}};
static const struct unit rate_units[] = {{"|hz|/s", 1}, {"k|khz", 1e3}, {0}};

enum { RATE_WHEN_ON = 1000, HIGHEST_RATE = 10000 };

/* The position of the word in "a|b|c", or -1. */
static int position(const char *word, size_t length, const char *list)
{
    for (int index = 0;; index++) {
        size_t size = strcspn(list, "|");
        if (size == length && strncasecmp(list, word, length) == 0)
            return index;
        if (!list[size])
            return -1;
        list += size + 1;
    }
}

static int64_t parse_switch(const char *text, size_t length)
{
    int index = position(text, length, "off|on|0|1|no|yes|false|true");
    return index < 0 ? -1 : index % 2;
}

static int64_t parse_choice(const char *text, size_t length, const char *choices)
{
    int index = position(text, length, choices);
    bool switchable = position("off", 3, choices) == 0;
    return index < 0 && switchable ? parse_switch(text, length) : index;
}

/* Not strtod, which follows the program's locale. */
static int64_t parse_quantity(const char *text, size_t length, const struct unit *units)
{
    const char *end = text + length;
    double value = 0;
    double scale = 1;
    int digits = 0;
    for (bool fraction = false; text < end; text++) {
        if (*text == '.' && !fraction) {
            fraction = true;
            continue;
        }
        if (*text < '0' || *text > '9')
            break;
        value = value * 10 + (*text - '0');
        scale *= fraction ? 10 : 1;
        digits++;
    }
    while (text < end && *text == ' ')
        text++;
    for (; digits && units->names; units++) {
        double total = value * units->factor / scale;
        if (position(text, (size_t)(end - text), units->names) >= 0 && total < 0x1p62)
            return (int64_t)total;
    }
    return -1;
}

/* A bare number is a rate, so a period needs its unit. */
static int64_t parse_rate(const char *text, size_t length)
{
    int64_t on = parse_switch(text, length);
    if (on >= 0)
        return on * RATE_WHEN_ON;
    int64_t rate = parse_quantity(text, length, rate_units);
    int64_t period = rate < 0 ? parse_quantity(text, length, duration_units) : 0;
    if (period > 0)
        rate = (1000000000 + period / 2) / period;
    return rate >= 1 && rate <= HIGHEST_RATE ? rate : -1;
}

/* A shell leaves the tilde of --output=~/trace.h5 alone. */
static bool parse_text(enum option_kind kind, const char *text, size_t length, char *field)
{
    const char *home = kind == OPTION_PATH && strncmp(text, "~/", 2) == 0 ? getenv("HOME") : NULL;
    size_t tilde = home != NULL;
    char copy[PATH_MAX];
    if (snprintf(copy, sizeof copy, "%s%.*s", home ? home : "", (int)(length - tilde),
                 text + tilde) >= PATH_MAX)
        return fail("a %s may have at most %d bytes", kind == OPTION_PATH ? "path" : "text",
                    PATH_MAX - 1);
    if (kind == OPTION_PAIRS && !pairs_read(copy, NULL))
        return false;
    memcpy(field, copy, strlen(copy) + 1);
    return true;
}

int64_t duration_parse(const char *text)
{
    size_t length = typed_trim(&text);
    return parse_quantity(text, length, duration_units);
}

bool option_parse(const struct option_definition *option, const char *value, struct options *into)
{
    size_t length = typed_trim(&value);
    if (length == 0) {
        value = option->preset;
        length = strlen(value);
    }
    char *field = (char *)into + option->offset;
    int64_t number = -1;
    const char *expected = option->choices;
    switch (option->kind) {
    case OPTION_PATH:
    case OPTION_TEXT:
    case OPTION_PAIRS:
        return parse_text(option->kind, value, length, field);
    case OPTION_SIZE:
        number = parse_quantity(value, length, size_units);
        expected = "a size such as 512MiB or 2G";
        break;
    case OPTION_DURATION:
        number = parse_quantity(value, length, duration_units);
        expected = "a time such as 500ms, 10s or 2min";
        break;
    case OPTION_RATE:
        number = parse_rate(value, length);
        expected = "on, off, a rate from 1Hz to 10kHz, or a period such as 5ms";
        break;
    case OPTION_CHOICE:
        number = parse_choice(value, length, option->choices);
        break;
    case OPTION_SWITCH:
        number = parse_switch(value, length);
        expected = "on|off";
        break;
    }
    if (number < 0)
        return fail("\"%.*s\" is not %s", length < 100 ? (int)length : 100, value, expected);
    memcpy(field, &number, sizeof number);
    return true;
}

static const struct option_definition *within(const char *name, size_t length, size_t edits)
{
    const struct option_definition *best = NULL;
    for (const struct option_definition *option = option_definitions; option->name; option++) {
        size_t found = typed_distance(name, length, option->name);
        if (found < edits || (found == edits && !best)) {
            best = option;
            edits = found;
        }
    }
    return best;
}

const struct option_definition *option_named(const char *name, size_t length)
{
    return within(name, length, 0);
}

const struct option_definition *option_nearest(const char *name, size_t length)
{
    return within(name, length, TYPED_UNLIKE - 1);
}

/* Variables that belong to the commands, the scripts and the tests. */
static bool belongs_elsewhere(const char *name, size_t length)
{
    return position(name, length, "PYTHON|BUILD|RUN") >= 0 || strncmp(name, "TEST_", 5) == 0;
}

/* A variable such as ranktrace_output or RANK_TRACE_OUTPUT, which is not ours to obey. */
static void report_misspelt_prefix(const char *entry, void (*report)(const char *format, ...))
{
    size_t length = strcspn(entry, "=");
    if (strncasecmp(entry, PREFIX, 2) != 0)
        return;
    for (size_t cut = strlen(PREFIX) - 2; cut <= strlen(PREFIX) + 1 && cut < length; cut++) {
        const struct option_definition *option = text_distance(entry, cut, "ranktrace_") <= 2
                                                     ? option_named(entry + cut, length - cut)
                                                     : NULL;
        if (option) {
            report("%.*s is ignored: there is no such option; the nearest is %s", (int)length,
                   entry, option->variable);
            return;
        }
    }
}

void options_from_environment(struct options *into, void (*report)(const char *format, ...))
{
    for (const struct option_definition *option = option_definitions; option->name; option++)
        option_parse(option, "", into);
    for (char **entry = environ; entry && *entry; entry++) {
        bool is_ours = strncmp(*entry, PREFIX, strlen(PREFIX)) == 0;
        if (!is_ours)
            report_misspelt_prefix(*entry, report);
        if (!is_ours || !strchr(*entry, '='))
            continue;
        const char *name = *entry + strlen(PREFIX);
        size_t length = strcspn(name, "=");
        const struct option_definition *option = option_named(name, length);
        if (option && strncmp(*entry, option->variable, strlen(option->variable)) != 0 &&
            getenv(option->variable)) {
            report(PREFIX "%.*s is ignored: %s is set too", (int)length, name, option->variable);
        } else if (option && !option_parse(option, name + length + 1, into)) {
            report("%s is ignored: %s", option->variable, failure());
            failure_clear();
        } else if (!option && !belongs_elsewhere(name, length)) {
            option = option_nearest(name, length);
            report(PREFIX "%.*s is ignored: there is no such option%s%s", (int)length, name,
                   option ? "; the nearest is " : "", option ? option->variable : "");
        }
    }
}
