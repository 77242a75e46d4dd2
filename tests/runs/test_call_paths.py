"""`ranktrace paths` on the traces of real runs."""

import io
import sys

import pandas as pd
import pytest

import ranktrace
from traced_jobs import RANKTRACE, ROOT, execute, program, traced


def paths(run, *flags):
    """The command's rows, by their functions from the root, and what it said beside them."""
    result = execute([RANKTRACE, "paths", run.trace.path, "--csv", *flags], run.folder)
    assert result.returncode == 0, result.stderr
    rows, names = pd.read_csv(io.StringIO(result.stdout), keep_default_na=False), {-1: ()}
    for row in rows.itertuples():
        names[row.id] = (*names[row.parent], row.function)
    return rows.set_axis([" > ".join(names[row]) for row in rows.id]), result.stderr


def text_of(row):
    return (ROOT / "tests/programs" / row.file).read_text().splitlines()[row.line - 1].strip()


def test_a_c_program_has_its_own_frames_and_all_its_mpi_time(tmp_path):
    run = traced(tmp_path, 2, program("tests/programs/call_paths"), flags=["--stacks"])
    rows, said = paths(run, "--bottom-up")
    assert said == ""
    assert rows["count"].filter(like="MPI_Barrier").to_dict() == {
        "MPI_Barrier": 80,
        "MPI_Barrier > meet": 80,
        "MPI_Barrier > meet > often": 60,
        "MPI_Barrier > meet > often > main": 60,
        "MPI_Barrier > meet > seldom": 20,
        "MPI_Barrier > meet > seldom > main": 20,
    }
    assert rows["count"]["MPI_Iprobe > look > main"] == 200
    assert text_of(rows.loc["MPI_Barrier > meet > often"]) == "meet(30);"
    with ranktrace.open(run.trace.path) as trace:
        expected = ranktrace.mpi_time(trace).set_index("name").seconds.to_dict()
    assert rows.seconds[rows.depth == 0].to_dict() == pytest.approx(expected)


def test_without_stacks_there_are_call_sites_and_a_hint(tmp_path):
    rows, said = paths(traced(tmp_path, 2, program("tests/programs/call_paths")), "--ranks=1")
    assert rows["count"]["meet > MPI_Barrier"] == 40
    assert "ranktrace run --stacks" in said


def test_a_python_program_has_its_lines_on_the_cpu_and_off_it(tmp_path):
    script, with_mpi = ROOT / "tests/cpu/split.py", program("tests/programs/libmessages_plugin.so")
    run = traced(tmp_path, 1, sys.executable, script, with_mpi, flags=["--cpu-sampling=on"])
    rows, _ = paths(run, "--metric=cpu")
    heavy, light = (rows.seconds[rows.function == name].sum() for name in ("heavy", "light"))
    assert heavy / (heavy + light) == pytest.approx(0.75, abs=0.1)
    assert text_of(rows.loc[["<module> > heavy"]].iloc[0]) == "burn(0.075)"
    assert rows.off_cpu_seconds[rows.function == "nap"].sum() > 0.3
    assert not rows.function.str.contains("PyEval").any()
    assert paths(run, "--metric=cpu", "--all-frames")[0].function.str.contains("PyEval").any()

    samples = run.trace["cpu/samples"]
    total = rows[rows.depth == 0][["seconds", "off_cpu_seconds"]].to_numpy().sum()
    assert total == pytest.approx((samples.end - samples.start).sum() / 1e9)


def test_launches_over_a_stand_in_runtime_are_split_by_path(tmp_path):
    built = program("tests/stacks/two_paths_mock_shared")
    rows, said = paths(traced(tmp_path, 1, built, flags=["--stacks"], gpu=True))
    assert "--stacks" not in said
    callers = rows[rows.function.str.contains(r"heavy|light")]
    assert callers["count"].to_list() == [20, 20]
    assert set(rows.kind) <= {"native", "inlined", "kernel"}
