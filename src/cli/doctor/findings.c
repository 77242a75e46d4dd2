#include "cli/doctor/findings.h"

#include "cli/phrases.h"

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>

static int counts[VERDICTS];

static __attribute__((format(printf, 3, 0))) void print(const char *verdict, const char *topic,
                                                        const char *format, va_list arguments)
{
    char text[2 * PATH_MAX];
    vsnprintf(text, sizeof text, format, arguments);
    print_line("%-8s %-10s %s", verdict, topic, text);
    fflush(stdout); /* the next check may fork, or hang */
}

void finding(enum verdict verdict, const char *topic, const char *format, ...)
{
    static const char *const names[VERDICTS] = {"ok", "warning", "FAILED"};
    va_list arguments;
    va_start(arguments, format);
    print(names[verdict], topic, format, arguments);
    va_end(arguments);
    findings_add(verdict);
}

void remedy(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print("", "to mend:", format, arguments);
    va_end(arguments);
}

void findings_add(enum verdict verdict)
{
    counts[verdict]++;
}

int findings_count(enum verdict verdict)
{
    return counts[verdict];
}
