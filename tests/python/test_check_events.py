"""`check` on generated events. Each scenario is built twice: at a rule's limit, and past it.

A scenario takes the trace and `over`, which is 0 for the legal case and 1 for the violation.
"""

import numpy as np
import pytest

import ranktrace
import test_check_counters
import test_check_cpu
import test_check_format
import test_check_ipc
import test_check_windows
import test_hotspots
import test_ranges
from generated_trace import CLOCK_ERROR, GPU_CLOCK_ERROR, UNTIL, GeneratedTrace, small_job

FIRST, LAST = np.iinfo(np.int64).min, np.iinfo(np.int64).max
BOTH_CLOCKS = 2 * CLOCK_ERROR
REMARKS = {"kernel-names", "nccl-matched", "send-has-receive", "ipc-open-has-get"}
SCENARIOS = []


def scenario(rule, *variants):
    """Register a scenario, once for each variant, which becomes its third argument."""

    def register(build):
        for variant in variants:
            SCENARIOS.append(pytest.param(rule, build, [variant], id=f"{build.__name__}-{variant}"))
        if not variants:
            SCENARIOS.append(pytest.param(rule, build, [], id=build.__name__))
        return build

    return register


@scenario("own-references")
def launch_of_another_rank(job, over):
    job.work("gpu/kernels", 0, 200, 300, call=job.cuda(over, "cudaLaunchKernel", 100, 150))


@scenario("own-references")
def stream_of_another_rank(job, over):
    job.work("gpu/copies", 0, 200, 300, stream=job.stream(over))


@scenario("stack-tree")
def frame_that_calls_itself(job, over):
    job.add("stacks")
    job.add("stacks", parent=over)


@scenario("stacks-once")
def frame_stored_twice(job, over):
    job.add("stacks", function="main", line=7)
    job.add("stacks", function="main", line=8 - over)


@scenario("losses-name-tables")
def loss_of_no_table(job, over):
    job.add("losses", rank=0, what=("mpi/calls", "calls")[over], count=-1)


@scenario("call-names")
def fortran_name(job, over):
    job.mpi(0, ("MPI_Send", "mpi_send_")[over], 1, 2)


@scenario("call-names")
def version_suffix(job, over):
    job.cuda(0, ("cuMemcpy2D", "cuMemcpy2D_v2")[over], 1, 2)


@scenario("kernel-names")
def mangled_kernel(job, over):
    job.work("gpu/kernels", 0, 1, 2, name=("sweep(int)", "_Z5sweepi")[over])


@scenario("start-before-end")
def backward_range(job, over):
    job.add("ranges", rank=0, start=100, end=100 - over)


@scenario("start-before-end")
def backward_recording(job, over):
    job.ranks[1]["recorded_from"] = UNTIL + over


@scenario("within-recording")
def call_before_recording(job, over):
    job.mpi(0, "MPI_Init", -over, 10)


@scenario("within-recording")
def call_after_recording(job, over):
    job.cuda(0, "cudaFree", 10, UNTIL + over)


@scenario("within-recording", "gpu/kernels", "gpu/copies", "gpu/memsets")
def work_after_recording(job, over, table):
    job.work(table, 0, -GPU_CLOCK_ERROR, UNTIL + GPU_CLOCK_ERROR + over)


@scenario("unfinished-ends-last")
def call_that_never_ended(job, over):
    job.ranks[0]["complete"] = 0
    job.mpi(0, "MPI_Recv", 10, UNTIL - over, finished=0, result="")


@scenario("done-after-call")
def wait_before_its_receive(job, over):
    job.receive(0, 1, 100, 110, seq=-1, done=job.mpi(0, "MPI_Wait", 50, 100 - over))


@scenario("poll-runs")
def more_between_than_the_run_lasted(job, over):
    job.mpi(0, "MPI_Test", 100, 200, count=2, between=100 + over)


@scenario("poll-runs")
def between_in_an_ordinary_call(job, over):
    job.mpi(0, "MPI_Test", 100, 200, between=over)


@scenario("poll-runs")
def row_of_no_calls(job, over):
    job.mpi(0, "MPI_Test", 100, 200, count=1 - over)


@scenario("poll-sums", "count", "inside_ns")
def parts_that_miss_their_run(job, over, column):
    run = job.mpi(0, "MPI_Test", 100, 1100, count=5, between=500)
    job.add("mpi/polls", rank=0, call=run, name="MPI_Test", count=3, inside_ns=304)
    job.add("mpi/polls", rank=0, call=run, name="MPI_Iprobe", count=2, inside_ns=204)[column] += (
        over
    )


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


