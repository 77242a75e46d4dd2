"""Windows, by options or by the program, hold exactly their own calls, ranges and samples."""

import pytest

import ranktrace
from cpu.sampled_jobs import UNBOUND
from ranktrace.analysis import gaps
from traced_jobs import LIBRARY, RANKTRACE, Trace, execute, mpirun, program, said, traced


def stepping(folder, flags, *words, ranks=2, **env):
    return traced(
        folder, ranks, program("tests/windows/stepping"), *words, flags=flags.split(), **env
    )


def tags(trace):
    """Those of the messages that rank 0 sent; all ranks' are matched."""
    assert len(trace.messages) == len(trace["mpi/sends"]) == len(trace["mpi/receives"])
    assert trace["losses"].empty
    return list(trace["mpi/sends"].query("rank == 0").tag)


def names(trace, table):
    return list(trace[table].query("rank == 0").name)


def windows(trace, part):
    return trace["windows"].query("part == @part and closed_by != 'paused'")


@pytest.mark.parametrize(
    ("flags", "sent", "barriers"),
    [
        ("--iterations 3-4", [3, 103, 4, 104], 2),
        ("--iterations 1 --warmup 2 --every 7", [2, 102, 9, 109, 16, 116], 3),
        ("--iterations 3-4 --iteration-marker tick", [3, 103, 4, 104], 2),
        ("--iterations 3-4 --iteration-marker step*", [3, 103, 4], 1),
        ("--iterations 3-3 --repeat 2 --iteration-marker started", [3, 7], 0),
        ("--iterations 18- --iteration-marker mpi_barrier --nvtx off", [18, 118, 19, 119], 2),
    ],
)
def test_exactly_the_chosen_iterations_are_recorded(tmp_path, flags, sent, barriers):
    trace = stepping(tmp_path, flags, "steps").trace
    assert tags(trace) == sent
    assert names(trace, "mpi/calls").count("MPI_Barrier") == barriers
    steps = [tag for tag in sent if tag < 100]
    ranges = ["loop", *(n for i in steps for n in ("started", f"step {i}", "step within"))]
    assert names(trace, "ranges") == ([] if "--nvtx" in flags else ranges)
    assert trace["ranges"].finished.all()
    assert set(windows(trace, "mpi").opened_by) == {"iterations"}
    assert trace["notes"].empty


@pytest.mark.parametrize(
    ("flags", "note"),
    [
        ("--iterations 20-29", "the window never opened: the program made too few iterations"),
        ("--iterations 2 --iteration-marker stpe", 'no NVTX range or mark named "stpe" was seen'),
        ("--delay 1h", "the window never opened: the job ended too soon"),
        ("--start paused", "began paused, and was never started"),
    ],
)
def test_a_window_that_never_opened_is_said_once(tmp_path, flags, note):
    run = stepping(tmp_path, flags, "steps")
    assert [note in text for text in run.trace["notes"].text] == [True, True]
    assert sum(note in line for line in run.said) == 1
    assert tags(run.trace) == names(run.trace, "ranges") == names(run.trace, "marks") == []


def test_contradictory_flags_stop_the_launch_and_variables_are_ignored(tmp_path):
    result = execute([RANKTRACE, "run", "--delay=1s", "--iterations=3", "--", "true"], tmp_path)
    (line,) = said(result)
    assert result.returncode == 2
    assert "--delay and --iterations exclude each other" in line
    command = ["RANKTRACE_DELAY=1s", "RANKTRACE_ITERATIONS=3", program("tests/windows/stepping")]
    trace = traced(tmp_path, 1, "env", *command, "steps").trace
    assert len(tags(trace)) == 40
    assert trace["notes"].text.str.contains("exclude each other").tolist() == [True]


def test_timed_windows_open_no_sooner_than_due_by_the_last_ranks_start(tmp_path):
    flags = "--delay 200ms --duration 100ms --every 200ms"
    trace = stepping(tmp_path, flags, "timed", 900).trace
    # No rank gets its origin before every rank's clock has been measured.
    origin = (
        trace["clock"].query("phase == 'init'").time.max() - trace["ranks"].clock_error_ns.sum()
    )
    found = windows(trace, "mpi")
    number = found.groupby("rank").cumcount()
    assert set(found["rank"]) == {0, 1}
    assert set(found.opened_by) == {"time"}
    assert (found.start >= origin + (number + 1) * 200e6).all()
    assert ((found.end >= origin + (number + 1.5) * 200e6) | (found.closed_by == "end")).all()


def test_ranks_with_different_windows_finish(tmp_path):
    run = [RANKTRACE, "run", "-o", "trace.h5", "--gpu=off"]
    app = ["--", program("tests/windows/stepping"), "steps"]
    command = mpirun(1, *run, "--duration=1h", *app, ":", "-np", 1, *run, "--iterations=5-5", *app)
    assert execute(command, tmp_path).returncode == 0
    messages = Trace(tmp_path / "trace.h5").check().messages
    assert sorted(messages.tag) == [5, 5, 105, 105]


def test_pcontrol_pauses_at_0_resumes_at_1_and_ignores_the_rest(tmp_path):
    trace = stepping(tmp_path, "", "pcontrol").trace
    assert tags(trace) == [3, 4, 5, 7]
    edges = windows(trace, "mpi").query("rank == 1")
    assert list(edges.opened_by) == ["start", "MPI_Pcontrol", "MPI_Pcontrol"]
    assert list(edges.closed_by) == ["MPI_Pcontrol", "MPI_Pcontrol", "end"]
    with ranktrace.open(trace.path) as opened:
        paused = gaps.pauses(opened).query("rank == 1")
    assert list(paused.start) == list(edges.end[:2])
    assert list(paused.end) == list(edges.start[1:])
    assert list(paused.parts) == 2 * [("mpi", "ranges")]


