/* `ranktrace reference`: the parts of the documentation that are derived from the definitions. */
#include "cli/commands.h"
#include "cli/option_help.h"
#include "core/message.h"
#include "core/tables.h"

#include <stdio.h>
#include <stdlib.h>

static void print_tables(void)
{
    for (enum table table = 0; table < TABLE_COUNT; table++) {
        const struct table_layout *layout = table_layout(table);
        printf("%s### `/%s`\n\n%s\n\n| column | type | meaning |\n|---|---|---|\n",
               table ? "\n" : "", layout->path, layout->meaning);
        for (size_t i = 0; i < layout->column_count; i++) {
            const struct column *column = &layout->columns[i];
            char type[64];
            column_type_name(column, type, sizeof type);
            bool real = column->kind == COLUMN_REAL || column->kind == COLUMN_DOUBLE;
            printf("| `%s` | %s, %s%zu | %s |\n", column->name, type, real ? "float" : "int",
                   column->size * 8, column->meaning);
        }
    }
}

static void print_options(void)
{
    puts("| variable and flag | values | default | meaning |\n|---|---|---|---|");
    for (const struct option_definition *option = option_definitions; option->name; option++) {
        printf("| `%s` `%s` | ", option->variable, option_flag(option));
        for (const char *letter = option_values(option); *letter; letter++) {
            if (*letter == '|')
                fputs(", ", stdout);
            else
                putchar(*letter);
        }
        printf(" | %s | %s |\n", option->preset, option->meaning);
    }
}

int command_reference(int argc, char **argv)
{
    const char *what = argc == 2 ? argv[1] : "";
    if (strcmp(what, "tables") == 0) {
        print_tables();
    } else if (strcmp(what, "options") == 0) {
        print_options();
    } else if (asks_for_help(what)) {
        puts("usage: ranktrace reference tables|options\n\n"
             "Prints every table and column of a trace, or every option, as Markdown.\n\n"
             "example: ranktrace reference tables");
    } else {
        say("reference takes one word: tables or options.");
        return EXIT_WRONG_CALL;
    }
    return EXIT_SUCCESS;
}
