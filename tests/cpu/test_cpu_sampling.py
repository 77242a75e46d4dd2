"""CPU samples find what was planted, and say what they missed."""

import sys
from pathlib import Path

import pytest

from sampled_jobs import METHODS, lost, sampled, samples_of, under
from traced_jobs import RANKTRACE, execute, program, traced

SPLIT = Path(__file__).with_name("split.py")


def work(*words, built="cpu_work"):
    return [program(f"tests/cpu/{built}"), *words]


def taken(rows):
    return rows[rows.state == "sampled"]


def heavy_share(rows):
    heavy, light = (under(rows, name).ms.sum() for name in ("heavy", "light"))
    return heavy / (heavy + light)


def reached(trace, method):
    """The rate over all the threads that this method sampled."""
    rows = trace["cpu/sampling"].query("method == @method")
    return rows.samples.sum() / rows.cpu_ns.sum() * 1e9


@pytest.mark.parametrize("method", METHODS)
def test_a_split_of_three_to_one_is_found_in_every_thread(tmp_path, method):
    trace = sampled(tmp_path, method, *work("split")).trace
    rows = taken(samples_of(trace))
    assert heavy_share(rows) == pytest.approx(0.75, abs=0.03 if method == "perf" else 0.07)
    for name in ("early", "late", "main"):
        own = rows[rows.name == name]
        assert heavy_share(own) == pytest.approx(0.75, abs=0.15)
        assert 200 < under(own, "three_to_one", "heavy", "burn").ms.sum() < 375
    assert set(trace["cpu/sampling"].rate_asked) == {1000}
    assert (850 if method == "perf" else 70) < reached(trace, method) < 1150
    assert trace["notes"].empty


@pytest.mark.parametrize("method", METHODS)
def test_python_lines_are_found_on_the_cpu_and_off_it(tmp_path, method):
    with_mpi = program("tests/programs/libmessages_plugin.so")
    trace = sampled(tmp_path, method, sys.executable, SPLIT, with_mpi).trace
    rows, stacks = samples_of(trace), trace["stacks"]
    assert heavy_share(taken(rows)) == pytest.approx(0.75, abs=0.07)
    assert under(taken(rows), "<module>", "heavy", "burn").ms.sum() > 500
    assert under(rows[rows.state == "blocked"], "nap").ms.sum() > 400

    source = SPLIT.read_text().splitlines()
    python = stacks[stacks.file.str.endswith(SPLIT.name)]
    for function, words in (("heavy", "# three parts"), ("light", "# one part")):
        (line,) = set(stacks.line[python[python.function == function].parent])
        assert source[line - 1].endswith(words)
    assert any("sleeper's" in source[line - 1] for line in python[python.function == "nap"].line)


def test_each_rank_is_sampled_at_the_rate_asked(tmp_path):
    trace = sampled(tmp_path, "perf", *work("brief"), rate="2.5ms", ranks=2).trace
    counts = under(taken(samples_of(trace)), "brief").groupby("rank").size()
    assert list(counts) == pytest.approx([80, 80], rel=0.2)
    assert set(trace["cpu/sampling"].rate_asked) == {400}


def test_nothing_is_sampled_unless_asked_for(tmp_path):
    trace = traced(tmp_path, 1, *work("brief")).trace
    assert (len(trace["cpu/samples"]), len(trace["cpu/sampling"])) == (0, 0)


@pytest.mark.parametrize("rate", ["20kHz", "0.1Hz", "5us", "-3", "fast"])
def test_an_impossible_rate_is_refused(tmp_path, rate):
    result = execute([RANKTRACE, "run", f"--cpu-sampling={rate}", "--", "true"], tmp_path)
    assert (result.returncode, "1Hz to 10kHz" in result.stderr) == (2, True)


def test_a_timer_steps_in_where_perf_is_refused(tmp_path):
    run = sampled(tmp_path, "any", *work("brief"), rate="5kHz", REFUSE_PERF=1)
    assert 70 < reached(run.trace, "timer") < 1150
    assert under(taken(samples_of(run.trace)), "brief").ms.sum() > 120
    assert sum("by a timer: perf_event_open failed" in line for line in run.said) == 1


@pytest.mark.parametrize("built", ["cpu_work", "cpu_work_with_frame_pointers"])
def test_blocked_time_is_off_the_cpu_with_its_stack(tmp_path, built):
    trace = sampled(tmp_path, "any", *work("waits", built=built)).trace
    rows = samples_of(trace).query("thread == 0")
    blocked = rows[rows.state == "blocked"]
    barriers = trace["mpi/calls"].query("name == 'MPI_Barrier'")
    phases = list(zip(barriers.end, barriers.start[1:]))
    for function, planted_ms, (start, end) in zip(("nap", "await_byte"), (600, 400), phases):
        found = under(under(blocked, "waits", function), "main")
        assert 0.8 * planted_ms < found.ms.sum() < (end - start) / 1e6 + 100
        assert found.start.min() < (start + end) / 2 < found.end.max()
    start, end = phases[2]
    busy = rows[(rows.end > start) & (rows.start < end) & (rows.on_cpu == 1)]
    assert busy.ms.sum() == pytest.approx(200, abs=25)
    assert list(rows.start[1:]) == list(rows.end[:-1])


def test_samples_that_short_lived_threads_owe_are_counted(tmp_path):
    trace = sampled(tmp_path, "perf", *work("short_lives")).trace
    found = len(taken(samples_of(trace)))
    assert lost(trace, "new threads") > 20
    assert 0.6 * 450 < found + lost(trace) < 1.5 * 450


def test_samples_that_find_no_room_are_counted(tmp_path):
    trace = sampled(tmp_path, "perf", *work("hold_up_collector")).trace
    found = len(under(taken(samples_of(trace)), "descend"))
    assert lost(trace, "faster than") > 100
    assert found + lost(trace, "faster than") == pytest.approx(600, rel=0.15)


def test_a_stack_that_is_too_deep_keeps_its_inner_frames(tmp_path):
    trace = sampled(tmp_path, "any", *work("deep"), rate="10kHz").trace
    rows, stacks = taken(samples_of(trace)), trace["stacks"]
    (cut,) = set(stacks[stacks.kind == "cut"].function)
    deep = under(rows, "descend", "burn")
    assert len(deep) > 40
    assert all(deep.path.str.startswith(f";{cut};descend;descend;"))


def test_samples_take_no_room_on_a_coroutines_stack(tmp_path):
    trace = sampled(tmp_path, "any", *work("coroutine")).trace
    assert under(taken(samples_of(trace)), "brief", "burn").ms.sum() > 120


def test_a_sample_in_the_taking_of_a_stack_shows_no_frame_of_ours(tmp_path):
    trace = sampled(tmp_path, "any", *work("calls"), flags=["--stacks"]).trace
    assert len(under(taken(samples_of(trace)), "calls")) > 0
    assert not trace["stacks"].module.str.contains("libunwind|libranktrace").any()


def test_a_killed_job_keeps_its_samples_and_its_wait(tmp_path):
    rows = samples_of(sampled(tmp_path, "any", *work("killed")).recover())
    assert under(taken(rows), "killed", "brief").ms.sum() > 120
    assert under(rows[rows.state == "blocked"], "killed", "nap").ms.sum() > 700
