"""Options as people type them, and ranks that were given different ones."""

import os
import re
import sys

import pytest

from traced_jobs import BUILD, RANKTRACE, Run, execute, mpirun, program, said


def ring():
    return [program("tests/programs/messages"), "ring", 5]


def job(folder, *ranks):
    """Each rank is a list of its variables."""
    words = []
    for variables in ranks:
        own = ["OUTPUT=trace.h5", "SPOOL=spool", "GPU=off", *variables]
        command = ["env", *(f"RANKTRACE_{each}" for each in own), RANKTRACE, "run", *ring()]
        words += [":", "-np", 1, *command] if words else mpirun(1, *command)
    # Where the mock is built, a rank that is to record a GPU finds one.
    path = f"{BUILD}/tests/replay:{os.environ.get('LD_LIBRARY_PATH', '')}".rstrip(":")
    return Run(folder, execute(words, folder, LD_LIBRARY_PATH=path))


@pytest.mark.parametrize(
    "form", ["{}\r", '"{}"', "' {} '\r\n", "\u201c{}\u201d", "\ufeff\t{}\u00a0"], ids=ascii
)
@pytest.mark.parametrize("given_as", ["variables", "flags"])
def test_line_ends_and_quotes_are_no_part_of_a_value(tmp_path, form, given_as):
    meant = {"OUTPUT": "~/My Trace.h5", "CLOCK": "Monotonic", "GPU": "NO", "META": "a=1"}
    meant |= {"MAX_SPOOL": "1 Gi", "GPU_WAIT": "2 Sec", "MPI_QUERIES": "True"}
    typed = {name: form.format(value) for name, value in meant.items()}
    variables = {f"RANKTRACE_{name}": value for name, value in typed.items()}
    flags = [f"--{name}={value}" for name, value in typed.items()]
    flags, variables = (flags, {}) if given_as == "flags" else ([], variables)
    command = mpirun(1, RANKTRACE, "run", *flags, *ring())
    result = execute(command, tmp_path, HOME=tmp_path, **variables)
    assert not [line for line in said(result) if "ignored" in line]
    (tmp_path / "My Trace.h5").rename(tmp_path / "trace.h5")
    trace = Run(tmp_path, result).trace
    assert (trace.rows("notes", "text"), trace.rows("ranks", "clock")) == ([], [("monotonic",)])
    assert trace.rows("metadata", "key", "value") == [("a", "1")]
    assert "MPI_Comm_rank" in set(trace["mpi/calls"].name)


@pytest.mark.parametrize(
    ("words", "variable"),
    [
        (["run", "--no-gpu"], "GPU=off"),
        (["run", "--stacks\r"], "STACKS=on"),
        (["Run\r", "--Stacks", "NO"], "STACKS=NO"),
        (["run", "--pc_sampling", "--"], "PC_SAMPLING=on"),
        (["run", "-ot.h5"], "OUTPUT=t.h5"),
        (["run", "-o=t.h5"], "OUTPUT=t.h5"),
        (["run", "-output", "a=b"], "OUTPUT=a=b"),
        (["run", "--meta", 'a="1"'], 'META=a="1"'),
    ],
)
def test_each_form_of_a_flag_sets_its_variable(tmp_path, words, variable):
    assert f"RANKTRACE_{variable}" in execute([RANKTRACE, *words, "env"], tmp_path).stdout.split()


@pytest.mark.parametrize(
    ("words", "status", "cause"),
    [
        (["rnu", "true"], 2, "the nearest is run"),
        (["sumary", "t.h5"], 2, "the nearest is summary"),
        (["./app"], 2, "ranktrace run records a program"),
        (["run", "--gup=off", "true"], 2, "the nearest is --gpu."),
        (["run", "--out", "t.h5", "true"], 2, "the nearest is --output"),
        (["run", "-ouput=t.h5", "true"], 2, "the nearest is --output"),
        (["run", "--spool-dir", "s", "true"], 2, "the nearest is --spool"),
        (["run", "--gpu", "offf", "--", "true"], 2, "a value of --gpu, which takes on|off"),
        (["run", "--merge=soon", "true"], 2, "now|later"),
        (["run", "\u2013stacks", "true"], 2, "type -- instead"),
        (["run", "--stacks", "\r"], 2, "dos2unix"),
        (["run", "--", "true\r"], 1, "dos2unix"),
        (["doctor", "--spol", "s"], 2, "the nearest is --spool"),
        (["paths", "t.h5", "--botom-up"], 2, "the nearest is --bottom-up"),
        (["hotspots", "t.h5", "--by", " LINE\r"], 1, "t.h5"),
    ],
)
def test_a_slip_gets_one_line_that_says_what_was_meant(tmp_path, words, status, cause):
    result = execute([RANKTRACE, *words], tmp_path, RANKTRACE_PYTHON=f'"{sys.executable}"\r')
    (line,) = result.stderr.splitlines()
    assert (result.returncode, cause in line) == (status, True), line


