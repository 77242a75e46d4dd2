"""Every command that reads a trace, over bad files, odd traces and hostile text.

The commands and the choices of their options come from the parser, so a new one is covered at once.
"""

import csv
import importlib.util
import io
import json
import re
import shutil
from pathlib import Path

import h5py
import pytest

from generated_trace import GeneratedTrace, small_job
from ranktrace import cli, flags
from ranktrace.analysis.heat_map import ACTIVITIES
from traced_jobs import ROOT

PARSER = flags.parser()
PARSERS = next(action.choices for action in PARSER._actions if isinstance(action.choices, dict))
EVERY_COMMAND = pytest.mark.parametrize("command", PARSERS)
# What a command needs and the parser cannot demand.
NEEDS = {"cut": ["--ranks", "0"]}
# Choices that would add only their time, or that need a library which is not here.
PASSED_OVER = {"plot": {"timeline", *ACTIVITIES, "bytes", "messages"}, "export": {"perfetto"}}
if not importlib.util.find_spec("_otf2"):
    PASSED_OVER["export"].add("otf2")
HOSTILE = "=1+\x1b]0;\x07\x9b\u202e\n"


def calls_of(command, path, every_choice=True):
    """The plainest call, and one for each other value of an option with choices."""
    plain, others = [command, *NEEDS.get(command, [])], []
    for action in PARSERS[command]._actions:
        flag = action.option_strings[-1:]
        if action.required:
            value = "written" if flag else str(path)
            plain += [*flag, next(iter(action.choices)) if action.choices else value]
        if action.choices and flag and every_choice:
            passed_over = {action.default, *PASSED_OVER.get(command, ())}
            others += [[*flag, choice] for choice in action.choices if choice not in passed_over]
    if command == "export":
        others = [["--to", "folded", *more] if "--metric" in more else more for more in others]
    return [plain + more for more in ([], *others)]


def forms_of(command):
    return [flag for flag in ("--csv", "--json") if flag in PARSERS[command]._option_string_actions]


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("HDF5_USE_FILE_LOCKING", "FALSE")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(flags, "parser", lambda: PARSER)

    def run(call):
        shutil.rmtree("written") if Path("written").is_dir() else Path("written").unlink(True)
        return cli.main(call), *capsys.readouterr()

    return run


def without_gpu(ranks):
    job = GeneratedTrace(ranks)
    for step in range(4):
        job.collective(
            "MPI_Barrier", dict.fromkeys(range(ranks), (100 * step, 100 * step + 50)), seq=step
        )
    return job


def with_dead_ranks():
    """Rank 1 was killed in a receive, and rank 3 left no spool."""
    job = small_job()
    job.ranks.append(job.add("ranks", rank=3, complete=0))
    job.ranks[1].update(complete=0, recorded_until=9500)
    receive = job.receive(1, -1, 9100, 9500, done=-1, bytes=-1, tag=-1, seq=-1)
    receive["call"].update(finished=0, result="")
    job.add("losses", rank=3, what="mpi/calls", cause="no spool", count=-1)
    return job


def with_hostile_text():
    job = small_job()
    for rank in range(3):
        call = job.cuda(rank, "cudaMalloc", 10, 20, stack=0)
        job.asked("cuda/allocations", call, kind="device", bytes=8, state="still held")
        job.add("notes", rank=rank, text="note")
        for step in range(3):
            job.add("ranges", rank=rank, name="again", start=100 * step, end=100 * step + 50)
    job.add("losses", rank=0, what="mpi/calls", cause="cause", count=1)
    for table, rows in job.rows.items():
        for row in rows:
            free = ("name", "function", "file", "host", "text", "cause", "stall", "program")
            for column in {*free, *["kind"] * (table == "gpu/copies")} & row.keys():
                row[column] = HOSTILE + row[column]
    return job


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("generated")
    jobs = {
        "no GPU": without_gpu(3),
        "one idle rank": GeneratedTrace(1),
        "one rank": without_gpu(1),
        "dead ranks": with_dead_ranks(),
        "hostile": with_hostile_text(),
        "newer": GeneratedTrace(1),
    }
    jobs["one rank"].work(
        "gpu/kernels", 0, 20, 30, name="k", call=jobs["one rank"].cuda(0, "cudaLaunchKernel", 5, 9)
    )
    for name, job in jobs.items():
        job.write(folder / name)
    with h5py.File(folder / "newer", "r+") as file:
        file.attrs["format_version"] = 2
    (folder / "empty").touch()
    (folder / "truncated").write_bytes((folder / "no GPU").read_bytes()[:-100])
    (folder / "text").write_text("rank,start,end\n")
    h5py.File(folder / "foreign", "w").close()
    return folder


def test_the_commands_are_found_and_the_program_knows_them():
    main = (ROOT / "src/cli/main.c").read_text()
    assert set(re.findall(r'\{"([\w-]+)", command_analysis', main)) == set(PARSERS) > {"check"}


@EVERY_COMMAND
def test_a_bad_file_gets_one_line_that_names_the_cause(run, files, command):
    for name, cause in {
        "empty": "the file is empty",
        "truncated": "the file is truncated",
        "text": "not an HDF5 file",
        "foreign": "an HDF5 file, but not a ranktrace trace",
        "newer": "format version 2 is newer",
    }.items():
        status, out, err = run(calls_of(command, files / name)[0])
        assert (status, out) == (1, "")
        assert re.fullmatch(f"ranktrace: {re.escape(str(files / name))}: {cause}.*\n", err)
        assert not Path("written").exists()


@EVERY_COMMAND
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["no GPU", "one idle rank", "one rank", "dead ranks"])
def test_an_odd_trace_works(run, files, command, name):
    for call in calls_of(command, files / name, every_choice=name != "one idle rank"):
        status, out, err = run(call)
        assert status == 0, (call, out, err)
        assert out or err or Path("written").exists(), call
        assert not re.search(r"\bnan\b", out), call


@EVERY_COMMAND
def test_text_is_never_an_escape_sequence_or_a_formula(run, files, command):
    plain, *others = calls_of(command, files / "hostile")
    forms = forms_of(command)
    for call in [plain, *([*plain, form] for form in forms), *(c + forms[:1] for c in others)]:
        status, out, err = run(call)
        assert status == (command == "check"), (call, err)
        assert (out + err).replace("\n", "").isprintable(), call
        if "--json" in call:
            json.loads(out)
        elif "--csv" in call:
            rows = list(csv.reader(io.StringIO(out), quoting=csv.QUOTE_NONNUMERIC))
            assert rows, call
            assert not [
                c for row in rows for c in row if isinstance(c, str) and re.match(r"\s*[-=+@]", c)
            ]
