/* A job whose rows a script generates, rank by rank, and the merge of its IPC links. */
#ifndef RANKTRACE_TESTS_GENERATED_JOB_H
#define RANKTRACE_TESTS_GENERATED_JOB_H

#include "merge/share.h"

#include "members.h"

/* A call at time t lasts until t + LENGTH. Stamps of two ranks are in doubt by 2 * ERROR. Each rank
 * has recorded until UNTIL. */
enum { LENGTH = 10, ERROR = 5, UNTIL = 100000, NEVER = -1, MAX_ROWS = 4096 };

/* For scripts. A result is a row within the member's share: of an allocation, unless it is said. */
void on_host(const char *name);
int64_t call_at(int64_t time); /* the call */
void lose_calls_from(int64_t time);
int64_t allocate_at(int64_t time);
int64_t free_at(int64_t time, int64_t allocation); /* the call, or -1 if `time` is NEVER */
void ipc(int64_t call, const char *action, int64_t handle, int64_t bytes, int64_t allocation,
         int64_t event);
int64_t export_at(int64_t time, int64_t handle, int64_t bytes);
int64_t open_at(int64_t time, int64_t handle);
void close_at(int64_t time, int64_t handle, int64_t import);
void event_at(int64_t time, const char *action, int64_t handle, int64_t event);
int64_t record_at(int64_t time, int64_t event, bool captured); /* the record */
void wait_at(int64_t time, int64_t event, int64_t own_record);
void ask_copy(int64_t call, int64_t bytes, int64_t source, int64_t destination);
void run_copy(int64_t call, int64_t origin, int64_t bytes);

enum { CLOSED, HELD, FREED, PERHAPS };

/* The rows with the file's numbers. A link's state is one of the above, and other text is 0. */
struct trace {
    int ranks;
    void (*script)(int rank);
    int64_t counts[TABLE_COUNT], first_links[MAX_MEMBERS];
    struct cuda_calls_row calls[MAX_ROWS];
    struct cuda_ipc_row ipc[MAX_ROWS];
    struct cuda_ipc_links_row links[MAX_ROWS];
    struct cuda_copies_row asked[MAX_ROWS];
    struct gpu_copies_row copies[MAX_ROWS];
    struct cuda_event_records_row records[MAX_ROWS];
    struct cuda_waits_row waits[MAX_ROWS];
};

void merge_by(struct members *members, int ranks, void (*script)(int rank), struct trace *trace);

#endif
