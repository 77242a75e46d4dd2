"""Real runs with planted delays: the amount that the program measured, its rank and its line."""

import json
from pathlib import Path

import pytest

import ranktrace
from traced_jobs import RANKTRACE, execute, program, python_with_mpi4py, traced

HERE = Path(__file__).parent
CASES = "receive probe wait_for_two large_send barrier all_reduce started_all_reduce reduce"
CASES += " broadcast scan fence neighbours split"


def line_of(file, text):
    (number,) = (n for n, s in enumerate((HERE / file).read_text().split("\n"), 1) if text in s)
    return number


def run_delays(folder, scenario, **options):
    return traced(folder, 3, program("tests/answers/delays"), scenario, **options)


@pytest.fixture(scope="module")
def every_kind(tmp_path_factory):
    run = run_delays(tmp_path_factory.mktemp("delays"), "every_kind")
    with ranktrace.open(run.trace.path) as trace:
        waits = ranktrace.wait_states(trace, by="wait")
    lines = (line.split() for line in run.result.stdout.splitlines())
    return run, waits, {name: (kind, *map(int, rest)) for name, kind, *rest in lines}


def the_wait(every_kind, case):
    _, waits, measured = every_kind
    kind, rank, cause, line, ns = measured[case]
    found = waits[(waits.line == line) & (waits["rank"] == rank)]
    assert list(zip(found.kind, found.cause, found.function)) == [(kind, cause, case)], waits
    assert found.file.iloc[0].endswith("delays.c")
    return found.iloc[0], ns


@pytest.mark.parametrize("case", CASES.split())
def test_a_planted_delay_is_found_with_its_rank_and_line(every_kind, case):
    wait, ns = the_wait(every_kind, case)
    assert wait.seconds == pytest.approx(ns / 1e9, rel=0.1)


def test_a_run_of_polls_waits_for_its_time_inside_mpi(every_kind):
    wait, ns = the_wait(every_kind, "polls")
    (run,) = every_kind[0].trace["mpi/calls"].query("count > 1").itertuples()
    assert wait.end - wait.start == pytest.approx(ns, rel=0.1)
    assert wait.seconds * 1e9 == pytest.approx(
        ns * (1 - run.between / (run.end - run.start)), rel=0.1
    )


def test_a_chain_of_three_ranks_leads_to_its_head(tmp_path):
    run = run_delays(tmp_path, "chain", RANKTRACE_CPU_SAMPLING=200)
    slept, path = int(run.result.stdout) / 1e9, run.trace.path
    answer = json.loads(execute([RANKTRACE, "analyze", path, "--json"], tmp_path).stdout)
    waits = {(w["kind"], w["rank"], w["cause"]): w["seconds"] for w in answer["waits"][:2]}
    assert waits == pytest.approx(
        {("late_sender", 0, 1): slept, ("late_sender", 1, 2): slept}, rel=0.1
    )
    head = answer["critical_path"][0]
    assert (head["rank"], head["name"]) == (2, "host")
    assert head["seconds"] == pytest.approx(slept, rel=0.1)

    with ranktrace.open(path) as trace:
        finding = ranktrace.findings(trace).iloc[0]
    assert finding.text.startswith("Rank 2 keeps 2 ranks waiting ")
    assert f" at MPI_Recv, delays.c:{line_of('delays.c', 'rank + 1, 0, WORLD')}." in finding.text
    assert finding.text.endswith(f"its own code, at delays.c:{line_of('delays.c', 'usleep(')}.")


def test_a_balanced_run_has_no_finding(tmp_path_factory):
    # On a loaded machine a rank can really be late, but hardly in every run.
    for _ in range(5):
        run = run_delays(tmp_path_factory.mktemp("balanced"), "balanced")
        with ranktrace.open(run.trace.path) as trace:
            if not (found := list(ranktrace.findings(trace).text)):
                break
    assert found == []


def test_mpi4py_waits_in_its_probe_at_the_python_line(tmp_path):
    run = traced(tmp_path, 2, python_with_mpi4py(tmp_path), HERE / "delays.py")
    with ranktrace.open(run.trace.path) as trace:
        waits = ranktrace.wait_states(trace).query("rank == 0 and cause == 1")
    entered = {tuple(w[:2]): float(w[2]) for w in map(str.split, run.result.stdout.splitlines())}
    for name in ("recv", "allreduce"):
        found = waits[waits.line == line_of("delays.py", f"world.{name}(")]
        late = entered[name, "1"] - entered[name, "0"]
        assert found.seconds.sum() == pytest.approx(late, rel=0.1), waits
        assert name != "recv" or list(zip(found.kind, found.name)) == [
            ("late_sender", "MPI_Mprobe")
        ]
