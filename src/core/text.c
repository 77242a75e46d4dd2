#include "core/text.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

/* The length of the well-formed character at `at`, or 0. */
static size_t decode(const uint8_t *at, size_t left, uint32_t *code)
{
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    *code = at[0];
    if (at[0] < 0x80)
        return 1;
    size_t length = at[0] >= 0xf8   ? 0
                    : at[0] >= 0xf0 ? 4
                    : at[0] >= 0xe0 ? 3
                    : at[0] >= 0xc0 ? 2
                                    : 0;
    if (length == 0 || length > left)
        return 0;
    *code &= 0xffU >> (length + 1);
    for (size_t i = 1; i < length; i++) {
        if ((at[i] & 0xc0) != 0x80)
            return 0;
        *code = *code << 6 | (at[i] & 0x3f);
    }
    bool surrogate = *code >= 0xd800 && *code <= 0xdfff;
    return *code < least[length] || *code > 0x10ffff || surrogate ? 0 : length;
}

bool text_append_clean(struct bytes *out, const void *text, size_t size, enum text_use use)
{
    const uint8_t *at = text;
    while (size > 0) {
        uint32_t code;
        size_t length = decode(at, size, &code);
        bool control = code < 0x20 || (code >= 0x7f && code < 0xa0);
        bool stored;
        if (length == 0 || code == 0 || (control && use == TEXT_FOR_TERMINAL)) {
            char escape[5];
            snprintf(escape, sizeof escape, "\\x%02x", at[0]);
            stored = bytes_append(out, escape, 4);
            length = 1;
        } else {
            stored = bytes_append(out, at, length);
        }
        if (!stored)
            return false;
        at += length;
        size -= length;
    }
    return bytes_terminate(out);
}

bool text_append_quoted(struct bytes *out, const char *text)
{
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/._-+:,@%";
    if (text[0] && text[strspn(text, plain)] == 0)
        return bytes_append(out, text, strlen(text)) && bytes_terminate(out);
    bool stored = ARRAY_PUSH(out, '\'');
    for (; *text && stored; text++)
        stored = *text == '\'' ? bytes_append(out, "'\\''", 4) : bytes_append(out, text, 1);
    return stored && ARRAY_PUSH(out, '\'') && bytes_terminate(out);
}

void text_of_size(uint64_t size, char out[static 16])
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    double value = (double)size;
    size_t unit = 0;
    for (; value >= 1024; unit++)
        value /= 1024;
    snprintf(out, 16, "%.*f %s", unit ? 1 : 0, value, units[unit]);
}

size_t text_distance(const char *typed, size_t length, const char *name)
{
    enum { LONGEST = 128 };
    size_t row[LONGEST + 1];
    if (length > LONGEST)
        return length;
    for (size_t i = 0; i <= length; i++)
        row[i] = i;
    for (; *name; name++) {
        size_t diagonal = row[0]++;
        for (size_t i = 1; i <= length; i++) {
            int letter = typed[i - 1] == '-' ? '_' : tolower((unsigned char)typed[i - 1]);
            size_t changed = diagonal + (letter != (*name == '-' ? '_' : *name));
            size_t skipped = (row[i] < row[i - 1] ? row[i] : row[i - 1]) + 1;
            diagonal = row[i];
            row[i] = changed < skipped ? changed : skipped;
        }
    }
    return row[length];
}

int64_t text_take_number(const char **text)
{
    size_t digits = strspn(*text, "0123456789");
    if (digits == 0 || digits > 18)
        return -1;
    int64_t number = 0;
    for (; digits; digits--)
        number = number * 10 + (*(*text)++ - '0');
    return number;
}

size_t text_encode_utf8(uint32_t code, char out[static 4])
{
    static const uint8_t lead[] = {0, 0xc0, 0xe0, 0xf0};
    code = code >> 21 ? 0xfffd : code;
    int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    out[0] = (char)(lead[more] | code >> 6 * more);
    for (int i = 1; i <= more; i++)
        out[i] = (char)(0x80 | (code >> 6 * (more - i) & 0x3f));
    return (size_t)more + 1;
}