def test_misspelt_variables_are_named_once_and_the_job_goes_on(tmp_path):
    wrong = {"ranktrace_stacks": "STACKS", "RANK_TRACE_CLOCK": "CLOCK", "RANKTRACE_MEGRE": "MERGE"}
    command = mpirun(2, RANKTRACE, "run", "--no-gpu", "-o", "trace.h5", *ring())
    others = {"RANKTRACE_output": "other.h5", "RANKTRACE_NVTX": "maybe", "RANK_OUTPUT": "theirs"}
    run = Run(tmp_path, execute(command, tmp_path, **dict.fromkeys(wrong, "on"), **others))
    assert set(run.trace["notes"].text) == {
        'RANKTRACE_NVTX is ignored: "maybe" is not on|off',
        "RANKTRACE_output is ignored: RANKTRACE_OUTPUT is set too",
        *(
            f"{name} is ignored: there is no such option; the nearest is RANKTRACE_{meant}"
            for name, meant in wrong.items()
        ),
    }
    assert len([line for line in run.said if "ignored" in line]) == 5


@pytest.mark.parametrize("odd_rank", [0, 1])
@pytest.mark.parametrize("odd", ["CLOCK=monotonic", "GPU=on", "START=paused", "PARTS=mpi"])
def test_an_option_of_one_rank_counts_for_that_rank(tmp_path, odd, odd_rank):
    trace = job(tmp_path, *([odd] * (rank == odd_rank) for rank in range(2))).trace
    assert list(trace["ranks"].complete) == [1, 1]
    if odd == "START=paused":
        assert set(trace["mpi/sends"]["rank"]) == {1 - odd_rank}
    else:
        assert len(trace.messages) == 10
    if odd == "CLOCK=monotonic":
        assert trace["ranks"].clock[odd_rank] == "monotonic"
    assert trace["ranks"].cupti_version[1 - odd_rank] == 0


def test_rank_0_decides_the_output_and_the_merge_and_the_others_are_told(tmp_path):
    run = job(tmp_path, [], ["OUTPUT=other.h5"], ["MERGE=later"])
    (first, output), (second, merge) = run.trace.rows("notes", "rank", "text")
    assert (first, second) == (1, 2)
    assert output.startswith("RANKTRACE_OUTPUT is ignored")
    assert merge.startswith("RANKTRACE_MERGE=later is ignored")
    assert len([line for line in run.said if "ignored" in line]) == 2
    assert (list(tmp_path.glob("*.h5")), run.spools) == ([tmp_path / "trace.h5"], [])


def test_all_ranks_keep_their_spools_if_rank_0_merges_later(tmp_path):
    run = job(tmp_path, ["MERGE=later"], ["MERGE=now"])
    assert "recover" in run.said[-1]
    assert len(run.recover().messages) == 10


def test_a_rank_with_no_patience_hangs_nobody(tmp_path):
    run = job(tmp_path, ["INIT_TIMEOUT=1s"], ["INIT_TIMEOUT=0"])
    assert run.result.returncode == 0
    if not any("did not answer in time" in line for line in run.said):
        assert len(run.trace.messages) == 10


VALUES = {
    "SIZE": ["0", "1k", "1G"],
    "TIME": ["0", "1ms", "1min"],
    "PATH": ["", "a", "b"],
    "TEXT": ["", "a", "1"],
    "KEY=VALUE": ["", "a=1", "b=2"],
    "on, off, RATE": ["off", "on", "10Hz"],
    # Other values would contradict the rank's other options.
    "PART,...": ["all"],
    "RANK,...": ["all"],
}
# Within a rank these must fit together, so each rank gets one whole schedule.
SCHEDULES = [
    {"START": "paused"},
    {"DELAY": "1ms", "DURATION": "20ms", "EVERY": "50ms", "WARMUP": "1ms"},
    {"ITERATIONS": "2-3", "ITERATION_MARKER": "MPI_Waitall", "WARMUP": "1", "REPEAT": "2"},
]


@pytest.mark.parametrize("turn", range(3))
def test_ranks_that_differ_in_every_option_give_a_sound_trace(tmp_path, turn):
    table = execute([RANKTRACE, "reference", "options"], tmp_path).stdout
    kinds = re.findall(r"^\| `RANKTRACE_(\w+)` \S+ \| ([^|]+) \|", table, re.M)
    values = {name: VALUES.get(kind, kind.split(", ")) for name, kind in kinds}
    assert {"MERGE", "CLOCK", "START", "GPU", "OUTPUT"} < set(values)
    values |= {
        "OUTPUT": ["a.h5", "b.h5", "c.h5"],
        "SPOOL": ["spool", "spool/", "./spool"],
        "INIT_TIMEOUT": ["1min", "2min"],
    }
    values = {name: some for name, some in values.items() if not any(name in s for s in SCHEDULES)}
    ranks = [
        [f"{name}={value}" for name, value in SCHEDULES[(rank + turn) % 3].items()]
        + [
            f"{name}={some[(rank + turn * at) % len(some)]}"
            for at, (name, some) in enumerate(values.items(), 1)
        ]
        for rank in range(3)
    ]
    run = job(tmp_path, *ranks)
    assert run.result.returncode == 0, run.result.stderr
    if "MERGE=later" in ranks[0]:
        trace = run.recover()
    else:
        (written,) = tmp_path.glob("*.h5")
        assert f"OUTPUT={written.name}" in ranks[0]
        written.rename(tmp_path / "trace.h5")
        trace = run.trace
    assert list(trace["ranks"].complete) == [1, 1, 1]
