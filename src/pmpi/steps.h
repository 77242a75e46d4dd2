/* All that the steps of functions.txt may use. It comes after steps_in_c.h or steps_in_fortran.h
 * has defined what differs between the languages. */
#ifndef RANKTRACE_PMPI_STEPS_H
#define RANKTRACE_PMPI_STEPS_H

#include "pmpi/awaiting.h"
#include "pmpi/collectives.h"
#include "pmpi/communicators.h"
#include "pmpi/completions.h"
#include "pmpi/counting.h"
#include "pmpi/file_io.h"
#include "pmpi/messages.h"
#include "pmpi/one_sided.h"

/* Deprecated functions are wrapped too. */
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

#define SAME(n, t) (&(struct blocks){.count = (n), .type = (t)})
#define EACH(n, t) (&(struct blocks){.counts = (n), .count_size = sizeof *(n), .type = (t)})
#define TYPED(n, t) (&(struct blocks){.counts = (n), .count_size = sizeof *(n), .TYPES_FIELD = (t)})

#define AWAIT_ALL(n, list) await_requests(AWAITS_ALL_REQUESTS, n, list, LANGUAGE != LANGUAGE_C)
#define AWAIT_ANY(n, list) await_requests(AWAITS_ANY_REQUEST, n, list, LANGUAGE != LANGUAGE_C)

/* What really arrived is in the status, so one is supplied where the program ignores it. */
#define KEEP_STATUS(status)                                                                        \
    MPI_Status own_status = {0};                                                                   \
    (status) = IS_IGNORED(status) ? &own_status : (status)

#define NEW_WATCH                                                                                  \
    struct watch_room room;                                                                        \
    struct watch watch = {.language = LANGUAGE, .mode = mode}
#define WATCH(count, requests, statuses, own)                                                      \
    NEW_WATCH;                                                                                     \
    statuses = watch_begin(&watch, &room, count, requests, statuses, own)
#define WATCH_HANDLES(count, requests)                                                             \
    NEW_WATCH;                                                                                     \
    watch_handles(&watch, &room, count, requests, 0)
#define WATCH_ONE_STATUS(count, requests, status) WATCH(count, requests, status, IS_IGNORED(status))
#define WATCH_ALL_STATUSES(count, requests, statuses)                                              \
    WATCH(count, requests, statuses, IS_IGNORED(statuses) ? (count) : 0)

#endif
