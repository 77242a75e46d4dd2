"""Generated calls and GPU work (stories.c): what refers to what."""

import pytest

import ranktrace
from traced_jobs import RANKTRACE, Trace, execute, mpirun, program, traced


def story(folder, name, *flags, **env):
    run = traced(folder, 1, program("tests/replay/stories"), name, flags=flags, gpu=True, **env)
    assert run.trace["losses"].empty
    return run.trace


def test_memory_is_followed_through_reuse_errors_and_a_reset(tmp_path):
    trace = story(tmp_path, "memory")
    assert trace.rows("cuda/allocations", "call", "address", "bytes", "freed", "state") == [
        (0, 0x1000, 100, 3, "freed"),
        (1, 0x2000, 50, 12, "freed"),
        (4, 0x1000, 200, 12, "freed"),
        (9, 0, 1 << 60, -1, "failed"),
        (10, 0, 0, -1, "empty"),
        (11, 0x3000, 30, -1, "still held"),
        (13, 0x1000, 300, -1, "still held"),
    ]
    assert trace.rows("cuda/frees", "call", "address", "bytes", "allocation") == [
        (3, 0x1000, 100, 0),
        (6, 0, 0, -1),
        (7, 0x9000, -1, -1),
        (8, 0x2000, 0, -1),
    ]
    assert trace.rows("cuda/copies", "destination_allocation", "source_allocation") == [
        (0, -1),
        (2, 1),
    ]
    with ranktrace.open(trace.path) as opened:
        totals = ranktrace.memory(opened).to_numpy().tolist()
    assert totals == [["device", 4, 650, 300, 0, 300], ["pool", 1, 30, 30, 0, 30]]


def test_a_slow_free_keeps_its_allocation_while_another_thread_reuses_the_address(tmp_path):
    trace = story(tmp_path, "overtaken_free")
    assert trace.rows("cuda/frees", "call", "allocation", "bytes") == [(1, 0, 0x100), (3, 1, 0x200)]
    assert list(trace["cuda/allocations"].freed) == [1, 3, -1]


def test_virtual_memory_counts_references_and_unmaps_several_ranges(tmp_path):
    trace = story(tmp_path, "virtual_memory")
    assert trace.rows("cuda/allocations", "kind", "freed") == [
        ("physical", 8),
        *[("mapped", 7)] * 3,
        ("mapped", -1),
    ]
    assert trace.rows("cuda/frees", "call", "bytes", "allocation") == [
        (6, 0, -1),
        *[(7, 64, row) for row in (1, 2, 3)],
        (8, 64, 0),
    ]


def test_a_wait_names_the_last_record_before_it_began(tmp_path):
    trace = story(tmp_path, "events")
    assert trace.rows("cuda/event_records", "call", "event") == [(2, 0), (3, 1), (6, 0)]
    waits = trace["cuda/waits"]
    assert trace.rows("cuda/waits", "kind", "event", "record", "recorded_by", "context") == [
        ("stream_for_event", 0, -1, -1, -1),
        ("stream_for_event", 0, 0, 0, -1),
        ("event", 0, 0, 0, -1),
        ("event", 0, 2, 0, -1),
        ("event", 2, -1, -1, -1),
        ("stream", -1, -1, -1, -1),
        ("stream_for_value", -1, -1, -1, -1),
        ("context", -1, -1, -1, 0),
        ("stream", -1, -1, -1, -1),
    ]
    ids = trace["gpu/streams"].id.reindex(waits.stream, fill_value=-1)
    assert list(ids) == [21, 21, -1, -1, -1, 9, 20, -1, -1]
    assert trace["cuda/calls"].result.iloc[-1] == "cudaErrorIllegalAddress"


def test_streams_and_contexts_have_their_makers_and_ends(tmp_path):
    trace = story(tmp_path, "streams")
    assert trace.rows("gpu/contexts", "id", "created", "destroyed") == [
        (2, 0, -1),
        (1, -1, 7),
        (3, -1, -1),
    ]
    columns = ("context", "id", "created", "destroyed", "flags", "priority", "role")
    assert trace.rows("gpu/streams", *columns) == [
        (1, 20, 1, 6, 1, -2, ""),
        (1, 21, 2, 7, 0, 0, ""),
        (1, 7, -1, 7, 0, 0, "legacy"),
        (1, 9, -1, 7, 0, 0, "per_thread"),
        (2, 30, -1, -1, 0, 0, ""),
        (3, 7, -1, -1, 0, 0, "legacy"),
    ]
    assert list(trace["cuda/launches"].stream) == list(trace["gpu/kernels"].stream) == [2, 3, 5]
    assert list(trace["cuda/copies"].stream) == list(trace["gpu/copies"].stream) == [4]


