#include "stack/python_layout.h"

#include <stddef.h>

#define IN_3_9(name, a, b, c, d, e) .name = (a),
#define IN_3_10(name, a, b, c, d, e) .name = (b),
#define IN_3_11(name, a, b, c, d, e) .name = (c),
#define IN_3_12(name, a, b, c, d, e) .name = (d),
#define IN_3_13(name, a, b, c, d, e) .name = (e),

static const struct python_layout layouts[] = {
    {PYTHON_LAYOUT(IN_3_9)},  {PYTHON_LAYOUT(IN_3_10)}, {PYTHON_LAYOUT(IN_3_11)},
    {PYTHON_LAYOUT(IN_3_12)}, {PYTHON_LAYOUT(IN_3_13)},
};

const struct python_layout *python_layout_of(int major, int minor)
{
    for (size_t i = 0; major == 3 && i < sizeof layouts / sizeof *layouts; i++)
        if (layouts[i].minor == minor)
            return &layouts[i];
    return NULL;
}
