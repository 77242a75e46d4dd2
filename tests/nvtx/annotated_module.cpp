/* A library that annotates from C++, for programs to dlopen. */
#include <nvtx3/nvToolsExt.h>
#if __has_include(<nvtx3/nvtx3.hpp>)
#include <nvtx3/nvtx3.hpp>
#endif
#include <ranktrace.h>

#ifdef NVTX3_FUNC_RANGE
struct shared_domain {
    static constexpr const char *name = "shared";
};

extern "C" void annotate_from_module()
{
    NVTX3_FUNC_RANGE();
    const nvtx3::scoped_range_in<shared_domain> range{"scoped", nvtx3::rgb{1, 2, 3},
                                                      nvtx3::payload{-4}};
    nvtx3::mark("from the module");
}
#endif

extern "C" void call_with_id(uint64_t id, void (*function)())
{
    ranktrace_push_id(id);
    function();
    ranktrace_pop_id();
}
