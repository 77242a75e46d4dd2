#include "cli/option_help.h"

#include <stdio.h>
#include <string.h>

enum { HELP_WIDTH = 72 };

const char *option_flag(const struct option_definition *option)
{
    static char flag[64];
    snprintf(flag, sizeof flag, "--%s", option->name);
    for (char *underscore; (underscore = strchr(flag, '_'));)
        *underscore = '-';
    return flag;
}

const char *option_values(const struct option_definition *option)
{
    static const char *const kinds[] = {
        [OPTION_PATH] = "PATH",       [OPTION_TEXT] = "TEXT",     [OPTION_PAIRS] = "KEY=VALUE",
        [OPTION_SIZE] = "SIZE",       [OPTION_DURATION] = "TIME", [OPTION_SWITCH] = "on|off",
        [OPTION_RATE] = "on|off|RATE"};
    return *option->choices ? option->choices : kinds[option->kind];
}

static void print_wrapped(const char *text)
{
    while (*text) {
        size_t length = strlen(text);
        if (length > HELP_WIDTH) {
            const char *space = memrchr(text, ' ', HELP_WIDTH + 1);
            length = space ? (size_t)(space - text) : length;
        }
        printf("      %.*s\n", (int)length, text);
        text += length + (text[length] == ' ');
    }
}

void print_option_help(void)
{
    for (const struct option_definition *option = option_definitions; option->name; option++) {
        printf("  %s %s  (%s%s%s)\n", option_flag(option), option_values(option), option->variable,
               *option->preset ? ", default " : "", option->preset);
        print_wrapped(option->meaning);
    }
}
