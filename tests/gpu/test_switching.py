"""Windows and detaches on a real GPU (switching.cu). Run with -s to see the figures."""

import re
import statistics
from collections import Counter

import pytest

from traced_jobs import has_gpu, program, traced

pytestmark = pytest.mark.skipif(not has_gpu(), reason="needs a GPU")

WINDOWS, LAUNCHES, GRAPH_LAUNCHES, NODES = 3, 50, 5, 3
CYCLES, THREADS = 20, 2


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


@pytest.fixture(scope="module")
def cycled(tmp_path_factory):
    trace = job(tmp_path_factory.mktemp("cycles"), "cycles", CYCLES)
    print("contexts and streams in turn:", trace.rows("gpu/streams", "context", "id")[:12])
    return trace


def test_each_window_between_detaches_holds_its_launches_and_kernels(cycled):
    expected = dict.fromkeys(range(1, CYCLES + 1), THREADS * LAUNCHES)
    launches = cycled["cuda/launches"]
    assert Counter(launches.grid_x[launches.name.str.startswith("inside")]) == expected
    assert Counter(named(cycled, "inside").grid_x) == expected
    assert not wrong_work(cycled, graphs=False)
    assert (
        cycled["windows"].query("part == 'gpu'").closed_by == "ranktrace_detach"
    ).sum() == CYCLES
    assert cycled["cuda/calls"].finished.all()


def test_graphs_keep_their_kernels_across_detaches(cycled):
    launched = (cycled["cuda/launches"].kind == "graph").sum()
    wrong = wrong_work(cycled, graphs=True)
    print(f"{len(wrong)} of {launched} graph launches are wrong:", list(wrong.items())[:5])
    assert launched >= CYCLES * THREADS * GRAPH_LAUNCHES
    assert not wrong
    assert (cycled["gpu/kernels"].call >= 0).all()
    assert cycled["losses"].empty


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
