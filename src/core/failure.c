#include "core/failure.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

/* The text is on the heap, since every thread of the program pays for thread-local storage. */
static _Thread_local char *text;
static _Thread_local bool failed;

void failure_set(const char *format, ...)
{
    if (failed)
        return;
    failed = true;
    text = malloc(FAILURE_SIZE);
    if (!text)
        return;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, FAILURE_SIZE, format, arguments);
    va_end(arguments);
}

const char *failure(void)
{
    if (!failed)
        return NULL;
    return text ? text : "out of memory";
}

void failure_clear(void)
{
    free(text);
    text = NULL;
    failed = false;
}
