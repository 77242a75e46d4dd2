"""What a trace of the scenario `known` (tests/gpu/scenarios.cu) must hold, live or replayed."""

TILED = "void shapes::tiled<float, 64>(float*)"
KERNELS = [TILED, "spilling(int*)", "arithmetic(float*, int)", *["plain"] * 7]


def calls_of(trace):
    """The calls that do not merely set something up."""
    calls = trace["cuda/calls"]
    return calls[~calls.name.str.contains("Create|Capture|Instantiate|PrimaryCtx")]


def numbered(trace, table):
    """The table, with `call` counting those calls."""
    return trace[table].assign(call=calls_of(trace).index.get_indexer(trace[table].call))


def assert_calls(trace):
    calls = calls_of(trace)
    launch = ("cudaLaunchKernel", "cudaSuccess")
    assert list(zip(calls.name, calls.result)) == [
        ("cudaMalloc", "cudaSuccess"),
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
        *[launch] * 3,
        *[("cudaGraphLaunch", "cudaSuccess")] * 2,
        ("cuLaunchKernel", "CUDA_SUCCESS"),
        ("cuMemcpyHtoD", "CUDA_SUCCESS"),
        ("cuMemFree", "CUDA_ERROR_INVALID_VALUE"),
        ("cudaDeviceSynchronize", "cudaSuccess"),
        ("cudaIpcGetMemHandle", "cudaSuccess"),
        ("cudaFree", "cudaSuccess"),
    ]
    assert calls.finished.all()
    ipc = numbered(trace, "cuda/ipc")
    assert ipc[["call", "bytes", "kind", "action"]].to_numpy().tolist() == [
        [21, 4 << 20, "memory", "get"]
    ]


def assert_work(trace):
    kernels = numbered(trace, "gpu/kernels")
    assert list(kernels.name) == KERNELS
    assert list(kernels.call) == [5, 7, 9, 15, 15, 15, 16, 16, 16, 17]
    tiled, spilling = kernels.iloc[0], kernels.iloc[1]
    assert (tiled.grid_x, tiled.grid_y, tiled.grid_z) == (5, 3, 2)
    assert (tiled.block_x, tiled.block_y, tiled.block_z) == (32, 2, 4)
    assert (tiled.static_shared_bytes, tiled.dynamic_shared_bytes) == (256, 1024)
    assert 4 <= tiled.registers <= 64
    assert tiled.local_bytes_per_thread == 0
    assert spilling.local_bytes_total >= 1024
    assert kernels.grid_x.iloc[-1] == 9
    assert (kernels.stream == tiled.stream).tolist() == [True, False, *[True] * 8]

    assert numbered(trace, "gpu/copies")[["call", "kind", "bytes"]].to_numpy().tolist() == [
        [3, "host_to_device", 1000],
        [4, "device_to_device", 3000],
        [8, "device_to_host", 2000],
        [18, "host_to_device", 4000],
    ]
    memsets = numbered(trace, "gpu/memsets")
    assert memsets[["call", "bytes", "value"]].to_numpy().tolist() == [[2, 4096, 7]]


def assert_waits(trace):
    """Each kernel lies between its launch and the call that waited for it."""
    calls, kernels = trace["cuda/calls"], trace["gpu/kernels"]
    bound = trace["ranks"].gpu_clock_error_ns[0]
    waited_by = [6, 8, 11, *[20] * 7]
    assert (kernels.start.to_numpy() >= calls.start[kernels.call].to_numpy() - bound).all()
    assert (kernels.end.to_numpy() <= calls_of(trace).end.iloc[waited_by].to_numpy() + bound).all()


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
