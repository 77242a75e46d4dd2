"""Rows, their references and their times."""

from check_scenarios import scenario
from generated_trace import GPU_CLOCK_ERROR, UNTIL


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


@scenario("own-references")
def cuda_call_inside_another_ranks_mpi_call(job, over):
    job.cuda(0, "cudaMemcpy", 120, 180, mpi_call=job.mpi(over, "MPI_Send", 100, 200))
