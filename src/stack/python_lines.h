/* Decodes a code object's table of lines, which has had three formats. Pure, and safe on any bytes.
 */
#ifndef RANKTRACE_STACK_PYTHON_LINES_H
#define RANKTRACE_STACK_PYTHON_LINES_H

#include <stddef.h>
#include <stdint.h>

/* Returns how many two-byte code units the table describes, and unless `lines` is NULL stores the
 * line of each there, or 0 if it has none. The last stands for all later units too. */
size_t python_lines_decode(int minor, const uint8_t *table, size_t size, int32_t first_line,
                           int32_t *lines);

#endif
