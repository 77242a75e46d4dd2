"""What a trace of the scenario `known` (tests/gpu/scenarios.cu) must hold, live or replayed."""

TILED = "void shapes::tiled<float, 64>(float*)"
KERNELS = [TILED, "spilling(int*)", "arithmetic(float*, int)", *["plain"] * 7]


def assert_calls(trace):
    calls = trace["cuda/calls"]
    launch = ("cudaLaunchKernel", "cudaSuccess")
    assert list(zip(calls.name, calls.result)) == [
        ("cudaMalloc", "cudaSuccess"),
        ("cudaStreamCreate", "cudaSuccess"),
        ("cudaEventCreate", "cudaSuccess"),
        ("cudaMalloc", "cudaErrorMemoryAllocation"),
        ("cudaMemset", "cudaSuccess"),
        ("cudaMemcpy", "cudaSuccess"),
        ("cudaMemcpyAsync", "cudaSuccess"),
        launch,
        ("cudaStreamSynchronize", "cudaSuccess"),
        launch,
        ("cudaMemcpy", "cudaSuccess"),
        launch,
        ("cudaEventRecord", "cudaSuccess"),
        ("cudaEventSynchronize", "cudaSuccess"),
        ("cudaStreamBeginCapture", "cudaSuccess"),
        *[launch] * 3,
        ("cudaStreamEndCapture", "cudaSuccess"),
        ("cudaGraphInstantiate", "cudaSuccess"),
        *[("cudaGraphLaunch", "cudaSuccess")] * 2,
        ("cuLaunchKernel", "CUDA_SUCCESS"),
        ("cuMemcpyHtoD", "CUDA_SUCCESS"),
        ("cuMemFree", "CUDA_ERROR_INVALID_VALUE"),
        ("cudaDeviceSynchronize", "cudaSuccess"),
        ("cudaIpcGetMemHandle", "cudaSuccess"),
        ("cudaFree", "cudaSuccess"),
    ]
    assert calls.finished.all()
    ipc = trace["cuda/ipc"]
    assert ipc[["call", "bytes", "kind", "action"]].to_numpy().tolist() == [
        [26, 4 << 20, "memory", "get"]
    ]


def assert_work(trace):
    kernels = trace["gpu/kernels"]
    assert list(kernels.name) == KERNELS
    assert list(kernels.call) == [7, 9, 11, 20, 20, 20, 21, 21, 21, 22]
    assert list(kernels.origin) == [-1, -1, -1, 15, 16, 17, 15, 16, 17, -1]
    tiled, spilling = kernels.iloc[0], kernels.iloc[1]
    assert (tiled.grid_x, tiled.grid_y, tiled.grid_z) == (5, 3, 2)
    assert (tiled.block_x, tiled.block_y, tiled.block_z) == (32, 2, 4)
    assert (tiled.static_shared_bytes, tiled.dynamic_shared_bytes) == (256, 1024)
    assert 4 <= tiled.registers <= 64
    assert tiled.local_bytes_per_thread == 0
    assert spilling.local_bytes_total >= 1024
    assert kernels.grid_x.iloc[-1] == 9
    assert (kernels.stream == tiled.stream).tolist() == [True, False, *[True] * 8]

    assert trace["gpu/copies"][["call", "kind", "bytes"]].to_numpy().tolist() == [
        [5, "host_to_device", 1000],
        [6, "device_to_device", 3000],
        [10, "device_to_host", 2000],
        [23, "host_to_device", 4000],
    ]
    memsets = trace["gpu/memsets"]
    assert memsets[["call", "bytes", "value"]].to_numpy().tolist() == [[4, 4096, 7]]


def assert_arguments(trace):
    """What the calls asked for is what the GPU did."""
    launches, kernels = trace["cuda/launches"], trace["gpu/kernels"]
    assert list(launches.call[launches.captured == 1]) == [15, 16, 17]
    ran = launches.query("kind == 'kernel' and not captured")
    same = ["call", "stream", "name", *ran.loc[:, "grid_x":"dynamic_shared_bytes"]]
    assert ran[same].to_numpy().tolist() == kernels[kernels.node == 0][same].to_numpy().tolist()
    same = ["call", "stream", "kind", "bytes"]
    assert trace.rows("cuda/copies", *same) == trace.rows("gpu/copies", *same)
    assert list(trace["cuda/copies"].destination_allocation) == [0, 0, -1, 0]
    assert trace.rows("cuda/allocations", "bytes", "freed", "state") == [
        (4 << 20, 27, "freed"),
        (1 << 50, -1, "failed"),
    ]
    waits = [("stream", -1), ("event", 0), ("context", -1)]
    assert trace.rows("cuda/waits", "kind", "record") == waits
    assert trace.rows("gpu/streams", "created", "role") == [(1, ""), (-1, "legacy")]


def assert_waits(trace):
    """Each kernel lies between its launch and the call that waited for it."""
    calls, kernels = trace["cuda/calls"], trace["gpu/kernels"]
    bound = trace["ranks"].gpu_clock_error_ns[0]
    waited_by = [8, 10, 13, *[25] * 7]
    assert (kernels.start.to_numpy() >= calls.start[kernels.call].to_numpy() - bound).all()
    assert (kernels.end.to_numpy() <= calls.end[waited_by].to_numpy() + bound).all()


def assert_samples(trace):
    """Nearly all of the time is in one loop of dependent arithmetic."""
    samples, (sampling,) = trace["gpu/pc_samples"], trace["gpu/pc_sampling"].itertuples()
    total = samples["count"].sum()
    assert total > 10_000
    assert total == sampling.total - sampling.dropped - sampling.non_user
    assert samples["count"][samples.function == "arithmetic(float*, int)"].sum() > 0.95 * total
    assert {"selected", "wait"} <= set(samples.stall)
    assert (samples.not_issued <= samples["count"]).all()
    assert samples.not_issued.sum() > 0
    assert not samples.duplicated(["function", "pc_offset", "stall"]).any()
