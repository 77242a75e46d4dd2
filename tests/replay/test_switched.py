"""Generated calls and GPU work across the edges of windows (switching.c)."""

from collections import Counter

import pytest

from traced_jobs import RANKTRACE, program, traced

PAUSED = "--start=paused"


def job(folder, *words, flags=(), ranks=1, **env):
    command = program("tests/replay/switching"), *words
    return traced(folder, ranks, *command, flags=flags, gpu=True, COMMAND=RANKTRACE, **env)


def whole(run):
    assert run.trace["losses"].empty, run.trace["losses"].to_string()
    return run.trace


def test_a_window_holds_the_work_that_was_launched_in_it(tmp_path):
    trace = whole(job(tmp_path, "windows", flags=[PAUSED]))
    kernels, launches = trace["gpu/kernels"], trace["cuda/launches"]
    assert list(kernels.name) == ["first"] * 3 + ["second"] * 5 + ["third"] * 2
    assert list(kernels.call) == list(launches.call)
    assert trace["gpu/copies"].empty
    calls = Counter(trace["cuda/calls"].name)
    assert calls == {"cudaLaunchKernel": 10, "cudaProfilerStart": 3, "cuProfilerStop": 2}
    assert trace["cuda/calls"].finished.all()
    for part in ("mpi", "cuda", "gpu"):
        windows = trace["windows"][trace["windows"].part == part]
        assert list(windows.opened_by[1:]) == ["cudaProfilerStart"] * 3
        assert list(windows.closed_by) == ["paused", "cuProfilerStop", "cuProfilerStop", "end"]


def test_the_spool_does_not_grow_during_a_pause(tmp_path):
    trace = whole(job(tmp_path, "long_pause", 200_000, flags=["--max-spool=1M"]))
    assert list(trace["cuda/calls"].name) == ["cudaMalloc", "cuProfilerStop"]
    assert trace["gpu/kernels"].empty


def test_what_a_pause_may_have_changed_is_unknown_and_the_rest_is_kept(tmp_path):
    trace = whole(job(tmp_path, "objects"))
    assert list(trace["cuda/allocations"].state) == ["freed", "unknown"]
    assert trace.rows("cuda/frees", "allocation", "bytes") == [(0, 4 << 20), (-1, -1)]
    assert trace.rows("cuda/waits", "event", "record") == [(0, 0), (0, -1), (1, -1)]
    captured, graph = trace["cuda/launches"].call
    assert trace.rows("gpu/kernels", "call", "origin") == [(graph, -1), (graph, captured)]


def test_what_another_rank_did_in_its_pause_is_unknown(tmp_path):
    trace = whole(job(tmp_path, "sharing", ranks=2))
    assert trace.rows("cuda/ipc_links", "exporter", "state") == [(0, "unknown")] * 2
    assert trace.rows("cuda/waits", "record", "recorded_by") == [(0, 1), (-1, -1)]


def test_commands_switch_calls_and_work_apart_and_detach(tmp_path):
    run = job(tmp_path, "parts")
    trace = whole(run)
    assert trace.rows("gpu/kernels", "name", "call") == [("work_only", -1)] * 2
    assert [name for name in trace["cuda/launches"].name if name != "any"] == ["call_only"] * 3
    assert (len(trace["cuda/copies"]), len(trace["gpu/copies"])) == (1, 0)
    assert "without CUPTI" in run.result.stdout


def test_every_window_between_detaches_is_whole(tmp_path):
    cycles = 5
    trace = whole(job(tmp_path, "cycles", cycles))
    kernels = trace["gpu/kernels"]
    counts = Counter(kernels.name)
    assert (counts["inside"], counts["outside"]) == (6 * cycles, 0)
    launches = trace["cuda/launches"].query("captured == 0")
    work = kernels.groupby("call").name.agg(list).to_dict()
    assert work == {call: [name] for call, name in zip(launches.call, launches.name)}
    # The mock gives its ids again after each detach, so they tie nothing across one.
    assert kernels.stream.nunique() == cycles
    assert trace["cuda/calls"].finished.all()


def test_a_detach_waits_for_a_launch_that_is_under_way(tmp_path):
    assert list(whole(job(tmp_path, "detach_in_launch"))["gpu/kernels"].name) == ["inside"]


def test_cupti_stays_attached_to_a_program_with_graphs(tmp_path):
    trace = whole(job(tmp_path, "detach_with_graphs"))
    assert list(trace["gpu/kernels"].name) == ["inside"]
    assert trace["notes"].text.str.startswith("CUPTI stays attached: the program uses CUDA").any()


@pytest.mark.parametrize("mode", ["continuous", "serialized"])
def test_pc_samples_are_those_of_the_windows(tmp_path, mode):
    trace = whole(job(tmp_path, "samplers", flags=[PAUSED, f"--pc-sampling={mode}"]))
    names = ["first", "second", "third"]
    assert sorted(trace.rows("gpu/pc_samples", "function", "count")) == [(n, 10) for n in names]
    assert list(trace["gpu/kernels"].name) == names
