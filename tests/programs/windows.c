/* One-sided operations that are known beforehand, on three ranks. Each moves a size of its own. */
#include "scenario.h"

enum { ROOM = 64 };

static int out[ROOM];
static int in[ROOM];

static MPI_Win allocate(MPI_Comm comm)
{
    MPI_Win window;
    int *memory;
    MPI_Win_allocate(ROOM * sizeof(int), sizeof(int), MPI_INFO_NULL, comm, &memory, &window);
    memset(memory, 0, ROOM * sizeof(int));
    MPI_Barrier(comm);
    return window;
}

static void put(int count, int target, MPI_Win window)
{
    MPI_Put(out, count, MPI_INT, target, 0, count, MPI_INT, window);
}

/* The window's ranks are the world's in reverse, so its rank 0 is the world's last. */
static void fenced(void)
{
    MPI_Comm reversed;
    MPI_Comm_split(WORLD, 0, -rank, &reversed);
    MPI_Comm_set_name(reversed, "reversed");
    MPI_Win window = allocate(reversed);
    MPI_Comm_free(&reversed);
    MPI_Win_fence(0, window);
    if (rank == 0) {
        put(1, 0, window);
        put(9, MPI_PROC_NULL, window);
        MPI_Get(in, 2, MPI_INT, 1, 0, 2, MPI_INT, window);
        MPI_Accumulate(out, 3, MPI_INT, 0, 4, 3, MPI_INT, MPI_SUM, window);
        MPI_Get_accumulate(out, 4, MPI_INT, in + 4, 4, MPI_INT, 0, 8, 4, MPI_INT, MPI_SUM, window);
    }
    MPI_Win_fence(0, window);
    if (rank == 0) {
        MPI_Get_accumulate(out, 5, MPI_INT, in, 5, MPI_INT, 0, 0, 5, MPI_INT, MPI_NO_OP, window);
        MPI_Fetch_and_op(out, in + 8, MPI_INT, 0, 8, MPI_SUM, window);
        MPI_Fetch_and_op(NULL, in + 9, MPI_INT, 0, 9, MPI_NO_OP, window);
        MPI_Compare_and_swap(out, out + 1, in + 10, MPI_INT, 0, 10, window);
    }
    MPI_Win_fence(0, window);
    MPI_Win_free(&window);
}

static void locked_by_rank_0(MPI_Win window, MPI_Win other)
{
    MPI_Request requests[4];
    MPI_Win_lock(MPI_LOCK_SHARED, 1, 0, window);
    MPI_Win_lock(MPI_LOCK_SHARED, 2, 0, window);
    MPI_Win_lock_all(0, other);
    put(1, 1, window);
    put(2, 2, window);
    put(3, 1, other);
    MPI_Win_flush(1, window);
    put(4, 1, window);
    MPI_Win_unlock(2, window);
    MPI_Win_flush_local(1, window);
    MPI_Win_unlock(1, window);
    MPI_Win_flush_all(other);
    put(5, 2, other);
    MPI_Win_flush_local_all(other);
    MPI_Rput(out, 6, MPI_INT, 1, 0, 6, MPI_INT, other, &requests[0]);
    MPI_Rget(in, 7, MPI_INT, 1, 8, 7, MPI_INT, other, &requests[1]);
    MPI_Raccumulate(out, 8, MPI_INT, 1, 16, 8, MPI_INT, MPI_SUM, other, &requests[2]);
    MPI_Rget_accumulate(out, 9, MPI_INT, in + 8, 9, MPI_INT, 1, 24, 9, MPI_INT, MPI_SUM, other,
                        &requests[3]);
    MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
    MPI_Waitall(3, requests + 1, MPI_STATUSES_IGNORE);
    MPI_Put(out, 10, MPI_INT, 2, 8, 10, MPI_INT, other);
    MPI_Win_unlock_all(other);
}

static void locked(void)
{
    MPI_Win window = allocate(WORLD);
    MPI_Win other = allocate(WORLD);
    if (rank == 0)
        locked_by_rank_0(window, other);
    MPI_Win_free(&window);
    MPI_Win_free(&other);
}

static void posted(void)
{
    MPI_Win window = allocate(WORLD);
    MPI_Group all;
    MPI_Group partner;
    MPI_Comm_group(WORLD, &all);
    MPI_Group_incl(all, 1, (int[]){!rank}, &partner);
    if (rank == 0) {
        MPI_Win_start(partner, 0, window);
        put(3, 1, window);
        MPI_Win_complete(window);
    } else if (rank == 1) {
        MPI_Win_post(partner, 0, window);
        MPI_Win_wait(window);
    }
    MPI_Win_free(&window);
}

/* Each window is freed before the next is made, so all may have one handle. */
static void kinds(void)
{
    for (int kind = 0; kind < 4; kind++) {
        MPI_Win window;
        void *memory;
        if (kind == 0)
            MPI_Win_create(in, sizeof in, 1, MPI_INFO_NULL, WORLD, &window);
        else if (kind == 1)
            MPI_Win_create_dynamic(MPI_INFO_NULL, WORLD, &window);
        else if (kind == 2)
            MPI_Win_allocate_shared(8, 1, MPI_INFO_NULL, WORLD, &memory, &window);
        else
            window = allocate(WORLD);
        MPI_Win_fence(0, window);
        MPI_Win_free(&window);
    }
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        SCENARIO(fenced), SCENARIO(locked), SCENARIO(posted), SCENARIO(kinds), {0}};
    return run_scenario(argc, argv, MPI_THREAD_SINGLE, scenarios);
}
