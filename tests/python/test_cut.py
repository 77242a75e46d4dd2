"""Random cuts of generated and recorded traces: valid, complete, and true to their source."""

import random
import resource
from pathlib import Path

import numpy as np
import pytest

import ranktrace
from generated_trace import GeneratedTrace, small_job
from ranktrace import cli, schema
from ranktrace.rules.subject import Subject
from recorded_traces import PYTORCH
from test_check_cpu import job as sampled  # noqa: F401 (a fixture)
from test_check_ipc import it as sharing  # noqa: F401
from test_ranges import job as annotated  # noqa: F401

EVENTS = ("mpi/calls", "cuda/calls", "gpu/kernels", "gpu/copies")


def spelt_out(trace, table, depth=1):
    """Each row with its text, and with the rows that it points to in place of their numbers."""
    stored, columns = Subject(trace)[table], []
    for name, kind in trace.column_types(table).items():
        if kind == schema.TEXT:
            columns.append(trace.strings[stored[name]])
        elif not schema.target(kind):
            columns.append(stored[name].tolist())
        elif depth and name not in ("range", "created", "destroyed"):
            targets = [*spelt_out(trace, schema.target(kind), 0), None]
            columns.append([targets[row] for row in stored[name]])
    return list(zip(*columns))


def assert_random_cuts_are_true(path, folder, cuts):
    dice = random.Random(7)
    with ranktrace.open(path) as whole:
        timed = [t for t in (*EVENTS, "cpu/samples") if t in whole]
        moments = [int(t) + dice.choice([0, 1]) for table in timed for t in whole[table]["start"]]
        details = [t for t in ("mpi/receives", "cuda/waits", "cuda/allocations") if t in whole]
        source = {table: spelt_out(whole, table) for table in (*EVENTS, *details)}
        for _ in range(cuts):
            ranks = dice.sample(
                range(whole.length("ranks")), dice.randrange(1, whole.length("ranks"))
            )
            first, last = sorted(dice.sample(sorted(set(moments)), 2))
            time = (first / 1e9, dice.choice([last / 1e9, last / 1e9, None]))
            ranktrace.cut(whole, folder / "cut.h5", ranks=ranks, time=time)
            with ranktrace.open(folder / "cut.h5") as part:
                results = ranktrace.check(part)
                assert list(results["example"][results["status"] == "broken"]) == [], (ranks, time)
                for table, rows in source.items():
                    wanted = whole.columns(table, [], ranks=ranks, time=time)["row"]
                    assert {rows[row] for row in wanted} <= set(spelt_out(part, table)) <= set(rows)
                assert part.length("gpu/kernels") == len(
                    whole.table("gpu/kernels", ranks=ranks, time=time)
                )
                ours, theirs = (
                    ranktrace.mpi_time(t, ranks=ranks, time=time) for t in (part, whole)
                )
                assert ours.equals(theirs)


def test_cuts_of_a_recorded_trace(tmp_path):
    assert_random_cuts_are_true(PYTORCH, tmp_path, 2)


def test_cuts_of_messages_polls_and_nccl(tmp_path):
    job = small_job()
    for rank in range(3):
        job.nccl(rank, "AllReduce", 5500, 6500)
    assert_random_cuts_are_true(job.write(tmp_path / "t.h5"), tmp_path, 3)


@pytest.mark.parametrize("name", ["sampled", "sharing", "annotated"])
def test_cuts_of_rows_that_rest_on_others(request, tmp_path, name):
    found = request.getfixturevalue(name)
    job = getattr(found, "job", getattr(found, "trace", found))
    if name == "sharing":
        found.asked.update(kind="default", bytes=8)
    assert_random_cuts_are_true(job.write(tmp_path / "t.h5"), tmp_path, 3)


def test_a_cut_says_what_it_is_and_its_gaps_count_for_nothing(tmp_path, capsys):
    job, small = GeneratedTrace(), tmp_path / "small.h5"
    for rank in range(3):
        job.work("gpu/kernels", rank, 10**9, 4 * 10**9, name="kept")
        job.work("gpu/kernels", rank, 5 * 10**9, 6 * 10**9, name="secret")
    path = job.write(tmp_path / "t.h5")
    assert cli.main(["cut", str(path), "--ranks", "1-2", "--time", "2s:3s", "-o", str(small)]) == 0
    with ranktrace.open(small) as trace:
        assert ranktrace.notes(trace).to_numpy().tolist() == [
            ["cut from t.h5: ranks 1-2, 2 s to 3 s", (1, 2)]
        ]
        windows = trace["windows"].query("part == 'gpu'")
        assert windows[["rank", "start", "end"]].to_numpy().tolist() == [
            [0, 0, 0], [1, 0, 0], [1, 2e9, 3e9], [2, 0, 0], [2, 2e9, 3e9],
        ]  # fmt: skip
        assert set(windows["closed_by"]) == {"cut"}
        assert "secret" not in trace.strings
        assert list(ranktrace.kernel_time(trace)["min"]) == [3]
        efficiency = ranktrace.efficiency(trace)[["ranks", "runtime", "parallel_efficiency"]]
        assert np.array_equal(efficiency, [[2, 1, 1]] * 2)
        ranktrace.cut(trace, tmp_path / "again.h5", ranks=[2])
    capsys.readouterr()
    assert cli.main(["check", str(tmp_path / "again.h5")]) == 0


def test_a_cut_that_finds_no_room_gets_one_line_and_leaves_nothing(tmp_path, capsys):
    path, limits = small_job().write(tmp_path / "t.h5"), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, limits[1]))
    try:
        status = cli.main(["cut", str(path), "--ranks", "0", "-o", str(tmp_path / "new")])
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert status == 1
    assert capsys.readouterr().err == f"ranktrace: cannot write {tmp_path}/new: File too large\n"
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(
    ("options", "status", "cause"),
    [
        ("-o old", 2, "say what to keep"),
        ("--ranks 3 -o old", 2, "there is no rank 3"),
        ("--time 11s: -o old", 2, "only from 0 to 10.0 s"),
        ("--ranks 0 -o t.h5", 2, "is the trace that is being read"),
        ("--ranks 0 -o .", 2, "is not a file"),
        ("--ranks 0 -o none/new", 1, "cannot write none/new: No such file"),
    ],
)
def test_a_cut_that_fails_changes_nothing(tmp_path, monkeypatch, capsys, options, status, cause):
    monkeypatch.chdir(tmp_path)
    GeneratedTrace().write("t.h5")
    Path("old").write_text("old")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert cli.main(["cut", "t.h5", *options.split()]) == status
    assert cause in capsys.readouterr().err
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
