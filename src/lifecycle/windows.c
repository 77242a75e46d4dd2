#include "lifecycle/windows.h"

#include "core/chosen_parts.h"
#include "core/notes.h"
#include "core/scheduler.h"
#include "merge/tree.h"
#include "pmpi/pause.h"

static struct {
    _Atomic int rank; /* by MPI, or -1 */
    atomic_bool has_cupti, left_out;
} windows = {.rank = -1};

void windows_take_rank(const struct options *options, int rank)
{
    windows.rank = rank;
    if (windows.has_cupti && !is_gpu_rank(options, rank)) {
        switches_withdraw(CUPTI_PARTS, "gpu_ranks");
        note("no CUDA call or GPU work is recorded after MPI_Init: RANKTRACE_GPU_RANKS leaves the "
             "rank out, which was not known when CUDA started, so CUPTI is loaded");
    } else if (windows.left_out && is_gpu_rank(options, rank)) {
        note("RANKTRACE_GPU_RANKS names the rank in vain: CUDA started before MPI_Init, when the "
             "launcher's variables gave it another number");
    }
}

void windows_begin(struct options *options, int launchers_rank)
{
    chosen_parts_check(options);
    note_failure("the choice of parts is not met");
    unsigned parts = chosen_parts(options);
    int rank = windows.rank >= 0 ? windows.rank : launchers_rank;
    if (parts & CUPTI_PARTS && !is_gpu_rank(options, rank > 0 ? rank : 0)) {
        parts &= ~CUPTI_PARTS;
        windows.left_out = true;
        note("no CUDA call or GPU work is recorded: RANKTRACE_GPU_RANKS leaves the rank out");
    }
    options->gpu = (parts & CUPTI_PARTS) != 0;
    windows.has_cupti = options->gpu;
    switches_begin(parts, scheduler_prepare(options));
}

static void on_marker(void)
{
    iteration_begin(BY_MPI);
}

/* Time counts from when the last rank got here. */
void windows_link(const struct link *link, const struct clock_map *cluster_clock)
{
    struct clock_pair now = clock_pair_now();
    int64_t here = clock_map_time(cluster_clock, now.counter);
    int64_t last = here;
    tree_scan(link, TREE_MAX, &here, 1, NULL, &last);
    scheduler_set_origin(now.monotonic_ns + (last - here));
    const char *marker = scheduler_mpi_marker();
    if (marker)
        wrappers_watch(marker, on_marker);
}