def test_graph_nodes_know_their_launch_and_what_was_captured(tmp_path):
    trace = story(tmp_path, "graphs")
    assert trace.rows("cuda/launches", "call", "kind", "name", "captured") == [
        (1, "kernel", "first()", 1),
        (2, "kernel", "beside()", 0),
        (5, "kernel", "last()", 1),
        (8, "graph", "", 0),
        (9, "graph", "", 0),
    ]
    assert trace.rows("gpu/kernels", "name", "call", "graph", "node", "origin") == [
        ("beside()", 2, 0, 0, -1),
        ("first()", 8, 2, 2 << 32, 1),
        ("last()", 8, 2, 2 << 32 | 2, 5),
        ("first()", 9, 2, 2 << 32, 1),
        ("last()", 9, 2, 2 << 32 | 2, 5),
    ]
    assert trace.rows("gpu/copies", "call", "origin") == [(8, 3), (9, 3)]
    assert list(trace["cuda/copies"].captured) == list(trace["cuda/event_records"].captured) == [1]


def test_kernels_have_their_occupancy_and_peer_copies_their_ends(tmp_path):
    trace = story(tmp_path, "activities")
    # 256 threads of 64 registers take a quarter of the 65,536, and an eighth of the 2,048 threads.
    columns = ("blocks_per_sm", "occupancy", "queued", "submitted")
    assert trace.rows("gpu/kernels", *columns) == [(4, 0.5, -1, -1)]
    (copy,) = trace["gpu/copies"].itertuples()
    assert (copy.source_memory, copy.destination_memory) == ("managed", "array")
    gpus = trace["gpu/devices"].name
    assert (gpus[copy.source_device][-1], gpus[copy.destination_device][-1]) == ("0", "1")
    assert list(trace["gpu/overhead"].kind) == ["instrumentation"]
    assert trace["gpu/unified_memory"].empty


def test_managed_memory_is_followed_on_request(tmp_path):
    trace = story(tmp_path, "activities", "--unified-memory=on")
    assert trace.rows("gpu/unified_memory", "kind", "cause", "address", "bytes", "count") == [
        ("host_to_device", "coherence", 0x8000, 4096, 0),
        ("device_to_host", "coherence", 0x8000, 4096, 0),
        ("cpu_fault", "", 0x8000, 0, 1),
        ("gpu_fault", "write", 0x8000, 0, 4096),
    ]
    gpus = trace["gpu/devices"].name.str[-1].reindex(trace["gpu/unified_memory"].device)
    assert list(gpus.fillna("none")) == ["1", "0", "none", "0"]
    assert trace["notes"].empty


def test_what_is_asked_for_and_cannot_be_had_is_noted(tmp_path):
    flags = ["--unified-memory=on", "--launch-times=on", "--cuda-exclude=cudaMaloc"]
    notes = story(tmp_path, "activities", *flags, FAULT="no_unified_memory")["notes"].text
    assert len(notes) == 3
    for words in ("managed memory", "queued and submitted", '"cudaMaloc"'):
        assert notes.str.contains(words).sum() == 1


DEFAULT = [
    *("cudaMalloc", "cudaEventRecord", "cuEventRecord"),
    *("cudaLaunchKernel", "cudaEventSynchronize", "cudaFree"),
]


@pytest.mark.parametrize(
    ("which", "queries"), [("default", []), ("all", ["cudaGetDevice", "cudaGetErrorString"])]
)
def test_queries_are_recorded_on_request_but_never_our_own(tmp_path, which, queries):
    calls = story(tmp_path, "choices", "--cuda-calls", which)["cuda/calls"]
    assert list(calls.name) == [DEFAULT[0], *queries, *DEFAULT[1:]]
    assert set(calls.result) == {"cudaSuccess", "CUDA_SUCCESS"}


