#include "cli/environment.h"

#include "core/failure.h"

#include <stdio.h>
#include <stdlib.h>

bool environment_prepend(const char *variable, const char *entry)
{
    const char *old = getenv(variable);
    char *value;
    if (asprintf(&value, "%s%s%s", entry, old && *old ? ":" : "", old ? old : "") < 0)
        return false;
    bool set = setenv(variable, value, 1) == 0;
    free(value);
    return set;
}

bool environment_set(const char *variable, const char *value)
{
    return setenv(variable, value, 1) == 0 || fail("out of memory");
}