@scenario("collective-order")
def seq_of_collectives(job, over):
    job.collective("MPI_Barrier", {0: (100, 200)}, seq=1)
    job.collective("MPI_Barrier", {0: (300, 400)}, seq=0 if over else 2)


@scenario("collective-order")
def persistent_collectives_started_in_any_order(job, over):
    for start, seq in enumerate((2 << 40, 0, (1 << 40) + 1, 1, (1 << 40) + 2 - 2 * over)):
        job.collective("MPI_Start", {0: (start, start)}, seq=seq)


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


@scenario("own-references")
def cuda_call_inside_another_ranks_mpi_call(job, over):
    job.cuda(0, "cudaMemcpy", 120, 180, mpi_call=job.mpi(over, "MPI_Send", 100, 200))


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


def nccl_everywhere(job, name, **more):
    return [job.nccl(rank, name, **more) for rank in range(3)]


@scenario("nccl-members", "repeated", "outside")
def nccl_member_with_no_place(job, over, how):
    comm = job.add("nccl/comms", size=2)
    job.add("nccl/members", comm=comm, comm_rank=0, world_rank=0)
    place = 1 + over * (-1 if how == "repeated" else 1)
    job.add("nccl/members", comm=comm, comm_rank=place, world_rank=1)


@scenario("nccl-members")
def nccl_peer_that_is_another_member(job, over):
    job.nccl(0, "Send", other=1)["peer"] += over
    job.nccl(1, "Recv", other=0)


@scenario("nccl-members")
def nccl_operation_in_the_place_of_another(job, over):
    job.nccl(0, "AllReduce", seq=-1)["comm_rank"] -= over


@scenario("nccl-kernel", "gpu_start", "gpu_end")
def nccl_times_that_are_not_the_kernels(job, over, column):
    nccl_everywhere(job, "AllReduce")[1][column] += over


@scenario("nccl-kernel")
def nccl_kernel_of_another_rank(job, over):
    job.nccl(0, "AllReduce", seq=-1, kernel=job.work("gpu/kernels", over, 1000, 2000))


@scenario("nccl-kernel")
def nccl_time_without_a_kernel(job, over):
    job.nccl(0, "AllReduce", -1, over - 1, seq=-1, kernel=-1)


@scenario("nccl-order", "falls", "repeats")
def nccl_collectives_out_of_order(job, over, how):
    first = nccl_everywhere(job, "AllReduce", issued=10)
    nccl_everywhere(job, "AllReduce", seq=1, issued=20)
    first[1]["issued"] = 20 + over * (how == "falls")
    if over and how == "repeats":
        job.nccl(0, "AllReduce", seq=1, issued=20)


@scenario("nccl-order")
def nccl_messages_are_numbered_for_each_direction(job, over):
    for rank, other in ((0, 1), (1, 0), (2, 2)):
        job.nccl(rank, "Send", other=other)
        job.nccl(rank, "Recv", other=other)
    job.nccl(0, "Send", other=1, seq=1 - over)
    job.nccl(1, "Recv", other=0, seq=-over or 1)


@scenario("nccl-parts", "name", "bytes", "root")
def nccl_parts_that_disagree(job, over, what):
    wrong = {"name": {"name": "Broadcast"}, "bytes": {"bytes": 4}, "root": {"other": 1}}[what]
    job.nccl(0, **{"name": "Reduce", "other": 0, **(wrong if over else {})})
    job.nccl(1, "Reduce", other=0)
    job.nccl(2, "Reduce", other=0)


@scenario("nccl-parts")
def nccl_message_of_two_sizes(job, over):
    job.nccl(0, "Send", other=1)
    job.nccl(1, "Recv", other=0, bytes=8 + over)


@scenario("nccl-waits", "AllReduce", "AllGather", "ReduceScatter", "Broadcast", "Reduce")
def nccl_collective_that_ends_too_soon(job, over, name):
    root = {"Broadcast": 2, "Reduce": 0}.get(name, -1)
    job.nccl(0, name, 1000, 5000 - 2 * GPU_CLOCK_ERROR - over, root)
    job.nccl(1, name, 1000, 6000, root)
    job.nccl(2, name, 5000, 6000, root)


