"""Processes without MPI take their ranks from a launcher's variables, which are made up here."""

import shlex

import pytest

from acting import (
    RUN,
    TORCHRUN,
    act,
    actor,
    assert_calls_are_within_their_bounds,
    line,
    owners,
    tags,
    traces,
)
from traced_jobs import RANKTRACE, Trace, execute, said

SRUN = "SLURM_JOB_ID=7 SLURM_STEP_ID=0 SLURM_NTASKS=8 SLURM_STEP_NUM_TASKS=2 SLURM_PROCID"
HYDRA = "PMI_SIZE=2 MPI_LOCALNRANKS=2 PMI_RANK"
BATCH = "SLURM_JOB_ID=7 SLURM_JOB_NODELIST=node SLURM_NTASKS=2 SLURM_PROCID=0"
LATER = [*RUN, "--merge=later"]


def worker(tag):
    return actor("cuda", "calls", "--", tag)


def launch(variables, *commands):
    """A launcher: starts the commands at once, each with its rank as the last variable's value."""
    tasks = [f"{variables}={rank} {line(*task)} & " for rank, task in enumerate(commands) if task]
    return ["sh", "-c", "".join(tasks) + "wait"]


def inside(variables, run=RUN, names="ab"):
    return launch(variables, *([*run, *worker(tag)] for tag in names))


@pytest.mark.parametrize(
    "command",
    [
        lambda: inside(TORCHRUN),
        lambda: [*RUN, *launch(TORCHRUN, worker("a"), worker("b"))],
        lambda: ["env", *BATCH.split(), *inside(SRUN)],
        lambda: inside(HYDRA),
    ],
    ids=["inside torchrun", "around torchrun", "srun in a batch script", "hydra"],
)
def test_each_writes_its_own_trace_and_the_printed_command_joins_them(tmp_path, command):
    run = act(tmp_path, *command())
    assert owners(run) == {"a": "trace-rank0.h5", "b": "trace-rank1.h5"}
    assert Trace(tmp_path / "trace-rank1.h5").rows("ranks", "rank", "launcher_rank") == [(0, 1)]
    (advice,) = (text for text in run.said if "wrote" not in text)
    joined = execute(shlex.split(advice.split("run: ")[1]), "/")
    assert len(said(joined)) == 1
    trace = run.trace
    assert tags(trace) == ["a", "b"]
    assert trace.rows("ranks", "rank", "launcher_rank", "complete") == [(0, 0, 1), (1, 1, 1)]
    assert trace["ranks"].clock_error_ns.max() < 10
    assert trace["clock"].shared.sum() == 2
    assert_calls_are_within_their_bounds(trace, run.result.stdout)


def test_the_output_may_name_the_rank_itself(tmp_path):
    run = act(tmp_path, *inside(SRUN, [*RUN, "-o", "%j.%r.h5"]))
    assert owners(run) == {"a": "7.0.h5", "b": "7.1.h5"}
    assert any(text.endswith("/7.0-joined.h5") for text in run.said)


@pytest.mark.parametrize(
    "variables",
    [BATCH, f"{BATCH} SLURM_STEP_ID=4294967290", "RANK=0 WORLD_SIZE=1", "RANK=5 WORLD_SIZE=2x"],
    ids=["batch script", "salloc", "one rank", "no numbers"],
)
def test_what_is_no_launch_of_several_gives_the_plain_trace(tmp_path, variables):
    run = act(tmp_path, "env", *variables.split(), *RUN, *worker("a"))
    assert (owners(run), len(run.said), run.spools) == ({"a": "trace.h5"}, 1, [])


@pytest.mark.parametrize(
    ("outer", "inner"),
    [(SRUN, TORCHRUN), (TORCHRUN, SRUN)],
    ids=["torchrun in srun", "srun in torchrun"],
)
def test_the_innermost_launcher_counts_even_if_it_uses_cuda(tmp_path, outer, inner):
    agent = actor("cuda", "shell", line(*launch(inner, worker("a"), worker("b"))))
    run = act(tmp_path, *launch(outer, None, [*LATER, *agent]))
    assert tags(run.recover()) == ["a", "b"]
    assert len(run.said) == 1


def test_helpers_of_a_rank_are_not_joined_in_its_place(tmp_path):
    before, after = (line(*worker(tag)) for tag in ("before", "after"))
    main = actor("shell", f"sleep 0.03; {before}", "cuda", "shell", after, "calls", "--", "b")
    run = act(tmp_path, *RUN, *launch(TORCHRUN, worker("a"), main))
    assert owners(run) == {
        "a": "trace-rank0.h5",
        "b": "trace-rank1.h5",
        "before": "trace-rank1-process",
        "after": "trace-rank1-process",
    }
    assert tags(run.recover()) == ["a", "b"]


def test_reruns_that_look_alike_are_not_mixed(tmp_path):
    act(tmp_path, *inside(TORCHRUN, LATER, "ab"))
    run = act(tmp_path, *inside(TORCHRUN, LATER, "cd"))
    assert tags(run.recover()) == ["c", "d"]
    act(tmp_path, *inside(TORCHRUN, LATER, "e"))
    assert tags(run.recover()) == ["e", ""]
    lines = said(execute([RANKTRACE, "recover", "spool", "-o", "t.h5"], tmp_path))
    assert "4 spools are left out" in lines[0]


def test_steps_of_one_slurm_job_are_different_jobs(tmp_path):
    for step in "01":
        run = act(tmp_path, *inside(SRUN.replace("STEP_ID=0", f"STEP_ID={step}"), LATER))
    assert traces(run) == {}
    assert "several jobs" in execute([RANKTRACE, "recover", "spool", "-o", "t"], tmp_path).stderr


def test_a_rank_with_another_counter_is_placed_by_the_wall_clock_with_a_wider_bound(tmp_path):
    tsc = [*LATER, "--clock=tsc"]
    far = ["env", "RANKTRACE_TEST_COUNTER=9000000000000,300", *tsc, *worker("b")]
    run = act(tmp_path, *launch(SRUN, [*tsc, *worker("a")], far))
    trace = run.recover()
    near, far = trace["ranks"].clock_error_ns
    assumed = trace["notes"].text.str.contains("clock bound is assumed").any()
    assert near < 10
    assert far >= (2e9 if assumed else 2000)
    assert trace.rows("clock", "peer", "shared") == [(-1, 0), (-1, 0), (0, 0), (0, 0)]
    trace["ranks"].clock_error_ns = 0  # these two wall clocks are one
    assert_calls_are_within_their_bounds(trace, run.result.stdout)
