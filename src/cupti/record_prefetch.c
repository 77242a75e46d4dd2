#include "cupti/record_prefetch.h"

_Thread_local uintptr_t record_prefetch_place;
atomic_uint record_prefetch_sizes[WORK_RECORDS];

void record_prefetch_learn(const CUpti_Activity *record, const CUpti_Activity *next)
{
    enum work_record kind = record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL ? KERNEL_RECORD
                            : record->kind == CUPTI_ACTIVITY_KIND_MEMCPY          ? COPY_RECORD
                            : record->kind == CUPTI_ACTIVITY_KIND_MEMSET          ? MEMSET_RECORD
                                                                                  : WORK_RECORDS;
    if (kind != WORK_RECORDS && !record_prefetch_sizes[kind])
        record_prefetch_sizes[kind] = (unsigned)((const char *)next - (const char *)record);
}
