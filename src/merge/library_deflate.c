#include "merge/library_deflate.h"

#include <dlfcn.h>
#include <string.h>

enum { LEVEL = 6 };

static struct {
    bool sought;
    void *(*open)(int level);
    size_t (*compress)(void *state, const void *in, size_t size, void *out, size_t room);
    void (*close)(void *state);
} library;

static bool load(void)
{
    void *handle = library.sought ? NULL : dlopen("libdeflate.so.0", RTLD_NOW | RTLD_LOCAL);
    if (handle) {
        library.open = dlsym(handle, "libdeflate_alloc_compressor");
        library.compress = dlsym(handle, "libdeflate_zlib_compress");
        library.close = dlsym(handle, "libdeflate_free_compressor");
    }
    if (!library.sought)
        dlerror(); /* the program's next call of it must not find our miss */
    library.sought = true;
    return library.open && library.compress && library.close;
}

bool library_deflate(const struct planes *planes, struct bytes *out)
{
    size_t size = planes->row_size * planes->capacity;
    bool all_vary = !memchr(planes->varies, false, planes->row_size);
    void *state = all_vary && load() && ARRAY_RESERVE(out, size) ? library.open(LEVEL) : NULL;
    if (!state)
        return false;
    out->count = library.compress(state, planes->bytes, size, out->at, size);
    library.close(state);
    return out->count > 0;
}
