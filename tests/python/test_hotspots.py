"""`hotspots`, `cubins` and the rules on PC samples, on a generated trace."""

import csv
import json
from types import SimpleNamespace

import pytest

import ranktrace
from generated_trace import GeneratedTrace, small_job

COLUMNS = {
    "gpu/pc_samples": "source:text outer_file:text outer_line:int outer_source:text "
    "cubin:gpu/cubins call:cuda/calls",
    "gpu/pc_sampling": "rank:rank mode:text period_cycles:long total:long dropped:long "
    "non_user:long",
    "gpu/cubins": "crc:long bytes:long first:gpu/cubin_words",
    "gpu/cubin_words": "word:long",
}


@pytest.fixture
def it():
    """Two ranks sample `sweep`, whose line 7 inlines line 3 of a header. Rank 1 has no source."""
    job = GeneratedTrace(2).widen(COLUMNS)
    for text in (b"\x7fELF one", b"!\0\0\0\0\0\0\0", b"\x7fELF two"):
        job.add("gpu/cubin_words", word=int.from_bytes(text, "little"))
    cubins = [job.add("gpu/cubins", crc=-2, bytes=9, first=0)]
    cubins.append(job.add("gpu/cubins", crc=0xABC, bytes=8, first=2))

    def sample(rank, stall, count, own, outer=None, function="sweep(int)", **more):
        place = dict(zip(("file", "line", "source"), own))
        place |= dict(zip(("outer_file", "outer_line", "outer_source"), outer or own))
        row = {"function": function, "stall": stall, "count": count, "cubin": 0, **place, **more}
        return job.add("gpu/pc_samples", rank=rank, **row)

    load, call = ("/src/a.cu", 5, "=in[i];"), ("/src/a.cu", 7, "f(x);")
    first = sample(0, "long_scoreboard", 300, load, pc_offset=16)
    sample(0, "wait", 100, load, pc_offset=32)
    sample(1, "long_scoreboard", 100, (*load[:2], ""), pc_offset=16)
    sample(0, "new_reason", 250, ("/src/f.cuh", 3, "sin(x)"), call, pc_offset=48)
    sample(0, "wait", 50, call, pc_offset=64)
    bare = sample(0, "barrier", 200, ("", 0, ""), function="gemm", cubin=1)
    common = {"mode": "continuous", "period_cycles": 1024}
    sampler = job.add("gpu/pc_sampling", rank=0, total=1150, dropped=50, non_user=200, **common)
    job.add("gpu/pc_sampling", rank=1, total=100, **common)
    return SimpleNamespace(job=job, first=first, bare=bare, sampler=sampler, cubins=cubins)


@pytest.mark.parametrize(
    ("by", "column", "expected"),
    [
        ("line", "source", [("=in[i];", 500), ("sin(x)", 250), ("", 200), ("f(x);", 50)]),
        ("outer-line", "source", [("=in[i];", 500), ("f(x);", 300), ("", 200)]),
        ("function", "function", [("sweep(int)", 800), ("gemm", 200)]),
        ("instruction", "pc_offset", [(16, 400), (48, 250), (0, 200), (32, 100), (64, 50)]),
    ],
)
def test_samples_of_all_ranks_are_summed_by_place(it, tmp_path, by, column, expected):
    with it.job.open(tmp_path) as trace:
        spots = ranktrace.hotspots(trace, by)
    assert list(zip(spots[column], spots.samples)) == expected
    assert list(spots.share) == [count / 1000 for _, count in expected]
    assert list(spots.filter(like="samples_").sum(axis=1)) == list(spots.samples)


def test_the_table_explains_the_reasons_that_it_shows(it, run):
    assert run("hotspots", it.job, "--top", "3") == (
        0,
        """\
1,250 samples on ranks 0-1, continuous, every 1,024 cycles; 50 (4.0%) were dropped; \
200 (16.0%) were not in the program.
20.0% of the samples have no line. Compile with nvcc -lineinfo, which does not change the code; \
for a library, see --by instruction.

share  samples  function    line       stall reasons                  source (top 3 of 4)
50.0%      500  sweep(int)  a.cu:5     long_scoreboard 80%, wait 20%  =in[i];
25.0%      250  sweep(int)  f.cuh:3    new_reason 100%                sin(x)
20.0%      200  gemm        (no line)  barrier 100%

stall reason     the sampled warp
long_scoreboard  waits for a load from global or local memory, made here or earlier
wait             waits a fixed time for an earlier result: a chain of dependent instructions
barrier          waits at __syncthreads for the block's other warps
""",
        "",
    )


