"""MPI's collectives."""

from check_scenarios import BOTH_CLOCKS, scenario


@scenario("collective-order")
def seq_of_collectives(job, over):
    job.collective("MPI_Barrier", {0: (100, 200)}, seq=1)
    job.collective("MPI_Barrier", {0: (300, 400)}, seq=0 if over else 2)


@scenario("collective-order")
def persistent_collectives_started_in_any_order(job, over):
    for start, seq in enumerate((2 << 40, 0, (1 << 40) + 1, 1, (1 << 40) + 2 - 2 * over)):
        job.collective("MPI_Start", {0: (start, start)}, seq=seq)


@scenario("collective-parts")
def two_functions(job, over):
    job.collective("MPI_Scan", {0: (1, 9)})
    job.collective(("MPI_Scan_c", "MPI_Exscan")[over], {1: (1, 9)})


@scenario("collective-parts")
def two_roots(job, over):
    job.collective("MPI_Bcast", {0: (1, 9)}, root=0)
    job.collective("MPI_Bcast", {1: (1, 9)}, root=1 if over else -1)


def rank_0_leaves_before_2_enters(over):
    return {0: (100, 1000 - BOTH_CLOCKS - over), 1: (100, 2000), 2: (1000, 2000)}


@scenario("barrier-waits", "MPI_Barrier", "MPI_Ibarrier")
def barrier_left_early(job, over, name):
    job.collective(name, rank_0_leaves_before_2_enters(over), size=0)
    job.collective(name, dict.fromkeys(range(3), (5000, 6000)), size=0, seq=1)


@scenario("barrier-waits")
def last_to_enter_has_a_vague_clock(job, over):
    job.ranks[1]["clock_error_ns"] = 5000
    job.collective("MPI_Barrier", {**rank_0_leaves_before_2_enters(over), 1: (1900, 2000)})


@scenario("barrier-waits")
def failed_barrier(job, over):
    parts = job.collective("MPI_Barrier", rank_0_leaves_before_2_enters(1))
    parts[0]["done"]["result"] = ("MPI_ERR_OTHER", "MPI_SUCCESS")[over]


@scenario("all-to-all-waits", "MPI_Allreduce", "MPI_Iallgather", "MPI_Alltoall_c")
def exchange_left_early(job, over, name):
    job.collective(name, rank_0_leaves_before_2_enters(over))


@scenario("all-to-all-waits", "no data", "counts for each rank", "intercomm")
def exchange_that_need_not_wait(job, over, why):
    legal = {
        "no data": {"size": 0},
        "counts for each rank": {"name": "MPI_Alltoallv"},
        "intercomm": {"comm": job.comm([0, 2], remote=[1])},
    }[why]
    spans = rank_0_leaves_before_2_enters(1)
    job.collective(**{"name": "MPI_Alltoall", "spans": spans, **({} if over else legal)})


@scenario("broadcast-waits", "MPI_Bcast", "MPI_Iscatter")
def broadcast_left_early(job, over, name):
    job.collective(name, rank_0_leaves_before_2_enters(over), root=2)


@scenario("broadcast-waits", "root", "size")
def broadcast_waits_only_for_the_roots_data(job, over, column):
    legal = {"root": {"root": 1}, "size": {"size": 0}}[column]
    spans = rank_0_leaves_before_2_enters(1)
    job.collective("MPI_Bcast", spans, **{"root": 2, **({} if over else legal)})


@scenario("reduce-waits", "MPI_Reduce", "MPI_Igather")
def reduce_left_early(job, over, name):
    job.collective(name, rank_0_leaves_before_2_enters(over), root=0)


@scenario("reduce-waits")
def only_the_root_of_a_reduce_waits(job, over):
    job.collective("MPI_Reduce", rank_0_leaves_before_2_enters(1), root=1 - over)
