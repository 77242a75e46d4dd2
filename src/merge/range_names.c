#include "merge/range_names.h"

#include "core/text.h"

#include <inttypes.h>
#include <stdio.h>

/* However many ranks there are, each may have the few names that most programs make. */
enum { NAME_COST = 32, LEAST_SHARE = 256 << 10, ABRIDGED_PART = 8 };

static void set_budget(const struct conversion *conversion, struct range_names *names)
{
    const struct definitions *defined = &conversion->definitions;
    int64_t job = LEAST_SHARE;
    for (size_t i = 0; i < defined->others.count; i++)
        if (defined->others.at[i].kind == KIND_name_budget)
            job = defined->others.at[i].name_budget.bytes;
    int64_t share = job / conversion->share->ranks;
    names->whole_left = share > LEAST_SHARE ? share : LEAST_SHARE;
    names->abridged_left = names->whole_left / ABRIDGED_PART;
    names->budgeted = true;
}

static int32_t add_within(struct dictionary *strings, const struct bytes *name, int64_t *left)
{
    int32_t known = dictionary_find(strings, name->at, name->count);
    int64_t cost = NAME_COST + (int64_t)name->count;
    if (known >= 0 || cost > *left)
        return known;
    *left -= cost;
    return dictionary_add(strings, name->at, name->count);
}

static void drop_numbers(struct bytes *name)
{
    size_t kept = 0;
    bool in_number = false;
    for (size_t i = 0; i < name->count; i++) {
        bool digit = name->at[i] >= '0' && name->at[i] <= '9';
        if (!digit || !in_number)
            name->at[kept++] = digit ? '#' : name->at[i];
        in_number = digit;
    }
    name->count = kept;
}

struct range_name range_names_add(struct conversion *conversion, struct range_names *names,
                                  const void *name, size_t size)
{
    struct dictionary *strings = &conversion->share->strings;
    /* What is among the strings is valid text already. */
    int32_t string = dictionary_find(strings, name, size);
    if (string >= 0)
        return (struct range_name){string, false};
    if (!names->budgeted)
        set_budget(conversion, names);
    names->clean.count = 0;
    if (!text_append_clean(&names->clean, name, size, TEXT_FOR_TRACE))
        return (struct range_name){0, true};
    string = add_within(strings, &names->clean, &names->whole_left);
    if (string >= 0)
        return (struct range_name){string, false};
    drop_numbers(&names->clean);
    string = add_within(strings, &names->clean, &names->abridged_left);
    return (struct range_name){string >= 0 ? string : share_text(conversion->share, NAME_NOT_KEPT),
                               true};
}

void range_names_end(struct conversion *conversion, struct range_names *names)
{
    if (names->abridged) {
        char text[256];
        snprintf(text, sizeof text,
                 "%" PRId64 " ranges and marks have abridged names: the program made more "
                 "different names than RANKTRACE_NVTX_NAMES allows, or registered over 128 MiB",
                 names->abridged);
        share_add_note(conversion->share, conversion->rank, text);
    }
    ARRAY_FREE(&names->clean);
}
