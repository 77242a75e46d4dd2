/* Records what a successful IPC call exported, opened or closed. Any thread. */
#ifndef RANKTRACE_CUPTI_IPC_H
#define RANKTRACE_CUPTI_IPC_H

#include "cupti/api_functions.h"

/* `parameters` are the call's, of the runtime or of the driver. */
void ipc_record(enum api_role role, const void *parameters);

#endif
