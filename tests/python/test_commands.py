"""What `ranktrace check` and `ranktrace summary` print, and how they fail, on generated traces."""

import os
import re
import subprocess
import sys
from pathlib import Path

import h5py
import pytest

import ranktrace
from generated_trace import GeneratedTrace, small_job
from traced_jobs import ROOT

COMMANDS = pytest.mark.parametrize("command", ["check", "summary"])


def spawn(*arguments, python=(), variables=(), **streams):
    return subprocess.run(
        [sys.executable, *python, "-m", "ranktrace", *map(str, arguments)],
        env={**os.environ, "PYTHONPATH": str(ROOT / "scripts"), **dict(variables)},
        text=True,
        check=False,
        **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **streams},
    )


def test_check_says_what_it_verified(run):
    status, out, err = run("check", small_job())
    assert (status, err) == (0, "")
    assert re.fullmatch(
        r"t\.h5: ok: \d+ rules hold for 3 ranks, 25 calls, 3 matched messages, 1 collective, "
        r"9 GPU operations\n",
        out,
    )


def test_check_names_each_broken_rule(run):
    job = small_job()
    job.rows["mpi/receives"][1]["bytes"] = 4
    job.rows["stacks"][0]["parent"] = 1
    assert run("check", job) == (
        1,
        "broken: stack-tree (1 case): /stacks is a tree in which a parent comes before its "
        "children.\n"
        "  first: /stacks row 0: parent is 1\n"
        "broken: message-sizes (1 case): A receive has the size of its send, or less if it "
        "failed.\n"
        "  first: /mpi/receives row 1: 4 bytes arrived, and /mpi/sends row 0 has 8\n",
        "ranktrace: t.h5: the trace breaks 2 rules\n",
    )


def test_a_remark_is_printed_and_is_no_failure(run):
    job = GeneratedTrace()
    job.send(0, 1)
    job.send(0, 2)
    status, out, _ = run("check", job)
    assert status == 0
    assert out.startswith("remark: send-has-receive (2 cases)")


def test_summary_has_a_table_for_each_kind_of_event(run):
    assert run("summary", small_job()) == (0, SMALL_JOB, "")


SMALL_JOB = """\
t.h5: 3 ranks, 1 host, 1 GPU, 10.0 s, clock error at most 50 ns
Every rank finished and no rows were lost.

No findings: no rank stands out in what was recorded.

Kernel      calls    total   share  rank min   median      max  slowest
sweep(int)      3  6.00 us  100.0%   1.00 us  2.00 us  3.00 us   rank 2

MPI call       calls    total  share  rank min   median      max  slowest
MPI_Allreduce      3  3.10 us  69.4%    100 ns  1.00 us  2.00 us   rank 0
MPI_Recv           3   300 ns   6.7%    100 ns   100 ns   100 ns   rank 0
MPI_Send           3   300 ns   6.7%    100 ns   100 ns   100 ns   rank 0
MPI_Test           3   300 ns   6.7%         0        0   300 ns   rank 0
MPI_Init           3   270 ns   6.0%     90 ns    90 ns    90 ns   rank 0
MPI_Iprobe         2   200 ns   4.5%         0        0   200 ns   rank 0

Range  calls    total   share  rank min   median      max  slowest
step       3  24.0 us  100.0%   8.00 us  8.00 us  8.00 us   rank 0

CUDA call (top 3 of 5)  calls    total  share  rank min   median      max  slowest
cudaDeviceSynchronize       3  11.7 us  76.5%   3.90 us  3.90 us  3.90 us   rank 0
cudaMemcpy                  3  3.00 us  19.6%   1.00 us  1.00 us  1.00 us   rank 0
cudaLaunchKernel            3   300 ns   2.0%    100 ns   100 ns   100 ns   rank 0

Copy            copies      size    total
device_to_host       3  3.00 KiB  2.40 us

IPC call              calls  handles      size
cudaIpcOpenMemHandle      2        1  8.00 KiB
cudaIpcGetMemHandle       1        1  4.00 KiB

Stall reason     samples  share
long_scoreboard       75  75.0%
selected              25  25.0%
"""


def test_summary_begins_with_what_is_missing(run):
    job = GeneratedTrace(ranks=5)
    job.ranks[4].update(host="", complete=0)
    job.ranks[1]["complete"] = 0
    job.add("losses", rank=0, what="mpi/calls", cause="the spool is full", count=1200)
    job.add("losses", rank=1, what="gpu/kernels", cause="the rank was killed", count=-1)
    for rank in (0, 1, 3):
        job.add("notes", rank=rank, text="no PC samples")
    assert run("summary", job)[1].splitlines()[1:6] == [
        "Missing: rank 4 left no record.",
        "Incomplete: rank 1 did not reach MPI_Finalize.",
        "Lost: 1,200 rows of mpi/calls on rank 0: the spool is full",
        "Lost: an unknown number of rows of gpu/kernels on rank 1: the rank was killed",
        "Note, ranks 0-1,3: no PC samples",
    ]