@scenario("nccl-waits")
def only_the_receiver_of_a_nccl_message_waits(job, over):
    early, late = ("Recv", "Send") if over else ("Send", "Recv")
    job.nccl(0, early, 1000, 2000, other=1)
    job.nccl(1, late, 5000, 6000, other=0)


@scenario("nccl-matched")
def nccl_send_with_no_receive(job, over):
    nccl_everywhere(job, "AllReduce")
    job.nccl(0, "Send", other=1)
    job.nccl(1, "Recv", other=0, seq=-over)


@scenario("nccl-matched")
def nccl_collective_of_one_member(job, over):
    job.nccl(0, "AllReduce", seq=over - 1)


@scenario("work-after-launch", "gpu/kernels", "gpu/copies", "gpu/memsets")
def work_before_its_launch(job, over, table):
    launch = job.cuda(0, "cudaGraphLaunch", 1000, 1100)
    job.work(table, 0, 1000 - GPU_CLOCK_ERROR - over, 2000, call=launch)
    job.work(table, 0, 2000, 3000, call=launch)


def launch_and_sync(job, work_end, table="gpu/kernels", name="cudaDeviceSynchronize", **sync):
    job.work(table, 0, 300, work_end, call=job.cuda(0, "cudaLaunchKernel", 100, 200))
    job.cuda(**{"rank": 0, "name": name, "start": 200, "end": 1000, **sync})


@scenario("work-before-sync", "gpu/kernels", "gpu/copies", "gpu/memsets")
def work_past_its_sync(job, over, table):
    launch_and_sync(job, 1000 + GPU_CLOCK_ERROR + over, table)
    job.work(table, 0, 3000, 9000, call=job.cuda(0, "cudaLaunchKernel", 2000, 2100))


@scenario("work-before-sync")
def work_past_a_driver_sync_at_a_time_that_no_float_holds(job, over):
    zero = 2**62
    job.ranks[0]["recorded_until"] = LAST
    launch_and_sync(
        job,
        zero + GPU_CLOCK_ERROR + over,
        name="cuCtxSynchronize",
        end=zero,
        result="CUDA_SUCCESS",
    )
    job.work("gpu/kernels", 0, zero + 9, zero + 99, call=job.cuda(0, "cuLaunch", zero, zero + 1))


@scenario("work-before-sync")
def later_sync_of_another_thread_ends_first(job, over):
    launch_and_sync(job, 800 + GPU_CLOCK_ERROR + over)
    job.work("gpu/kernels", 0, 300, 400, call=job.cuda(0, "cudaLaunchKernel", 1, 2, thread=1))
    job.cuda(0, "cudaDeviceSynchronize", 700, 800, thread=1)


@scenario(
    "work-before-sync",
    {"start": 199},
    {"result": "cudaErrorLaunchFailure"},
    {"thread": 1},
    {"rank": 1},
    {"name": "cudaStreamSynchronize"},
)
def sync_that_need_not_wait(job, over, legal):
    launch_and_sync(job, 5000, **({} if over else legal))
    job.work("gpu/kernels", 1, 30, 40, call=job.cuda(1, "cudaLaunchKernel", 10, 20))


@scenario("work-before-sync")
def sync_of_one_context_in_two(job, over):
    launch_and_sync(job, 5000)
    job.stream(over, context=2)


@scenario("work-before-stream-sync")
def kernel_that_outlasts_a_wait_for_its_stream(job, over):
    launch = job.cuda(0, "cudaLaunchKernel", 100, 150)
    job.work("gpu/kernels", 0, 200, 500 + GPU_CLOCK_ERROR + over, call=launch)
    job.work("gpu/kernels", 0, 200, 900, call=launch, node=1)
    job.work("gpu/kernels", 0, 200, 900, call=launch, stream=job.stream(0, context=2))
    job.asked("cuda/waits", job.cuda(0, "cudaStreamSynchronize", 160, 500), kind="stream")


@scenario("captured-does-not-run")
def captured_launch_with_a_kernel(job, over):
    launch = job.cuda(0, "cudaLaunchKernel", 100, 150)
    job.asked("cuda/launches", launch, captured=over)
    job.work("gpu/kernels", 0, 200, 300, call=launch)


@scenario("freed-after-allocated")
def free_that_ends_before_the_allocation(job, over):
    free = job.cuda(0, "cudaFree", 50, 100 - over)
    job.asked("cuda/allocations", job.cuda(0, "cudaMalloc", 100, 150), freed=free, state="freed")


