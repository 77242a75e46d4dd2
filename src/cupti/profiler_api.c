#include "cupti/profiler_api.h"

#include "core/array.h"
#include "core/failure.h"
#include "cupti/vendor.h"

static struct {
    const char *name;
    CUptiResult (*call)(void *parameters);
} functions[] = {
#define F(name, ...) {"cupti" #name, NULL},
    PROFILER_FUNCTIONS(F)
#undef F
};

bool profiler_api_load(void)
{
    for (size_t i = 0; i < COUNT_OF(functions); i++) {
        functions[i].call = cupti_function(functions[i].name);
        if (!functions[i].call)
            return fail("counters need the CUPTI of CUDA 12.6 or later; name one in "
                        "RANKTRACE_CUPTI");
    }
    return true;
}

bool profiler_call(enum profiler_function function, void *parameters)
{
    return cupti_succeeded(functions[function].call(parameters), functions[function].name);
}