def test_calls_that_are_left_out_still_have_their_effects(tmp_path):
    trace = story(tmp_path, "choices", "--cuda-exclude", "cudafree, cudaLaunch*,cuEvent*")
    assert list(trace["cuda/calls"].name) == [DEFAULT[0], DEFAULT[1], DEFAULT[4]]
    assert trace.rows("cuda/allocations", "freed", "state") == [(-1, "freed")]
    assert trace.rows("cuda/waits", "event", "record") == [(0, -1)]
    assert trace.rows("gpu/kernels", "name", "call") == [("kernel", -1)]
    assert trace["cuda/launches"].empty
    assert trace["cuda/frees"].empty
    assert trace["notes"].empty


def test_what_does_not_fit_under_the_buffer_cap_is_counted(tmp_path):
    command = [program("tests/replay/stories"), "flood"]
    flags = ["--gpu-buffer", "64KiB", "--gpu-wait", "1ms"]
    trace = traced(tmp_path, 1, *command, flags=flags, gpu=True, FAULT="in_flight").trace
    (loss,) = trace["losses"].itertuples()
    assert "RANKTRACE_GPU_BUFFER" in loss.cause
    assert 250 < len(trace["gpu/kernels"]) < (68 << 10) / 200
    assert len(trace["gpu/kernels"]) + loss.count == 1000
    assert "overhead" in trace["notes"].text[0]


def test_copies_and_fills_that_cupti_never_reports_are_counted(tmp_path):
    trace = traced(tmp_path, 1, program("tests/replay/stories"), "unreported", gpu=True).trace
    starts = trace["cuda/calls"].start
    assert trace.rows("losses", "what", "count", "start") == [
        ("gpu/copies", 1, starts[2]),
        ("gpu/memsets", 1, starts[3]),
    ]


def test_a_function_of_a_later_cuda_is_recorded_without_its_arguments(tmp_path):
    trace = story(tmp_path, "future")
    assert list(trace["cuda/calls"].name) == ["cudaMemcpy"]
    assert trace["cuda/copies"].empty
    assert "the arguments of cudaMemcpy" in trace["notes"].text[0]


def test_a_gpu_has_one_row_whatever_each_rank_calls_it(tmp_path):
    command = [RANKTRACE, "run", "-o", "t.h5", program("tests/replay/stories"), "both_gpus"]
    job = mpirun(1, *command, ":", "-np", 1, "env", "CUDA_VISIBLE_DEVICES=1,0", *command)
    assert execute(job, tmp_path).returncode == 0
    trace = Trace(tmp_path / "t.h5").check()
    gpus = trace["gpu/devices"].name
    assert len(gpus) == 2
    assert list(gpus[trace["gpu/kernels"].device].str[-1]) == ["0", "1", "1", "0"]


def test_ipc_calls_know_their_memory_and_event(tmp_path):
    trace = story(tmp_path, "sharing")
    memory, event = trace["cuda/ipc"].handle[:2]
    assert trace.rows("cuda/ipc", "handle", "bytes", "action", "allocation", "event") == [
        (memory, 4 << 20, "get", 0, -1),
        (event, 0, "get", -1, 0),
        (event, 0, "open", -1, 1),
        *[(memory, 4 << 20, "open", 1, -1)] * 2,
        *[(memory, 4 << 20, "close", 1, -1)] * 2,
        (event, 0, "close", -1, 1),
        (-1, -1, "close", -1, -1),
    ]
    assert trace.rows("cuda/allocations", "kind", "freed") == [("device", -1), ("imported", 7)]


def test_a_launch_that_resembles_an_earlier_one_has_its_own_arguments(tmp_path):
    run = traced(tmp_path, 1, program("tests/replay/stories"), "repeats", gpu=True)
    launches = run.trace["cuda/launches"]
    launches["id"] = run.trace["gpu/streams"].id.reindex(launches.stream, fill_value=-1).array
    shape = [f"{part}_{axis}" for part in ("grid", "block") for axis in "xyz"]
    rows = launches[["name", *shape, "dynamic_shared_bytes", "id", "captured"]].astype(str)
    assert [" ".join(row) for row in rows.to_numpy()] == run.result.stdout.splitlines()
    assert run.trace["losses"].empty
