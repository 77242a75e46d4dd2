#include "cupti/versions.h"

#include "core/files.h"
#include "core/journal.h"
#include "cupti/vendor.h"
#include "stack/elf_file.h"

/* CUPTI maps the GPU's timer onto our counter and promises no accuracy. The handshakes in tests/gpu
 * hold this allowance against a real GPU. */
enum { GPU_STAMP_ERROR_NS = 10000 };

/* nvcc links the runtime statically, so its functions are often in no table but the file's. The
 * file must be the very one that is loaded, or the call would go astray. */
static int runtime_version(const void *address)
{
    static struct module module;
    char program[PATH_MAX];
    if (!address || !module_containing((uintptr_t)address, &module))
        return 0;
    path_of_program(program);
    bool is_program = strcmp(module.path, program) == 0;
    struct elf_file file;
    bool same = elf_open(is_program ? "/proc/self/exe" : module.path, &file) &&
                strcmp(file.build_id, module.build_id) == 0 && (is_program || module.build_id[0]);
    uint64_t function = same ? elf_function_named(&file, "cudaRuntimeGetVersion") : 0;
    elf_close(&file);
    int version = 0;
    if (function)
        ((int (*)(int *))(module.bias + function))(&version);
    return version;
}

void versions_record(const void *runtime_address)
{
    int driver_version = 0;
    uint32_t cupti_version = 0;
    driver.DriverGetVersion(&driver_version);
    cupti.GetVersion(&cupti_version);
    struct cuda_versions_record record = {driver_version, runtime_version(runtime_address),
                                          cupti_version, GPU_STAMP_ERROR_NS};
    put_cuda_versions(journal_lock(), record);
    journal_unlock();
}
