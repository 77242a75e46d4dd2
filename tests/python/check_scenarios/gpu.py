"""GPU work, memory and IPC, against the calls that asked for them."""

from check_scenarios import LAST, scenario
from generated_trace import GPU_CLOCK_ERROR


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
