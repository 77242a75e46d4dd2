"""A sampled program behaves as it would otherwise. The programs themselves fail if it does not."""

import os

import pytest

from sampled_jobs import METHODS, has_perf, lost, sampled, samples_of, under
from traced_jobs import program


def signals(*words):
    return [program("tests/cpu/cpu_signals"), *words]


def taken_under(trace, *functions):
    return under(samples_of(trace).query("state == 'sampled'"), *functions)


def methods_of(trace, name="cpu_signals"):
    rows = trace["cpu/sampling"].merge(trace["threads"].query("name == @name")[["rank", "thread"]])
    return list(rows[rows.thread == rows.thread.min()].method)


@pytest.mark.parametrize("method", METHODS)
def test_no_system_call_is_interrupted(tmp_path, method):
    trace = sampled(tmp_path, method, *signals("no_eintr", 1000), rate="10kHz").trace
    assert len(taken_under(trace, "interruptions")) > (1500 if method == "perf" else 15)


@pytest.mark.parametrize("method", METHODS)
def test_the_program_keeps_its_timers_mask_and_signal_stack(tmp_path, method):
    trace = sampled(tmp_path, method, *signals("own_timers")).trace
    assert taken_under(trace, "own_timers", "burn").ms.sum() > 180


@pytest.mark.parametrize("method", METHODS)
def test_children_inherit_no_sampler(tmp_path, method):
    trace = sampled(tmp_path, method, *signals("children")).trace
    assert taken_under(trace, "children").ms.sum() > 30
    assert taken_under(trace, "find_no_sampler").empty


@pytest.mark.parametrize("method", METHODS)
def test_exec_leaves_the_sampler_behind(tmp_path, method):
    assert "undisturbed" in sampled(tmp_path, method, *signals("replaced")).result.stdout


def test_a_program_that_handles_sigurg_gets_none_of_ours(tmp_path):
    run = sampled(tmp_path, "perf", *signals("own_sigurg"))
    assert methods_of(run.trace) == ["perf_leaf"]
    assert taken_under(run.trace, "spin").ms.sum() == pytest.approx(300, rel=0.2)
    assert sum("the program handles SIGURG itself" in line for line in run.said) == 1


@pytest.mark.parametrize(("method", "then"), [("perf", "perf_leaf"), ("timer", "none")])
def test_a_handler_that_is_set_later_is_given_way_to(tmp_path, method, then):
    assert methods_of(sampled(tmp_path, method, *signals("late_sigurg")).trace) == [method, then]


@pytest.mark.parametrize("method", METHODS)
def test_a_thread_that_blocks_signals_is_sent_none(tmp_path, method):
    run = sampled(tmp_path, method, *signals("deaf_thread"))
    assert methods_of(run.trace, "deaf") == ["perf_leaf" if method == "perf" else "none"]
    found = len(samples_of(run.trace).query("name == 'deaf' and state == 'sampled'"))
    assert found + lost(run.trace) == pytest.approx(300, rel=0.2)
    assert found > 200 if method == "perf" else found == 0
    assert sum("they block SIGURG" in line for line in run.said) == 1


@pytest.mark.parametrize(("method", "between"), [("perf", "perf_leaf"), ("timer", "none")])
def test_stacks_come_back_when_signals_are_unblocked(tmp_path, method, between):
    trace = sampled(tmp_path, method, *signals("deaf_for_a_while")).trace
    assert methods_of(trace) == [method, between, method]
    assert 150 < taken_under(trace, "deaf_for_a_while").ms.sum() < 350
    assert lost(trace, "blocked SIGURG") > (0 if method == "perf" else 150)


@pytest.mark.slow
def test_a_minute_in_malloc_dlopen_and_exceptions_neither_hangs_nor_crashes(tmp_path):
    """RANKTRACE_TEST_CHURN_SECONDS asks for another length."""
    seconds = int(os.environ.get("RANKTRACE_TEST_CHURN_SECONDS", "60"))
    plugins = [program(f"tests/cpu/libcpu_plugin_{size}.so") for size in (16, 4000)]
    command = [program("tests/cpu/cpu_churn"), seconds, *plugins]
    trace = sampled(tmp_path, "any", *command, flags=["--stacks"]).trace
    rows = samples_of(trace).query("state == 'sampled'")
    for place in ("churn_memory.*malloc", "churn_library.*dlopen", "plugin_throw.*__cxa_throw"):
        assert rows.path.str.contains(place).sum() >= (seconds if has_perf() else 1), place
    inside = rows[rows.path.str.contains(";plugin_throw;spin")]
    assert inside.path.str.contains("churn_library.*churn_exceptions").mean() > 0.9
