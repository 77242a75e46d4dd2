#include "stack/demangle.h"

#include <dlfcn.h>
#include <stdbool.h>
#include <string.h>

char *demangle(const char *name)
{
    static char *(*demangler)(const char *, char *, size_t *, int *);
    static bool looked;
    /* Without this test a function named "f" would be read as the type float. */
    if (strncmp(name, "_Z", 2) != 0)
        return NULL;
    if (!looked) {
        looked = true;
        void *library = dlopen("libstdc++.so.6", RTLD_LAZY | RTLD_LOCAL);
        if (library)
            demangler = dlsym(library, "__cxa_demangle");
    }
    int status;
    return demangler ? demangler(name, NULL, NULL, &status) : NULL;
}
