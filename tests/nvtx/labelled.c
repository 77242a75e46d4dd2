/* Uses ranktrace.h as strict C99 with nothing linked. Prints whether ranktrace is then loaded. */
#include <ranktrace.h>

#include <errno.h>
#include <stdio.h>
#include <string.h>

int main(void)
{
    errno = EDOM;
    ranktrace_pop_id();
    ranktrace_push_id(7);
    ranktrace_pop_id();
    if (errno != EDOM)
        return 3;

    char line[4096];
    int loaded = 0;
    FILE *maps = fopen("/proc/self/maps", "r");
    if (!maps)
        return 4;
    while (fgets(line, sizeof line, maps))
        loaded |= strstr(line, "libranktrace") != NULL;
    fclose(maps);
    puts(loaded ? "loaded" : "absent");
    return 0;
}