def test_json_and_csv_hold_data_alone_and_no_formula(it, run):
    first, *rest = json.loads(run("hotspots", it.job, "--json", "--function", "sweep")[1])
    assert (first["source"], first["share"], first["stall_share"]) == ("=in[i];", 0.625, 0.8)
    assert (first["stall"], first["samples_wait"], len(rest)) == ("long_scoreboard", 100, 2)
    (row,) = csv.DictReader(run("hotspots", it.job, "--csv", "--top", "1")[1].splitlines())
    assert (row["file"], row["source"]) == ("/src/a.cu", "'=in[i];")


def test_without_samples_it_says_what_to_do(it, run):
    assert "has 'nothing' in its name" in run("hotspots", it.job, "--function", "nothing")[1]
    it.job.rows["gpu/pc_samples"].clear()
    assert "lower --pc-period" in run("hotspots", it.job)[1]
    it.job.rows["gpu/pc_sampling"].clear()
    assert "--pc-sampling continuous" in run("hotspots", it.job)[1]
    assert run("hotspots", it.job, "--json")[:2] == (0, "[]\n")
    it.job.add("notes", rank=1, text="no PC samples are recorded: forbidden")
    told = "Note, rank 1: no PC samples are recorded: forbidden\nNo PC samples.\n"
    assert run("hotspots", it.job) == (0, told, "")


def test_the_columns_that_every_trace_has_are_enough(run):
    (row,) = json.loads(run("hotspots", small_job(), "--by", "outer-line", "--json")[1])
    assert (row["function"], row["samples"], row["stall_share"]) == ("sweep(int)", 100, 0.75)
    assert run("cubins", small_job())[1].startswith("No cubins")


def test_cubins_are_extracted_and_nothing_else_is_overwritten(it, run, tmp_path):
    assert run("cubins", it.job, "-o", "a/b")[0] == run("cubins", it.job, "-o", "a/b")[0] == 0
    written = {path.name: path.read_bytes() for path in (tmp_path / "a/b").iterdir()}
    assert written == {
        "fffffffffffffffe.cubin": b"\x7fELF one!",
        "00000abc.cubin": b"\x7fELF two",
    }
    (tmp_path / "a/b/00000abc.cubin").write_text("mine")
    status, _, err = run("cubins", it.job, "-o", "a/b")
    assert (status, "is not this cubin" in err) == (1, True)
    assert "cannot write t.h5/" in run("cubins", it.job, "-o", "t.h5")[2]
    it.cubins[0]["bytes"] = 1 << 60
    assert "damaged" in run("cubins", it.job, "-o", "c")[2]


def launched(it):
    it.first["call"] = it.job.cuda(0, "cudaLaunchKernel", 10, 20)


def lossy(it):
    it.sampler["total"] += 1
    it.job.add("losses", rank=0, what="gpu/pc_samples", count=1)


FAULTS = [
    (None, lambda it: None),
    (None, lambda it: (launched(it), it.sampler.update(mode="serialized"))),
    (None, lossy),
    ("sample-lines", lambda it: it.first.update(file="")),
    ("sample-lines", lambda it: it.first.update(outer_line=0)),
    ("sample-lines", lambda it: it.bare.update(source="x")),
    ("sample-lines", lambda it: it.bare.update(outer_file="a.cu", outer_line=1)),
    ("sample-launches", launched),
    ("samples-add-up", lambda it: it.sampler.update(non_user=199)),
    ("cubins-stored-once", lambda it: it.cubins[1].update(first=1)),
    ("cubins-stored-once", lambda it: it.cubins[1].update(bytes=9)),
    (
        "cubins-stored-once",
        lambda it: (it.cubins[1].update(crc=-2, bytes=9), it.job.add("gpu/cubin_words")),
    ),
]
RULES = [rule for rule, _ in FAULTS if rule]


@pytest.mark.parametrize(("rule", "plant"), FAULTS)
def test_each_planted_fault_breaks_its_rule_alone(it, tmp_path, rule, plant):
    plant(it)
    assert list(it.job.broken_rules(tmp_path)) == ([rule] if rule else [])
