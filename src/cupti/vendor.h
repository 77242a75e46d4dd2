/* NVIDIA's libraries, behind two tables of functions. They are loaded late, locally and for good,
 * so a machine needs neither to run a traced program. Any thread, after vendor_load. */
#ifndef RANKTRACE_CUPTI_VENDOR_H
#define RANKTRACE_CUPTI_VENDOR_H

#include <cupti.h>
#include <cupti_pcsampling.h>
#include <stdbool.h>

/* clang-format off */
#define CUPTI_FUNCTIONS(F) \
    F(GetVersion) F(GetResultString) F(Subscribe) F(Unsubscribe) F(EnableCallback) \
    F(GetCallbackName) F(GetDeviceId) F(ActivityEnable) F(ActivityDisable) F(ActivitySetAttribute) \
    F(ActivityRegisterCallbacks) F(ActivityRegisterTimestampCallback) F(ActivityGetNextRecord) \
    F(ActivityGetNumDroppedRecords) F(ActivityFlushAll) F(PCSamplingEnable) F(PCSamplingDisable) \
    F(PCSamplingGetNumStallReasons) F(PCSamplingGetStallReasons) \
    F(PCSamplingSetConfigurationAttribute) F(PCSamplingGetData) \
    F(GetContextId) F(GetStreamIdEx) F(GetGraphNodeId) F(ActivityEnableLatencyTimestamps) \
    F(ActivityConfigureUnifiedMemoryCounter) F(Finalize)

/* By the names that the driver exports. */
#define DRIVER_FUNCTIONS(F) \
    F(DriverGetVersion) F(DeviceGetCount) F(DeviceGet) F(DeviceGetName) F(DeviceGetUuid_v2) \
    F(DeviceGetPCIBusId) F(DeviceGetAttribute) F(DeviceTotalMem_v2) F(MemGetAddressRange_v2) \
    F(PointerGetAttributes) F(CtxGetCurrent) F(StreamIsCapturing)
/* clang-format on */

extern struct cupti_functions {
#define F(name) __typeof__(cupti##name) *name;
    CUPTI_FUNCTIONS(F)
#undef F
} cupti;

extern struct driver_functions {
#define F(name) __typeof__(cu##name) *name;
    DRIVER_FUNCTIONS(F)
#undef F
} driver;

/* The early headers of CUDA 12 lack these names. The data of the callback begins with a result. */
enum { STATE_DOMAIN = 6, STATE_FATAL_ERROR = 1 };

/* `path` is the user's choice of libcupti, or "". What is missing is a failure (core/failure.h). */
bool vendor_load(const char *path);

/* CUPTI alone, for what it knows without a driver. */
bool vendor_load_cupti(const char *path);

/* For functions that only some versions have, or only some features need. NULL if it is absent. */
void *cupti_function(const char *name);
void *driver_function(const char *name);

const char *cupti_error_name(CUptiResult result);

/* Otherwise a failure that names the function and the error. */
bool cupti_succeeded(CUptiResult result, const char *function);

#endif
