/* The columns of the tables that join the ranks which share memory or events. core/tables.h gives
 * the notation. */
#ifndef RANKTRACE_CORE_COLUMNS_IPC_H
#define RANKTRACE_CORE_COLUMNS_IPC_H

/* clang-format off */
#define COLUMNS_cuda_ipc_links(C) \
    C(rank,         RANK,  none,       "The importer.") \
    C(call,         EVENT, cuda_calls, "Its call that opened the handle.") \
    C(close_call,   EVENT, cuda_calls, "Its call that closed the handle or destroyed the memory's context; -1 if none did, or it was not recorded.") \
    C(kind,         TEXT,  none,       "memory or event.") \
    C(handle,       LONG,  none,       "The handle's number, as in cuda/ipc.") \
    C(exporter,     RANK,  none,       "The rank that exported it; -1 if that is no rank of the job, or was not recorded.") \
    C(export,       EVENT, cuda_ipc,   "The exporter's get, which names its call and its allocation or event; or -1.") \
    C(bytes,        LONG,  none,       "The size of the allocation; 0 for an event, -1 if unknown.") \
    C(allocated_at, TIME,  none,       "When the exporter's call that allocated the memory began, or -1.") \
    C(opened_at,    TIME,  none,       "When call ended.") \
    C(closed_at,    TIME,  none,       "When close_call began, or -1.") \
    C(freed_at,     TIME,  none,       "When the exporter's call that freed the memory ended, or -1.") \
    C(state,        TEXT,  none,       "closed; still held (when recording ended); freed while imported; or perhaps freed while imported, if the order is not certain; unknown, if it may have been closed during a pause.")
/* clang-format on */

#endif
