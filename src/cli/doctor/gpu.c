/* The driver, CUPTI and the permission for counters, loaded and tried as a job would. */
#include "cli/doctor/checks.h"

#if RANKTRACE_HAVE_CUPTI

#include "core/failure.h"
#include "cupti/vendor.h"

#include <dlfcn.h>
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { PATIENCE_SECONDS = 120 };

#define DRIVER(name) ((__typeof__(name) *)driver_function(#name))

static bool examine_driver(void)
{
    int version = 0;
    if (!driver.DriverGetVersion || driver.DriverGetVersion(&version) != CUDA_SUCCESS) {
        finding(VERDICT_WARNING, "driver", "no GPU work is recorded: %s", failure());
        remedy("run this on a GPU node, in a container with its GPUs, and without the toolkit's "
               "stubs on LD_LIBRARY_PATH; RANKTRACE_GPU=off records MPI alone");
        return false;
    }
    int count = 0;
    CUresult result = DRIVER(cuInit) ? DRIVER(cuInit)(0) : CUDA_ERROR_NOT_SUPPORTED;
    if (result != CUDA_SUCCESS || driver.DeviceGetCount(&count) != CUDA_SUCCESS || count == 0) {
        const char *visible = getenv("CUDA_VISIBLE_DEVICES");
        finding(VERDICT_WARNING, "driver", "it finds no GPU: cuInit gave %d%s%s", result,
                visible ? ", with CUDA_VISIBLE_DEVICES=" : "", visible ? visible : "");
        remedy("ask for a GPU, as with srun --gpus=1, and see whether nvidia-smi works");
        return false;
    }
    CUdevice device = 0;
    char name[256] = "";
    driver.DeviceGet(&device, 0);
    driver.DeviceGetName(name, sizeof name - 1, device);
    finding(version >= 12000 ? VERDICT_OK : VERDICT_WARNING, "driver", "CUDA %d.%d, %d GPU%s: %s",
            version / 1000, version % 1000 / 10, count, count == 1 ? "" : "s, first", name);
    if (version < 12000)
        remedy("GPU work needs a driver for CUDA 12 or later");
    return version >= 12000;
}

static void CUPTIAPI ignore(void *context, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                            const void *data)
{
    (void)context, (void)domain, (void)id, (void)data;
}

static bool examine_cupti(void)
{
    CUpti_SubscriberHandle subscriber;
    if (failure() ||
        !cupti_succeeded(cupti.Subscribe(&subscriber, ignore, NULL), "cuptiSubscribe")) {
        finding(VERDICT_WARNING, "cupti", "no GPU work is recorded: %s", failure());
        remedy("set RANKTRACE_CUPTI to a libcupti no newer than the driver; a toolkit has it in "
               "lib64 or extras/CUPTI/lib64. No other profiler may be attached");
        return false;
    }
    uint32_t version = 0;
    Dl_info library = {.dli_fname = ""};
    cupti.GetVersion(&version);
    dladdr(cupti_function("cuptiSubscribe"), &library);
    finding(VERDICT_OK, "cupti", "%s, version %u", library.dli_fname, version);
    return true;
}

/* The setting in /proc/driver/nvidia/params is hidden in many containers, and is not all that
 * decides. Without the permission some drivers succeed, and offer no stall reason. */
static CUptiResult try_sampling(CUcontext context)
{
    size_t count = 0;
    CUptiResult result = cupti.PCSamplingEnable(
        &(CUpti_PCSamplingEnableParams){CUpti_PCSamplingEnableParamsSize, NULL, context});
    if (result != CUPTI_SUCCESS)
        return result;
    result = cupti.PCSamplingGetNumStallReasons(&(CUpti_PCSamplingGetNumStallReasonsParams){
        CUpti_PCSamplingGetNumStallReasonsParamsSize, NULL, context, &count});
    return result == CUPTI_SUCCESS && count == 0 ? CUPTI_ERROR_INSUFFICIENT_PRIVILEGES : result;
}

static void examine_counters(void)
{
    CUdevice device = 0;
    CUcontext context = NULL;
    driver.DeviceGet(&device, 0);
    CUresult made = DRIVER(cuDevicePrimaryCtxRetain)(&context, device);
    if (made != CUDA_SUCCESS || (made = DRIVER(cuCtxSetCurrent)(context)) != CUDA_SUCCESS) {
        finding(VERDICT_WARNING, "counters", "not tried: the GPU gives no context (error %d)",
                made);
        remedy("try again when no other process holds the GPU, or its memory");
        return;
    }
    CUptiResult result = try_sampling(context);
    if (cupti_succeeded(result, "PC sampling")) {
        finding(VERDICT_OK, "counters", "this user may read PC samples and counters");
        return;
    }
    finding(VERDICT_WARNING, "counters", "no PC samples or counters: %s", failure());
    if (result == CUPTI_ERROR_INSUFFICIENT_PRIVILEGES)
        remedy("an administrator can put \"options nvidia NVreg_RestrictProfilingToAdminUsers=0\" "
               "in /etc/modprobe.d and reboot, or give the container CAP_SYS_ADMIN");
    else
        remedy("stop any other profiler of this GPU, DCGM included; a GPU shared by MPS or "
               "virtualisation may have none");
}

/* In a process of its own, which a sick driver may crash or hang, and whose end frees the GPU. Each
 * step needs those before it, so there is at most one warning. */
void examine_gpu(const struct options *options)
{
    if (!options->gpu) {
        finding(VERDICT_OK, "driver", "not needed: RANKTRACE_GPU is off");
        return;
    }
    signal(SIGCHLD, SIG_DFL);
    pid_t child = fork();
    if (child == 0) {
        int before = findings_count(VERDICT_WARNING);
        alarm(PATIENCE_SECONDS);
        vendor_load(options->cupti);
        if (examine_driver() && examine_cupti())
            examine_counters();
        _exit(findings_count(VERDICT_WARNING) > before);
    }
    int status = 0;
    if (child < 0 || waitpid(child, &status, 0) < 0 || WIFSIGNALED(status)) {
        finding(VERDICT_WARNING, "gpu", "the check of the driver and CUPTI did not finish: %s",
                status ? strsignal(WTERMSIG(status)) : strerror(errno));
        remedy("see whether nvidia-smi works, and try another libcupti in RANKTRACE_CUPTI");
    } else if (status) {
        findings_add(VERDICT_WARNING);
    }
}

#else

void examine_gpu(const struct options *options)
{
    finding(options->gpu ? VERDICT_WARNING : VERDICT_OK, "driver",
            "no GPU work is recorded: this ranktrace was built without a CUDA toolkit");
    if (options->gpu)
        remedy("build it with cmake -DCUDAToolkit_ROOT= a toolkit 12 or later, or set "
               "RANKTRACE_GPU=off");
}

#endif
