"""Windows and detaches on a real GPU (switching.cu). Run with -s to see the figures."""

import re
import statistics
from collections import Counter

import pytest

from traced_jobs import has_gpu, program, traced

pytestmark = pytest.mark.skipif(not has_gpu(), reason="needs a GPU")

WINDOWS, LAUNCHES, NODES, CYCLES = 3, 50, 3, 20


def job(folder, *words, flags=()):
    command = program("tests/gpu/switching_gpu"), *words
    run = traced(folder, 1, *command, flags=("--start=paused", *flags), gpu=True)
    print(f"\n{words} {flags}: exit status {run.result.returncode}\n{run.result.stderr}")
    for what in ("attached", "detached"):
        if times := [int(ms) for ms in re.findall(rf"{what} in (\d+) ms", run.result.stdout)]:
            print(f"{what} {len(times)} times, median {statistics.median(times)} ms: {times}")
    trace = run.trace
    kernels = trace.with_calls("gpu/kernels").fillna({"call_name": "none"})
    print(kernels.groupby(["name", "call_name"]).size(), trace["losses"].to_string(), sep="\n")
    return trace


def named(trace, name):
    kernels = trace["gpu/kernels"]
    return kernels[kernels.name.str.startswith(name)]


def wrong_work(trace, graphs):
    """The launches of graphs, or of kernels, that lack their kernels or have others."""
    launches = trace["cuda/launches"].query("captured == 0")
    launches = launches[(launches.kind == "graph") == graphs]
    work = trace["gpu/kernels"].groupby("call").name.agg(list).to_dict()
    return {
        call: work.get(call)
        for call, name in zip(launches.call, launches.name)
        if work.get(call) != (["node(int*)"] * NODES if graphs else [name])
    }


def test_windows_of_the_profiler_calls_hold_exactly_their_kernels(tmp_path):
    trace = job(tmp_path, "windows")
    inside = named(trace, "inside")
    windows = trace["windows"].query("part == 'gpu' and opened_by == 'cudaProfilerStart'")
    late = [last - end for last, end in zip(inside.groupby("grid_x").end.max(), windows.end)]
    print("ns from each window's end to that of its last kernel:", late)
    assert Counter(inside.grid_x) == dict.fromkeys(range(1, WINDOWS + 1), LAUNCHES)
    assert len(trace["gpu/kernels"]) == WINDOWS * (LAUNCHES + NODES)
    assert list(windows.closed_by) == ["cudaProfilerStop"] * WINDOWS
    assert not wrong_work(trace, graphs=False)
    assert not wrong_work(trace, graphs=True)
    assert trace["gpu/copies"].empty
    assert trace["gpu/memsets"].empty
    assert trace["losses"].empty


def assert_cycles_are_whole(trace, threads):
    expected = dict.fromkeys(range(1, CYCLES + 1), threads * LAUNCHES)
    launches = trace["cuda/launches"]
    assert Counter(launches.grid_x[launches.name.str.startswith("inside")]) == expected
    assert Counter(named(trace, "inside").grid_x) == expected
    assert not wrong_work(trace, graphs=False)
    assert (trace["windows"].query("part == 'gpu'").closed_by == "ranktrace_detach").sum() == CYCLES
    assert trace["cuda/calls"].finished.all()
    assert (trace["gpu/kernels"].call >= 0).all()
    assert trace["losses"].empty


@pytest.mark.parametrize(("scenario", "threads"), [("cycles", 2), ("alone", 1)])
def test_each_window_between_detaches_is_whole(tmp_path, scenario, threads):
    assert_cycles_are_whole(job(tmp_path, scenario, CYCLES), threads)


def test_pc_samples_follow_a_pause_and_a_detach(tmp_path):
    trace = job(tmp_path, "samplers", flags=["--pc-sampling=continuous"])
    samples = trace["gpu/pc_samples"].groupby("function")["count"].sum()
    print(samples, trace["gpu/pc_sampling"].to_string(), sep="\n")
    assert len(named(trace, "inside")) == len(trace["gpu/kernels"]) == WINDOWS
    assert samples[samples.index.str.contains("inside")].sum() > 0
    assert not samples.index.str.contains("outside").any()
    assert not trace["notes"].text.str.contains("PC samples").any()


def test_counters_follow_a_pause_and_a_detach(tmp_path):
    trace = job(tmp_path, "samplers", flags=["--counters=bandwidth", "--counter-interval=1ms"])
    samples, windows = trace["gpu/counter_samples"], trace["windows"].query("part == 'counters'")
    held = [
        ((samples.end >= start) & (samples.start <= end)).sum()
        for start, end in zip(windows.start[1:], windows.end[1:])
    ]
    print("samples in each window:", held, "of", len(samples))
    assert len(held) == WINDOWS
    assert all(held)
    assert sum(held) == len(samples)
    assert len(named(trace, "inside")) == len(trace["gpu/kernels"]) == WINDOWS
