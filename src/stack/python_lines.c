#include "stack/python_lines.h"

/* Lines are unsigned here, so that a table of nonsense can wrap around. */
static size_t fill(int32_t *lines, size_t from, size_t until, uint32_t line)
{
    for (size_t i = from; lines && i < until; i++)
        lines[i] = (int32_t)line > 0 ? (int32_t)line : 0;
    return until;
}

/* Pairs of steps in bytes and in lines, to where the next line begins. */
static size_t decode_3_9(const uint8_t *table, size_t size, uint32_t line, int32_t *lines)
{
    size_t units = 0;
    for (size_t i = 0, bytes = 0; i + 1 < size; i += 2) {
        bytes += table[i];
        units = fill(lines, units, bytes / 2, line);
        line += (uint32_t)(int8_t)table[i + 1];
    }
    return fill(lines, units, units + 1, line);
}

/* Pairs of a length in bytes and the step to its line. */
static size_t decode_3_10(const uint8_t *table, size_t size, uint32_t line, int32_t *lines)
{
    enum { NO_LINE = 0x80 };
    size_t units = 0;
    for (size_t i = 0, bytes = 0; i + 1 < size; i += 2) {
        bytes += table[i];
        if (table[i + 1] != NO_LINE)
            line += (uint32_t)(int8_t)table[i + 1];
        units = fill(lines, units, bytes / 2, table[i + 1] == NO_LINE ? 0 : line);
    }
    return fill(lines, units, units + 1, 0);
}

/* Six bits a byte, lowest first; the lowest of all is the sign. */
static uint32_t signed_number(const uint8_t *at, const uint8_t *end)
{
    uint32_t value = 0;
    for (unsigned shift = 0; at < end && shift < 32; shift += 6) {
        value |= (uint32_t)(*at & 0x3f) << shift;
        if (!(*at++ & 0x40))
            break;
    }
    return value & 1 ? -(value >> 1) : value >> 1;
}

/* Only an entry's first byte has the top bit. It also holds the entry's form and length. */
static size_t decode_3_11(const uint8_t *table, size_t size, uint32_t line, int32_t *lines)
{
    enum { STEP_0 = 10, STEP_2 = 12, NO_COLUMNS = 13, LONG_FORM = 14, NO_LINE = 15 };
    size_t units = 0;
    for (size_t i = 0; i < size; i++) {
        if (!(table[i] & 0x80))
            continue;
        unsigned form = table[i] >> 3 & 0xf;
        if (form == NO_COLUMNS || form == LONG_FORM)
            line += signed_number(table + i + 1, table + size);
        else if (form >= STEP_0 && form <= STEP_2)
            line += form - STEP_0;
        units = fill(lines, units, units + (table[i] & 7) + 1, form == NO_LINE ? 0 : line);
    }
    return fill(lines, units, units + 1, 0);
}

size_t python_lines_decode(int minor, const uint8_t *table, size_t size, int32_t first_line,
                           int32_t *lines)
{
    if (minor == 9)
        return decode_3_9(table, size, (uint32_t)first_line, lines);
    if (minor == 10)
        return decode_3_10(table, size, (uint32_t)first_line, lines);
    return decode_3_11(table, size, (uint32_t)first_line, lines);
}