def test_one_rank_with_empty_tables_is_valid_and_has_a_summary(run):
    assert run("check", GeneratedTrace(ranks=1))[0] == 0
    status, out, _ = run("summary")
    assert status == 0
    assert out.startswith("t.h5: 1 rank, 1 host, 0 GPUs")
    assert out.endswith("No kernels.\n\nNo MPI calls.\n")


def test_summary_stays_on_one_screen_unless_asked(run):
    job = small_job()
    for number in range(100):
        job.work("gpu/kernels", 0, 0, number, name=f"kernel{number}<{'float, ' * 50}>")
        job.mpi(0, f"MPI_Call{number}", 0, number)
    lines = run("summary", job)[1].splitlines()
    assert len(lines) <= 40
    assert max(map(len, lines)) == 100
    assert run("summary", None, "--top", "101")[1].count("\nkernel") == 100


@COMMANDS
def test_text_of_a_trace_cannot_steer_the_terminal(run, command):
    text = "\x1b[2J\x9b\u202e\n{0}"
    job = GeneratedTrace()
    job.mpi(0, text, 1, 2)
    job.work("gpu/kernels", 0, 1, 2, name=text)
    job.add("notes", rank=0, text=text)
    job.add("losses", rank=0, what=text, cause=text, count=1)
    _, out, _ = run(command, job)
    assert r"\x1b[2J\x9b\u202e\n{0}" in out
    assert out.replace("\n", "").isprintable()


def truncate(path, keep):
    whole = small_job().write(path).read_bytes()
    path.write_bytes(whole[:keep])


def relabel(path, **attributes):
    with h5py.File(small_job().write(path), "r+") as file:
        file.attrs.update(attributes)


def spoil_a_chunk(path):
    with h5py.File(small_job().write(path), "r+") as file:
        file["mpi/calls"].id.write_direct_chunk((0,), b"not deflated")


@COMMANDS
@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda path: None, "No such file"),
        (Path.mkdir, "a folder"),
        (os.mkfifo, "a pipe"),
        (Path.touch, "empty"),
        (lambda path: path.write_text("rank,start,end\n"), "not an HDF5 file"),
        (lambda path: h5py.File(path, "w").close(), "not a ranktrace trace"),
        (lambda path: truncate(path, 4), "truncated"),
        (lambda path: truncate(path, -1), "the file is truncated"),
        (lambda path: relabel(path, format_version=2), "version 2 is newer"),
        (lambda path: relabel(path, format_version="1"), "no valid format_version"),
        (spoil_a_chunk, "/mpi/calls is damaged"),
    ],
)
def test_a_bad_file_gets_one_line(run, command, make, cause):
    make(Path("t.h5"))
    status, out, err = run(command)
    assert (status, out) == (1, "")
    assert re.fullmatch(f"ranktrace: t.h5: .*{cause}.*\n", err)


@pytest.mark.parametrize(
    "arguments", [[], ["chek", "t.h5"], ["check"], ["summary", "t.h5", "--top", "0"]]
)
def test_a_wrong_call_gets_one_line_and_status_2(arguments):
    result = spawn(*arguments)
    assert result.returncode == 2
    assert re.fullmatch(r"ranktrace: .* \(see `ranktrace.* --help`\)\n", result.stderr)


@COMMANDS
def test_help_needs_no_pandas_and_names_the_program(command):
    result = spawn(command, "--help", python=["-S"])
    assert result.returncode == 0
    assert result.stdout.startswith(f"usage: ranktrace {command} ")


def test_missing_modules_are_named(tmp_path):
    # -S hides the installed packages.
    result = spawn("summary", small_job().write(tmp_path / "t.h5"), python=["-S"])
    assert result.returncode == 1
    assert re.fullmatch("ranktrace: .* cannot import pandas: install .*\n", result.stderr)


def test_a_reader_that_has_had_enough_gets_no_complaint(tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    result = spawn("summary", small_job().write(tmp_path / "t.h5"), stdout=writer)
    os.close(writer)
    assert (result.returncode, result.stderr) == (1, "")


def test_output_that_cannot_be_written_gets_one_line(tmp_path):
    with Path("/dev/full").open("w") as full:
        result = spawn("summary", small_job().write(tmp_path / "t.h5"), stdout=full)
    assert result.returncode == 1
    assert result.stderr == "ranktrace: cannot write the output: No space left on device\n"


def test_a_terminal_without_utf8_gets_escapes(tmp_path):
    job = GeneratedTrace()
    job.add("notes", rank=0, text="café")
    result = spawn("summary", job.write(tmp_path / "t.h5"), variables={"PYTHONIOENCODING": "ascii"})
    assert "Note, rank 0: caf\\xe9\n" in result.stdout


def test_the_manual_has_every_rule_and_function(tmp_path):
    manual = (ROOT / "docs" / "commands.md").read_text()
    with small_job().open(tmp_path) as trace:
        rules = ranktrace.check(trace)
    for rule, statement in zip(rules["rule"], rules["statement"]):
        assert f"| `{rule}` | {statement}" in manual.replace("\\<", "<")
    assert [name for name in ranktrace.__all__ if f"ranktrace.{name}" not in manual] == []
    assert all(callable(getattr(ranktrace, name)) for name in ranktrace.__all__)
