"""The Chrome export, read as strict JSON and analysed by Holistic Trace Analysis."""

import itertools
import json
from collections import Counter, defaultdict
from decimal import Decimal

import pytest

import ranktrace
from exported import Case, Event
from generated_trace import GeneratedTrace

NAMES = {
    "Memcpy HtoD": "copy host_to_device",
    "Memcpy DtoH": "copy device_to_host",
    "Memcpy DtoD": "copy device_to_device",
    "Memset (Dev": "memset",
}


def records_of(path, shift):
    whole = json.loads(path.read_text(), parse_float=Decimal, parse_constant=pytest.fail)
    for record in whole["traceEvents"]:
        assert record["ts"] >= 0
        start = int(record["ts"] * 1000) - shift
        yield {**record, "start": start, "end": start + int(record.get("dur", 0) * 1000)}


def test_events_and_flows_are_those_of_the_trace(case):
    done = case.export("chrome", "t.json")
    records = list(records_of(done.path, case.shift))
    events = [record for record in records if record["ph"] in "Xi"]
    assert done.events == len(events)
    assert case.events() == Counter(
        Event(
            e["pid"] - 1,
            e["args"]["event"],
            NAMES.get(e["name"][:11], e["name"]),
            e["start"],
            e["end"],
        )
        for e in events
    )
    named = {(r["pid"], r["tid"]) for r in records if r["name"] == "thread_name"}
    stacks = defaultdict(list)
    for event in sorted(events, key=lambda event: (event["start"], -event["end"])):
        stack = stacks[event["pid"], event["tid"]]
        stack[:] = [end for end in stack if end > event["start"]]
        assert all(event["end"] <= end for end in stack)
        stack.append(event["end"])
    assert stacks.keys() <= named

    left = {record["id"]: record for record in records if record["ph"] == "s"}
    arrows = [(left[r["id"]], r) for r in records if r["ph"] == "f" and r["id"] in left]
    launches = [(b["pid"] - 1, a["start"], b["start"]) for a, b in arrows if a["cat"] == "ac2g"]
    assert Counter(launches) == case.launches()
    if case.job:
        ends = [
            (a["pid"] - 1, a["start"], b["pid"] - 1, b["start"] + 1)
            for a, b in arrows
            if a["cat"] == "message"
        ]
        assert sorted(ends) == sorted(message[:4] for message in case.messages())


@pytest.fixture
def hta(monkeypatch):
    monkeypatch.setenv("HTA_DISABLE_NS_ROUNDING", "1")
    return pytest.importorskip("hta.trace_analysis").TraceAnalysis


def test_hta_loads_every_event_with_its_times(case, hta):
    analysis = hta(trace_dir=str(case.export("chrome", "for-hta").path))
    loaded = Counter(
        (rank, round((ts + analysis.t.min_ts) * 1000) - case.shift, round(dur * 1000))
        for rank, frame in analysis.t.traces.items()
        for ts, dur in zip(frame["ts"], frame["dur"])
    )
    lasting = (event for event in case.events().elements() if event.kind != "mark")
    assert loaded == Counter(
        (event.rank, event.start, event.end - event.start) for event in lasting
    )


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_htas_analyses_agree_with_ours(tmp_path, hta):
    case = Case("NCCL and IPC", tmp_path)
    analysis = hta(trace_dir=str(case.export("chrome", "ranks").path))
    with ranktrace.open(case.path) as trace:
        ours, kernels = ranktrace.overlap(trace), ranktrace.kernel_time(trace, ranks=[0])
        ranges, streams = trace.table("ranges", ranks=[0]), trace["gpu/streams"]
        launches = trace["cuda/calls"].query("rank == 0 and name == 'cudaLaunchKernel'")
    shares = analysis.get_temporal_breakdown(visualize=False)
    for name in ("idle", "compute"):
        assert list(shares[f"{name}_time_pctg"]) == pytest.approx(
            list(100 * ours[f"{name}_share"]), abs=0.01
        )
    hidden = analysis.get_comm_comp_overlap(visualize=False)["comp_comm_overlap_pctg"]
    assert list(hidden) == pytest.approx(list(100 * ours["nccl_overlap"]), abs=0.01)
    by_name = (
        analysis.get_gpu_kernel_breakdown(visualize=False)[1].query("rank == 0").set_index("name")
    )
    assert by_name["sum (us)"][kernels["name"][0]] == pytest.approx(kernels["seconds"][0] * 1e6)
    timed = analysis.get_cuda_kernel_launch_stats(include_memory_events=False, visualize=False)[0]
    assert set(launches.index + 1) <= set(timed["correlation"])
    idle = analysis.get_idle_time_breakdown(visualize=False)[0]
    assert set(idle["stream"]) <= set(streams["id"])
    assert analysis.get_queue_length_summary()["queue_length"]["max"].max() >= 1
    assert "Memcpy HtoD" in analysis.get_memory_bw_summary().index.get_level_values("name")
    busy = ranges.sort_values("gpu_count")["name"].iloc[-1]
    assert len(analysis.get_frequent_cuda_kernel_sequences(busy, str(tmp_path), min_pattern_len=1))
    assert analysis.critical_path_analysis(rank=0, annotation=busy, instance_id=0)[1]


def test_hta_takes_the_named_ranges_for_its_steps(run, hta):
    job = GeneratedTrace(2)
    for rank, start in itertools.product(range(2), range(0, 30_000, 10_000)):
        job.add("ranges", rank=rank, name="step", start=start, end=start + 9000)
        call = job.cuda(rank, "cudaLaunchKernel", start + 1000, start + 3000)
        job.work("gpu/kernels", rank, start + 4000, start + 8000, call=call, name="k")
    assert run("export", job, "--to=chrome", "--iteration=step", "-o", "ranks")[0] == 0
    analysis = hta(trace_dir="ranks", include_last_profiler_step=True)
    assert list(analysis.t.get_trace(1).query("stream > 0")["iteration"]) == [0, 1, 2]
