"""NCCL's operations."""

from check_scenarios import scenario
from generated_trace import GPU_CLOCK_ERROR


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