def test_the_header_switches_parts_also_before_mpi_init(tmp_path):
    trace = stepping(tmp_path, "", "parts").trace
    assert tags(trace) == [1, 2]
    assert names(trace, "marks") == ["phase 2", "phase 3", "phase 4"]
    (note,) = set(trace["notes"].text)
    assert 'ranktrace_stop_parts is ignored: "rangse" is not all|mpi|' in note
    untraced = execute(mpirun(1, program("tests/windows/stepping"), "parts"), tmp_path)
    assert untraced.returncode == 0


def test_parts_that_were_not_chosen_stay_off(tmp_path):
    trace = stepping(tmp_path, "--parts ranges", "parts", ranks=1).trace
    assert tags(trace) == []
    assert names(trace, "marks") == ["phase 2", "phase 3", "phase 4"]
    assert set(trace["windows"].part) == {"ranges"}


def test_ranges_that_cross_an_edge_are_whole_and_a_pause_takes_no_room(tmp_path):
    trace = stepping(tmp_path, "--start paused --max-spool 1MiB", "edges", 200000, ranks=1).trace
    assert tags(trace) == [0, 1]
    assert trace["notes"].empty
    assert trace.rows("ranges", "name", "depth", "parent", "finished", "payload") == [
        ("program", 0, -1, 1, 0),
        ("silent thread", 0, -1, 1, 0),
        ("started", -1, 0, 1, 0),
        ("into the window", 0, 0, 1, 42),
        ("out of the window", 1, 0, 1, 0),
        ("second window", 1, 0, 1, 0),
    ]
    assert trace.rows("marks", "name", "parent") == [("inside", 5)]
    ranges = trace["ranges"].set_index("name")
    first, second = windows(trace, "ranges").itertuples()
    assert list(ranges.start < first.start) == [True] * 4 + [False] * 2
    assert list(ranges.end > first.end) == [True] * 3 + [False] + [True] * 2
    assert list(ranges.end > second.end) == [True] + [False] * 4 + [True]
    assert first.end < ranges.start["second window"] < second.start
    assert list(ranges.thread == ranges.thread["program"]) == [True, False] + [True] * 4


@pytest.mark.parametrize("method", ["auto", "timer"])
def test_cpu_samples_come_from_the_windows_alone(tmp_path, method):
    flags = f"--start paused --cpu-sampling on --cpu-method {method}"
    trace = stepping(tmp_path, flags, "sampled", ranks=1, **UNBOUND).trace
    samples = trace["cpu/samples"].query("state == 'sampled' and stack >= 0")
    stacks, seen = trace["stacks"], set()
    for row in set(samples["stack"]):
        while row >= 0:
            seen.add(stacks.function[row])
            row = stacks.parent[row]  # noqa: PLW2901
    assert "in_window" in seen
    assert "in_pause" not in seen
    assert len(windows(trace, "cpu")) == 3
    assert trace["cpu/sampling"].cpu_ns.sum() < 3 * (40e6 + 30e6)
    assert trace["losses"]["count"].sum() < 30


def test_no_cpu_row_outlasts_a_window_however_short(tmp_path):
    trace = stepping(tmp_path, "--cpu-sampling 5kHz", "flickering", ranks=1, **UNBOUND).trace
    spans = windows(trace, "cpu")
    samples = trace["cpu/samples"]
    assert len(spans) == 300
    assert len(samples) > 0
    latest = spans.start.searchsorted(samples.start, side="right") - 1
    assert (samples.end.to_numpy() <= spans.end.to_numpy()[latest]).all()


def on_mock(folder, flags, *words):
    command = program("tests/windows/stepping_mock")
    env = {"NVTX_INJECTION64_PATH": LIBRARY}
    return traced(folder, 3, command, *words, flags=flags.split(), gpu=True, **env).trace


@pytest.mark.parametrize("words", [(), ("cuda_first",)])
def test_only_the_chosen_ranks_start_cupti(tmp_path, words):
    trace = on_mock(tmp_path, "--gpu-ranks 1", *words)
    assert list(trace["gpu/kernels"]["rank"]) == [1] * 6
    assert list(trace["ranks"].cupti_version > 0) == [False, True, False]
    assert list(trace["windows"].query("part == 'gpu'")["rank"]) == [1]
    assert list(trace["notes"]["rank"]) == [0, 2]
    assert trace["notes"].text.str.contains("RANKTRACE_GPU_RANKS leaves the rank out").all()
    assert len(trace["mpi/collectives"]) == 18


def test_without_mpi_time_counts_from_the_start_of_cuda(tmp_path):
    flags = ["-o", "trace.h5", "--delay=100ms", "--duration=1h"]
    mock = program("tests/windows/stepping_mock")
    command = [RANKTRACE, "run", *flags, "--", mock, "cuda", "only"]
    assert execute(command, tmp_path).returncode == 0
    trace = Trace(tmp_path / "trace.h5").check()
    (window,) = windows(trace, "ranges").itertuples()
    assert (window.opened_by, window.closed_by) == ("time", "end")
    assert window.start >= trace["ranks"].recorded_from[0] + 100e6
    assert trace.rows("ranges", "name", "finished") == [("loop", 1)]


def test_calls_in_a_window_know_the_range_and_the_id_from_before_it(tmp_path):
    trace = on_mock(tmp_path, "--iterations 2-3")
    calls = trace["cuda/calls"]
    assert list(trace["ranges"].name) == ["loop"] * 3
    assert set(calls["rank"]) == {0, 1, 2}
    assert list(calls["range"]) == list(calls["rank"])
    assert set(calls.external_id) == {7}
