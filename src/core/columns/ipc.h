/* The columns of the tables that join the ranks which share memory or events. core/tables.h gives
 * the notation. */
#ifndef RANKTRACE_CORE_COLUMNS_IPC_H
#define RANKTRACE_CORE_COLUMNS_IPC_H

/* clang-format off */
#define IPC_TABLES(T)
/* clang-format on */

#endif
