#include "cupti/vendor.h"

#include "core/array.h"
#include "core/failure.h"
#include "stack/modules.h"

#include <dlfcn.h>

struct cupti_functions cupti;
struct driver_functions driver;
static void *cupti_library, *driver_library;

static void *open_library(const char *name)
{
    return *name ? dlopen(name, RTLD_LAZY | RTLD_LOCAL | RTLD_NODELETE) : NULL;
}

static void *find(void *library, const char *name, const char *remedy)
{
    void *function = dlsym(library, name);
    if (!function)
        failure_set("%s is missing: %s", name, remedy);
    return function;
}

static bool load_driver(int *version)
{
    void *library = open_library("libcuda.so.1");
    if (!library)
        return fail("this machine has no NVIDIA driver (libcuda.so.1)");
    driver_library = library;
#define F(name) driver.name = find(library, "cu" #name, "the NVIDIA driver is too old");
    DRIVER_FUNCTIONS(F)
#undef F
    return !failure() && (driver.DriverGetVersion(version) == CUDA_SUCCESS ||
                          fail("libcuda.so.1 is the toolkit's stub, not an NVIDIA driver"));
}

/* A copy that the program has loaded comes first: two in one process would both talk to the driver.
 * A CUPTI cannot work with a driver of an earlier major version. */
static void *open_cupti(int driver_version)
{
    void *library = module_defining("cuptiSubscribe");
    const char *const names[] = {
        driver_version / 1000 >= CUDA_VERSION / 1000 ? CUPTI_BUILT_WITH : "",
        driver_version >= 13000 ? "libcupti.so.13" : "", "libcupti.so.12", "libcupti.so"};
    for (size_t i = 0; i < COUNT_OF(names) && !library; i++)
        library = open_library(names[i]);
    if (!library)
        failure_set("no libcupti for CUDA %d was found; name one in RANKTRACE_CUPTI",
                    driver_version / 1000);
    return library;
}

static bool load_cupti(const char *path, int driver_version)
{
    cupti_library = *path ? open_library(path) : open_cupti(driver_version);
    if (cupti_library) {
#define F(name) cupti.name = find(cupti_library, "cupti" #name, "CUPTI 12 or later is needed");
        CUPTI_FUNCTIONS(F)
#undef F
    } else if (*path) {
        failure_set("RANKTRACE_CUPTI cannot be loaded: %s", dlerror());
    }
    return !failure();
}

bool vendor_load(const char *path)
{
    int driver_version = 0;
    bool loaded = load_driver(&driver_version) && load_cupti(path, driver_version);
    dlerror();
    return loaded;
}

bool vendor_load_cupti(const char *path)
{
    return load_cupti(path, CUDA_VERSION);
}

static void *find_optional(void *library, const char *name)
{
    void *function = dlsym(library, name);
    dlerror();
    return function;
}

void *cupti_function(const char *name)
{
    return find_optional(cupti_library, name);
}

void *driver_function(const char *name)
{
    return find_optional(driver_library, name);
}

const char *cupti_error_name(CUptiResult result)
{
    const char *name = NULL;
    cupti.GetResultString(result, &name);
    return name ? name : "an error with no name";
}

bool cupti_succeeded(CUptiResult result, const char *function)
{
    if (result == CUPTI_ERROR_INSUFFICIENT_PRIVILEGES)
        return fail("the driver keeps counters for administrators "
                    "(NVreg_RestrictProfilingToAdminUsers)");
    return result == CUPTI_SUCCESS || fail("%s gave %s", function, cupti_error_name(result));
}
