#include "cli/option_flags.h"

#include "cli/commands.h"
#include "cli/environment.h"
#include "cli/option_help.h"
#include "core/failure.h"
#include "core/message.h"
#include "core/pairs.h"
#include "core/typed.h"

#include <stdio.h>
#include <strings.h>

/* A pair is added to those that the variable has. */
static bool set_option(const struct option_definition *option, const char *value)
{
    static struct options checked;
    if (option->kind != OPTION_PAIRS)
        return option_parse(option, value, &checked) && environment_set(option->variable, value);
    const char *old = getenv(option->variable);
    size_t old_length = old ? typed_trim(&old) : 0;
    size_t length = typed_trim(&value);
    char *pair = strndup(value, length);
    struct bytes list = {0};
    bool done = (pair || fail("out of memory")) &&
                (!old_length || bytes_append(&list, old, old_length)) &&
                pairs_append(&list, pair) && option_parse(option, (char *)list.at, &checked) &&
                environment_set(option->variable, (char *)list.at);
    free(pair);
    ARRAY_FREE(&list);
    return done;
}

static bool is_switch(const struct option_definition *option)
{
    return option->kind == OPTION_SWITCH || option->kind == OPTION_RATE;
}

static bool is_switchable(const struct option_definition *option)
{
    return is_switch(option) || strncmp(option->choices, "off|", 4) == 0;
}

/* Takes --NAME, --NAME=VALUE, --no-NAME, -o and -oVALUE. */
static const struct option_definition *read_flag(const char *flag, const char **value)
{
    const char *name = flag + strspn(flag, "-");
    size_t length = strcspn(name, "=\r");
    *value = name[length] == '=' ? name + length + 1 : NULL;
    const struct option_definition *option = option_named(name, length);
    if (option)
        return option;
    if (!*value && length > 3 && strncasecmp(name, "no-", 3) == 0 &&
        (option = option_named(name + 3, length - 3)) && is_switchable(option)) {
        *value = "off";
        return option;
    }
    option = option_nearest(name, length);
    if (strncmp(flag, "-o", 2) == 0 && (length == 1 || (!option && strpbrk(flag, "./")))) {
        *value = length == 1 ? *value : flag + 2;
        return option_named("output", strlen("output"));
    }
    failure_set("there is no option %.*s; %s%s", (int)(name + length - flag), flag,
                option ? "the nearest is " : "ranktrace run --help lists them",
                option ? option_flag(option) : "");
    return NULL;
}

/* Takes the flag that is next, and its value. A switch may stand alone. */
static bool take_flag(char **argv, struct flags *flags)
{
    static struct options checked;
    const char *value;
    const struct option_definition *option = read_flag(argv[flags->program++], &value);
    if (!option)
        return false;
    const char *next = argv[flags->program];
    if (next && (strncmp(next, "--", 2) == 0 || strcmp(next, "\r") == 0))
        next = NULL;
    bool is_bare =
        next ? is_switch(option) && !option_parse(option, next, &checked) : is_switchable(option);
    failure_clear();
    flags->bare = !value && is_bare && next ? option : NULL;
    if (!value && !is_bare && !next)
        return fail("%s needs a value: %s", option_flag(option), option_values(option));
    if (!value)
        value = is_bare ? "on" : argv[flags->program++];
    if (set_option(option, value))
        return true;
    char cause[FAILURE_SIZE];
    snprintf(cause, sizeof cause, "%s", failure());
    failure_clear();
    return fail("%s: %s", option_flag(option), cause);
}

static bool is_mistyped(const char *word)
{
    if (strcmp(word, "\r") == 0)
        failure_set("the job file has Windows line ends, which break a line that goes on after "
                    "a backslash; convert it with dos2unix");
    else if (strncmp(word, "\u2013", 3) == 0 || strncmp(word, "\u2014", 3) == 0)
        failure_set("%.100s begins with a dash from a word processor; type -- instead", word);
    return failure();
}

int flags_take(int argc, char **argv, void (*print_help)(void), struct flags *flags)
{
    *flags = (struct flags){.program = 1};
    while (flags->program < argc) {
        const char *word = argv[flags->program];
        if (asks_for_help(word)) {
            print_help();
            return EXIT_SUCCESS;
        }
        if (strcmp(word, "--") == 0) {
            flags->program++;
            break;
        }
        if (is_mistyped(word) || (word[0] == '-' && !take_flag(argv, flags))) {
            say("%s.", failure());
            return EXIT_WRONG_CALL;
        }
        if (word[0] != '-')
            break;
    }
    return GO_ON;
}