@scenario("freed-after-allocated")
def freed_and_still_held(job, over):
    free, state = job.cuda(0, "cudaFree", 200, 250), ("freed", "still held")[over]
    job.asked("cuda/allocations", job.cuda(0, "cudaMalloc", 100, 150), freed=free, state=state)


@scenario("free-names-its-allocation", "address", "call")
def free_of_something_else(job, over, wrong):
    made, free = job.cuda(0, "cudaMalloc", 100, 150), job.cuda(0, "cudaFree", 200, 250)
    freed = -1 if over and wrong == "call" else free
    allocation = job.asked("cuda/allocations", made, freed=freed, address=64)
    job.asked("cuda/frees", free, allocation=allocation, address=64 + over * (wrong == "address"))


@scenario("copy-before-return")
def copy_past_its_call(job, over):
    call = job.cuda(0, "cudaMemcpy", 100, 1000)
    job.work("gpu/copies", 0, 200, 1000 + GPU_CLOCK_ERROR + over, call=call, kind="device_to_host")


@scenario("copy-before-return", "cudaMemcpyAsync device_to_host", "cudaMemcpy host_to_device")
def copy_that_may_outlast_its_call(job, over, legal):
    name, kind = ("cudaMemcpy", "device_to_host") if over else legal.split()
    job.work("gpu/copies", 0, 200, 5000, call=job.cuda(0, name, 100, 1000), kind=kind)


@scenario("ipc-open-has-get")
def handle_from_nowhere(job, over):
    job.add("cuda/ipc", rank=0, handle=7, action="get")
    job.add("cuda/ipc", rank=1, handle=7 + over, action="open")
    job.add("cuda/ipc", rank=1, handle=-1, action="close")


def check(job, tmp_path):
    with ranktrace.open(job.write(tmp_path / "trace.h5")) as trace:
        return ranktrace.check(trace).set_index("rule")


def findings(build, over, variant, tmp_path):
    job = GeneratedTrace()
    build(job, over, *variant)
    found = check(job, tmp_path)
    found = found[found["status"] != "held"]
    if "message-order" in found.index:
        # Of two sends with one number, only one can be received.
        found = found[found.index != "send-has-receive"]
    return dict(zip(found.index, zip(found["status"], found["count"])))


@pytest.mark.parametrize(("rule", "build", "variant"), SCENARIOS)
def test_limit_is_accepted_and_one_step_more_is_caught(tmp_path, rule, build, variant):
    assert findings(build, 0, variant, tmp_path) == {}
    assert findings(build, 1, variant, tmp_path) == {
        rule: ("remark" if rule in REMARKS else "broken", 1)
    }


def test_every_rule_has_a_violation_and_an_accepted_case(tmp_path):
    rules = set(check(small_job(), tmp_path).index)
    scenarios = {case.values[0] for case in SCENARIOS} | set(test_ranges.RULES)
    scenarios |= set(test_hotspots.RULES)
    scenarios |= test_check_counters.RULES | test_check_cpu.RULES | test_check_windows.RULES
    scenarios |= dict(test_check_ipc.ACCEPTED).keys() & dict(test_check_ipc.VIOLATIONS).keys()
    assert scenarios | {case[0] for case in test_check_format.VIOLATIONS} == rules
    assert scenarios | {case[0] for case in test_check_format.ACCEPTED} == rules


def test_cases_are_counted_and_the_first_is_shown(tmp_path):
    job = GeneratedTrace()
    for seq, end in enumerate((5000, 500, 600)):
        job.send(0, 1, 1000 + seq, 1100, seq=seq)
        job.receive(1, 0, seq, end, seq=seq)
    found = check(job, tmp_path).loc["arrival-after-send"]
    assert found["count"] == 2
    assert found["example"] == (
        "/mpi/receives row 1: done ends at 500, and rank 0 began to send at 1001 "
        "(errors 10 + 10 ns)"
    )


def test_an_unbounded_clock_error_excuses_any_order(tmp_path):
    job = GeneratedTrace()
    for rank in job.ranks:
        rank["clock_error_ns"] = LAST
    job.send(0, 1, UNTIL, UNTIL)
    job.receive(1, 0, 0, 1)
    assert set(check(job, tmp_path)["status"]) == {"held"}
