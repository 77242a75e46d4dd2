/* Names a span of the calling thread's time for whichever profiler listens to NVTX. Ranges nest.
 * Without the toolkit's header they do nothing. */
#ifndef JACOBI_RANGES_H
#define JACOBI_RANGES_H

#if defined(JACOBI_CUDA) && __has_include(<nvtx3/nvToolsExt.h>)
#include <nvtx3/nvToolsExt.h>
#define RANGE_BEGIN(name) nvtxRangePushA(name)
#define RANGE_END() nvtxRangePop()
#else
#define RANGE_BEGIN(name) ((void)0)
#define RANGE_END() ((void)0)
#endif

#endif
