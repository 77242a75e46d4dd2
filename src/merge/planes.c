#include "merge/planes.h"

#include <string.h>

enum { LINE = 16 };
typedef uint8_t line __attribute__((vector_size(LINE), may_alias, aligned(1)));

/* differs[byte] is 0 if all rows agree with the model in that byte. */
static void compare(const uint8_t *rows, size_t count, size_t row_size, const uint8_t *model,
                    uint8_t *differs)
{
    if (row_size < LINE) {
        memset(differs, 0, row_size);
        for (size_t row = 0; row < count; row++)
            for (size_t byte = 0; byte < row_size; byte++)
                differs[byte] |= rows[row * row_size + byte] ^ model[byte];
        return;
    }
    for (size_t next = 0; next < row_size; next += LINE) {
        size_t byte = next + LINE <= row_size ? next : row_size - LINE;
        line expected = *(const line *)(model + byte);
        line seen = {0};
#pragma GCC unroll 8
        for (size_t row = 0; row < count; row++)
            seen |= *(const line *)(rows + row * row_size + byte) ^ expected;
        *(line *)(differs + byte) = seen;
    }
}

static void gather(const uint8_t *from, size_t count, size_t stride, uint8_t *plane)
{
#pragma GCC unroll 8
    for (size_t row = 0; row < count; row++)
        plane[row] = from[row * stride];
}

static void scatter(const uint8_t *plane, size_t count, size_t stride, uint8_t *to)
{
#pragma GCC unroll 8
    for (size_t row = 0; row < count; row++)
        to[row * stride] = plane[row];
}

void planes_add(struct planes *planes, const uint8_t *rows, size_t count)
{
    uint8_t differs[MAX_PLANES];
    if (planes->count == 0 && count)
        memcpy(planes->first_row, rows, planes->row_size);
    compare(rows, count, planes->row_size, planes->first_row, differs);
    for (size_t byte = 0; byte < planes->row_size; byte++) {
        uint8_t *plane = plane_at(planes, byte);
        if (differs[byte] && !planes->varies[byte]) {
            memset(plane, planes->first_row[byte], planes->count);
            planes->varies[byte] = true;
        }
        if (planes->varies[byte])
            gather(rows + byte, count, planes->row_size, plane + planes->count);
    }
    planes->count += count;
}

void planes_pad(struct planes *planes)
{
    for (size_t byte = 0; byte < planes->row_size; byte++) {
        uint8_t *end = plane_at(planes, byte) + planes->count;
        if (planes->varies[byte])
            memset(end, end[-1], planes->capacity - planes->count);
    }
    planes->count = planes->capacity;
}

size_t planes_pack(const uint8_t *rows, size_t count, size_t row_size, uint8_t *packed)
{
    uint8_t *differs = packed + row_size;
    uint8_t *plane = differs + row_size;
    memcpy(packed, rows, row_size);
    compare(rows, count, row_size, rows, differs);
    for (size_t byte = 0; byte < row_size; byte++) {
        if (differs[byte]) {
            gather(rows + byte, count, row_size, plane);
            plane += count;
        }
    }
    return (size_t)(plane - packed);
}

void planes_unpack(const uint8_t *packed, size_t count, size_t row_size, uint8_t *rows)
{
    const uint8_t *differs = packed + row_size;
    const uint8_t *plane = differs + row_size;
    memcpy(rows, packed, row_size);
    for (size_t done = 1; done < count; done *= 2)
        memcpy(rows + done * row_size, rows,
               (done < count - done ? done : count - done) * row_size);
    for (size_t byte = 0; byte < row_size; byte++) {
        if (differs[byte]) {
            scatter(plane, count, row_size, rows + byte);
            plane += count;
        }
    }
}
