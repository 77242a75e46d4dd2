"""`export`: folded stacks, and what holds for every format."""

import importlib.util
import resource
import sys
import tracemalloc
from pathlib import Path

import pytest

import ranktrace
from generated_stacks import StackedTrace
from generated_trace import GeneratedTrace, small_job
from recorded_traces import PYTORCH

NO_OTF2 = pytest.mark.skipif(not importlib.util.find_spec("_otf2"), reason="needs the module otf2")
FORMATS = ["perfetto", "chrome", pytest.param("otf2", marks=NO_OTF2), "otlp", "folded"]


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def test_folded_stacks_have_their_planted_weights(run):
    job = StackedTrace()
    job.launch(job.stack("main", "a;b"), 300, "k\n1")
    job.launch(job.stack("main", "a;b"), 50, "k\n1", rank=1)
    job.launch(-1, 7, "alone")
    job.mpi(0, "MPI_Test", 0, 100, stack=job.stack("main"), count=4, between=60)
    assert run("export", job, "--to=folded", "-o", "gpu")[0] == 0
    assert Path("gpu").read_text() == "main;a:b;k\\n1 350\n(no stack);alone 7\n"
    run("export", job, "--to=folded", "--metric=mpi", "-o", "mpi")
    assert Path("mpi").read_text() == "main;MPI_Test 40\n"
    run("export", job, "--to=folded", "--ranks=0", "--time=100ns:", "-o", "part")
    assert Path("part").read_text() == "main;a:b;k\\n1 200\n"
    run("export", small_job(), "--to=folded", "--metric=pc", "-o", "pc")
    assert Path("pc").read_text() == "(no launch of this function);sweep(int) 100\n"
    assert (
        "there are no PC samples" in run("export", job, "--to=folded", "--metric=pc", "-o", "pc")[1]
    )


def test_folded_stacks_of_pytorch_add_up_to_its_gpu_time(tmp_path):
    with ranktrace.open(PYTORCH) as trace:
        lines = ranktrace.export(trace, "folded", tmp_path / "f").path.read_text().splitlines()
        work = [trace[table] for table in ("gpu/kernels", "gpu/copies", "gpu/memsets")]
    assert sum(int(line.rpartition(" ")[2]) for line in lines) == sum(
        (w["end"] - w["start"]).sum() for w in work
    )
    assert any("pytorch-stacks.py" in line for line in lines)


@pytest.mark.parametrize("to", FORMATS)
def test_output_replaces_only_an_earlier_export_and_only_when_whole(run, tmp_path, to):
    assert run("export", small_job(), "--to", to, "-o", "out")[0] == 0
    assert run("export", None, "--to", to, "--ranks=0,1", "-o", "out")[0] == 0
    assert not Path("out/rank-2.json").exists()
    Path("link").symlink_to("t.h5")
    Path("mine").mkdir()
    Path("mine/notes").touch()
    before = contents(tmp_path)
    for path, status in (("t.h5", 2), ("link", 2), (".", 2), ("mine", 2), ("absent/out", 1)):
        found, out, err = run("export", None, "--to", to, "-o", path)
        assert (found, out, err.count("\n")) == (status, "", 1), err
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (50, limits[1]))
    try:
        status, _, err = run("export", None, "--to", to, "-o", "out")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (status, err.count("\n")) == (1, 1)
    assert err.startswith("ranktrace: cannot write out: ")
    assert contents(tmp_path) == before


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--to perfetto --metric mpi", "only the format folded takes a choice of metric"),
        ("--to chrome --iteration none", "no chosen range is called 'none'"),
        ("--to otlp --ranks 3", "there is no rank 3"),
        ("--to otlp --time 11s:", "nothing was recorded in that time, only from 0 to 10.0 s"),
    ],
)
def test_a_wrong_call_names_its_cause(run, options, cause):
    status, _, err = run("export", small_job(), *options.split(), "-o", "out")
    assert (status, cause in err, Path("out").exists()) == (2, True, False), err


def test_without_the_otf2_library_one_line_says_what_to_install(run, monkeypatch):
    for name in [name for name in sys.modules if name.startswith("ranktrace.exporting.otf2")]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, "_otf2", None)
    status, _, err = run("export", small_job(), "--to=otf2", "-o", "out")
    assert (status, err.count("\n"), "pip install otf2" in err) == (1, 1, True)


def test_what_is_lost_or_left_out_is_said(run):
    job = small_job()
    job.add("losses", rank=1, what="mpi/calls", cause="spool full", count=2)
    job.send(0, 1, 9950, 9960, seq=-1)
    assert run("export", job, "--to=perfetto", "-o", "out")[1].splitlines() == [
        "Lost: 2 rows of mpi/calls on rank 1: spool full",
        "Wrote out: 39 events.",
        "Left out: rows of PC samples, which have no time (folded has them): 3.",
        "Left out: arrows of messages whose receive is not known: 1.",
    ]


@pytest.fixture(scope="module")
def short_and_long(tmp_path_factory):
    def job(steps):
        job = GeneratedTrace(1)
        job.add("ranges", rank=0, end=100 * steps, name="all")
        for step in range(steps):
            at, call = 100 * step, job.cuda(0, "cudaLaunchKernel", 100 * step, 100 * step + 9)
            job.work("gpu/kernels", 0, at + 10, at + 20, call=call, name="k")
            job.collective("MPI_Barrier", {0: (at + 30, at + 40)}, seq=step)
        return job.write(tmp_path_factory.mktemp("long") / "t.h5")

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("generated_trace.BLOCK_ROWS", 64)
        return job(500), job(1500)


@pytest.mark.parametrize("to", FORMATS[:-1])
def test_memory_does_not_grow_with_the_trace(short_and_long, tmp_path, monkeypatch, to):
    monkeypatch.setattr("ranktrace.exporting.events._PIECE_ROWS", 750)
    monkeypatch.setattr("ranktrace.trace.BLOCK_ROWS", 500)
    if to == "otf2":
        monkeypatch.setattr("ranktrace.exporting.otf2.apart", lambda work: work(pytest.fail))
    peaks = []
    for path in short_and_long:
        with ranktrace.open(path) as trace:
            # This pays for the imports.
            ranktrace.export(trace, to, tmp_path / "out", time=(0, 1e-7))
            tracemalloc.start()
            ranktrace.export(trace, to, tmp_path / "out")
            peaks.append(tracemalloc.get_traced_memory()[1])
            tracemalloc.stop()
    assert peaks[1] < 1.3 * peaks[0]
