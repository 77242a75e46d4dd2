"""Communicators and point-to-point messages."""

from check_scenarios import BOTH_CLOCKS, FIRST, LAST, scenario
from generated_trace import CLOCK_ERROR


@scenario("groups")
def group_past_the_last_member(job, over):
    job.world["size"] += over


@scenario("groups")
def rank_twice_in_a_group(job, over):
    job.comm([1, 2 - over])


@scenario("groups")
def equal_groups_stored_twice(job, over):
    job.comm([0, 1, 2] if over else [0, 2, 1])


@scenario("groups")
def remote_group_without_rows(job, over):
    inter = job.comm([0], remote=[-1, -1])
    if over:
        inter["remote_members"] = -1


@scenario("membership")
def peer_outside_the_comm(job, over):
    job.send(0, 2 - over, comm=job.comm([2, 0]), seq=-1)


@scenario("membership")
def rank_outside_the_comm(job, over):
    job.receive(2 - over, 0, comm=job.comm([2, 0]), seq=-1)


@scenario("membership")
def root_outside_the_comm(job, over):
    job.collective("MPI_Bcast", {0: (1, 9)}, comm=job.comm([0, 1]), root=1 + over)


@scenario("membership", [[0, 1], [2]], [[2], [0, 1]])
def peer_on_the_own_side_of_an_intercomm(job, over, groups):
    job.send(0, 2 - over, comm=job.comm(*groups), seq=-1)


@scenario("message-order", "repeated", "falling")
def seq_of_sends(job, over, fault):
    second = {"repeated": 3, "falling": 2}[fault] if over else 5
    for start, seq in ((100, 3), (300, -1), (500, second)):
        job.send(0, 1, start, start + 10, seq=seq)
    for start, seq in enumerate(sorted({3, second})):
        job.receive(1, 0, start, 900, seq=seq)


@scenario("message-order")
def seq_of_receives(job, over):
    for seq in (0, 1):
        job.send(0, 1, seq, 900, seq=seq)
        job.receive(1, 0, seq, 900, seq=seq ^ over)


@scenario("message-order")
def sends_started_by_one_call(job, over):
    call = job.mpi(0, "MPI_Startall", 1, 2)
    for seq in (1, over):
        job.send(0, 1, call=call, seq=seq)
    for seq in {1, over}:
        job.receive(1, 0, seq, 900, seq=seq)


@scenario("receive-has-send", "losses", "incomplete", "unnumbered", "unseen comm", "no arrival")
def receive_of_nothing(job, over, excuse):
    """The violation has the same excuse, for the wrong rank or tag."""
    job.receive(1, 0)
    if excuse == "losses":
        job.add("losses", rank=over, what="mpi/sends", count=1)
    elif excuse == "incomplete":
        job.ranks[over]["complete"] = 0
    elif excuse == "unnumbered":
        job.send(0, 1, seq=-1, tag=over)
    elif excuse == "unseen comm":
        job.send(0, -1, seq=-1, comm=-1, tag=over)
    elif not over:
        job.rows["mpi/receives"][0].update(done=-1, bytes=-1)


@scenario("send-has-receive")
def send_that_nobody_received(job, over):
    job.send(0, 1)
    job.receive(1, 0, seq=-over)


@scenario("message-sizes", -1, 1)
def size_that_changed(job, over, change):
    job.send(0, 1, bytes=2**40)
    job.receive(1, 0, bytes=2**40 + over * change)


@scenario("message-sizes")
def truncation_that_adds_bytes(job, over):
    job.send(0, 1, bytes=8)
    job.receive(1, 0, bytes=(4, 9)[over])["done"]["result"] = "MPI_ERR_TRUNCATE"


@scenario("arrival-after-send")
def early_arrival(job, over):
    job.ranks[0]["clock_error_ns"] = 30
    job.send(0, 1, 1000, 1100)
    job.receive(1, 0, 100, 110, done=job.mpi(1, "MPI_Wait", 200, 1000 - 30 - CLOCK_ERROR - over))


@scenario("arrival-after-send")
def early_probe(job, over):
    job.send(0, 1, 1000, 1100)
    job.receive(1, 0, 2000, 2100, probe=job.mpi(1, "MPI_Probe", 200, 1000 - BOTH_CLOCKS - over))


@scenario("arrival-after-send", FIRST, LAST - 1000)
def early_arrival_at_the_end_of_time(job, over, zero):
    for rank in job.ranks:
        rank.update(recorded_from=FIRST, recorded_until=LAST)
    job.send(0, 1, zero, zero + 1)
    job.receive(1, 0, zero, zero + 1000)
    job.send(0, 1, zero + 1000, zero + 1000, tag=1)
    job.receive(1, 0, zero, zero + 1000 - BOTH_CLOCKS - over, tag=1)


@scenario("message-order")
def partitioned_sends_among_ordinary_ones(job, over):
    for start, seq in enumerate((2 << 40, 0, 1 << 40, 1, (1 << 40) + 1 - over)):
        job.send(0, 1, start, start, seq=seq)
        if start < 4 or not over:
            job.receive(1, 0, 100 + start, 100 + start, seq=seq)


@scenario("membership", "mpi/one_sided", "mpi/window_syncs")
def target_outside_the_window(job, over, table):
    window = job.add("mpi/windows", comm=job.comm([2, 0]))
    job.add(table, rank=0, window=window, target=2 - over)


@scenario("membership")
def read_of_a_file_that_others_opened(job, over):
    job.add("mpi/io", rank=2 - over, file=job.add("mpi/files", comm=job.comm([2, 0])))


@scenario("done-after-call", "mpi/one_sided", "mpi/io")
def transfer_done_before_it_began(job, over, table):
    call, done = job.mpi(0, "MPI_Start", 200, 300), job.mpi(0, "MPI_Wait", 100, 200 - over)
    job.add(table, rank=0, call=call, done=done)
