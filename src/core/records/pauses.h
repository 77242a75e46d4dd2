/* The records that keep MPI's numbering right across a pause (pmpi/pause.h). core/records.h gives
 * the notation. Pauses are numbered from 1, and 0 is the time before the first. */
#ifndef RANKTRACE_CORE_RECORDS_PAUSES_H
#define RANKTRACE_CORE_RECORDS_PAUSES_H

/* clang-format off */
/* Each of these three stands for the `leave` of an MPI call that has no row. */
#define RECORD_pause(F)  F(TIME, time)
#define RECORD_resume(F) F(TIME, time)
#define RECORD_passed(F) F(TIME, time) F(PAST, start)

/* So many operations were posted in that pause. A count of 0 says that one which was posted in it,
 * or in the window after it, may have been withdrawn. */
#define RECORD_skipped(F)        F(UNSIGNED, pause) F(UNSIGNED, count) F(UNSIGNED, what) F(COMM, comm) F(SIGNED, peer) F(SIGNED, tag)
/* The same for the starts of a persistent request. A wildcard receive is still active. */
#define RECORD_skipped_starts(F) F(UNSIGNED, pause) F(UNSIGNED, count) F(HANDLE, handle) F(HANDLE, new_handle)
/* clang-format on */

/* ENVELOPE_ANY stands for every message of the rank. */
enum envelope_kind { ENVELOPE_ANY, ENVELOPE_SEND, ENVELOPE_RECEIVE, ENVELOPE_COLLECTIVE };

#endif
