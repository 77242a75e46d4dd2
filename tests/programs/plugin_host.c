/* Loads an MPI program as a library with local symbols, as Python and Julia load theirs:
 * plugin_host LIBRARY ARGUMENTS... */
#include <dlfcn.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    void *library = argc > 1 ? dlopen(argv[1], RTLD_NOW | RTLD_LOCAL) : NULL;
    int (*run)(int, char **) = library ? dlsym(library, "main") : NULL;
    if (!run) {
        fprintf(stderr, "cannot load: %s\n", dlerror());
        return 2;
    }
    return run(argc - 1, argv + 1);
}
