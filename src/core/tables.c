#include "core/tables.h"

#include <stdio.h>
#include <string.h>

/* A table's columns need the name of its row struct, so each table gets a function in which
 * `row` means that struct. */
#define C(name, kind, target, meaning)                                                             \
    {#name, COLUMN_##kind, TABLE_##target, offsetof(row, name), sizeof(column_##kind##_t), meaning},
#define T(name, path, meaning)                                                                     \
    static const struct table_layout *name##_layout(void)                                          \
    {                                                                                              \
        typedef struct name##_row row;                                                             \
        static const struct column columns[] = {COLUMNS_##name(C)};                                \
        static const struct table_layout layout = {path, meaning, sizeof(row),                     \
                                                   sizeof columns / sizeof *columns, columns};     \
        return &layout;                                                                            \
    }
TABLES(T)
#undef T
#undef C

const struct table_layout *table_layout(enum table table)
{
#define T(name, path, meaning) name##_layout,
    static const struct table_layout *(*const layouts[])(void) = {TABLES(T)};
#undef T
    return layouts[table]();
}

const struct column *table_column(enum table table, const char *name)
{
    const struct table_layout *layout = table_layout(table);
    for (size_t i = 0; i < layout->column_count; i++)
        if (strcmp(layout->columns[i].name, name) == 0)
            return &layout->columns[i];
    return NULL;
}

void column_type_name(const struct column *column, char *text, size_t size)
{
#define K(kind, type, word) word,
    static const char *const words[] = {COLUMN_KINDS(K)};
#undef K
    if (column->target == TABLE_none)
        snprintf(text, size, "%s", words[column->kind]);
    else
        snprintf(text, size, "%s:%s", words[column->kind], table_layout(column->target)->path);
}
