#include "stack/left_out.h"

#include "core/array.h"
#include "core/text.h"
#include "stack/demangle.h"

#include <string.h>

#define STUB_PREFIX "__device_stub_"

static bool begins_with_any(const char *text, const char *const *prefixes, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (text_begins_with(text, prefixes[i]))
            return true;
    return false;
}

static const char *last_part(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

/* Python wheels rename a library "libmpi-1a2b3c.so". */
enum image_role role_of_module(const char *path)
{
    /* clang-format off */
    static const char *const tools[] = {
        "libranktrace.", "libunwind.so.8", "libcupti.", "libcupti-", "libcuda.", "libnvidia-",
        "libnvperf_"};
    static const char *const runtimes[] = {
        "libcudart.", "libcudart-",
        "libmpi.", "libmpi-", "libmpich", "libmpifort", "libmpicxx", "libmpi_cxx", "libmpi_mpifh",
        "libmpi_use", "libmpi_cray", "libmpi_gnu", "libmpi_intel", "libmpi_nvidia", "libmpi_ibm",
        "libmpi_abi", "libmpi_gtl", "libmca_", "mca_", "libopen-pal", "libopen-rte", "libpmix.",
        /* What MPI moves its messages with. */
        "libucp.", "libuct.", "libuct_", "libucs.", "libucc.", "libucc_", "libfabric.", "libhcoll."};
    /* clang-format on */
    const char *name = last_part(path);
    if (begins_with_any(name, tools, COUNT_OF(tools)))
        return IMAGE_TOOL;
    if (text_begins_with(name, "MPI.") && name - path >= 7 && text_begins_with(name - 7, "mpi4py/"))
        return IMAGE_MPI4PY;
    return begins_with_any(name, runtimes, COUNT_OF(runtimes)) ? IMAGE_RUNTIME : IMAGE_PROGRAM;
}

bool function_is_launch_stub(const char *function)
{
    return strstr(function, STUB_PREFIX);
}

/* "k" of "void (anonymous namespace)::k<int>(int*)". */
static const char *plain_name(const char *function, size_t *length)
{
    const char *end = function + strcspn(function, "(<");
    while (text_begins_with(end, "(anonymous"))
        end += 1 + strcspn(end + 1, "(<");
    const char *start = end;
    while (start > function && start[-1] != ':' && start[-1] != ' ')
        start--;
    *length = (size_t)(end - start);
    return start;
}

/* The stub's name ends in the kernel's mangled one. Debug information may give only a plain name.
 */
bool stub_is_of(const char *stub, const char *function)
{
    const char *rest = strstr(stub, STUB_PREFIX) + strlen(STUB_PREFIX);
    char *mangled = strndup(rest, strcspn(rest, "(<"));
    char *kernel = mangled ? demangle(mangled) : NULL;
    bool same = kernel && strcmp(kernel, function) == 0;
    if (kernel && !strchr(function, '(')) {
        size_t length;
        const char *name = plain_name(kernel, &length);
        same = length == strcspn(function, "<") && memcmp(name, function, length) == 0;
    }
    free(kernel);
    free(mangled);
    return same;
}

bool function_is_left_out(const char *function, const char *file)
{
    static const char *const runtime[] = {"libcudart_static_", "__cuda", "cudart::"};
    /* Its templates have these names also where there is no debug information. */
    static const char *const templates[] = {
        "cudaError cudaLaunch",         "cudaError cudaMalloc<",
        "cudaError cudaMallocManaged<", "cudaError cudaMallocHost<",
        "cudaError cudaMallocAsync<",   "cudaError cudaHostAlloc<",
        "cudaError cudaMemcpyToSymbol", "cudaError cudaMemcpyFromSymbol"};
    static const char *const headers[] = {"cuda_runtime.h", "cuda_runtime_api.h"};
    const char *name = last_part(file);
    return begins_with_any(function, runtime, COUNT_OF(runtime)) ||
           begins_with_any(function, templates, COUNT_OF(templates)) ||
           begins_with_any(name, headers, COUNT_OF(headers)) || function_is_launch_stub(function);
}
