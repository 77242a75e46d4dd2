"""Generated samples in real cubins, through the mock CUPTI and the real library."""

import json
import os
import random
import shutil

import h5py
import pytest

import ranktrace
from lines import cubin_files
from lines.marks import MARKS
from lines.scripted import cubin, everywhere, run, sample
from traced_jobs import BUILD, RANKTRACE, Trace, cached, execute, program

WITH_LINES = ["lines", "turing", "debug"]


def of_cubin(trace, path):
    with ranktrace.open(trace.path) as opened:
        rows = range(opened.length("gpu/cubins"))
        (row,) = (row for row in rows if ranktrace.cubin_bytes(opened, row) == path.read_bytes())
    return trace["gpu/pc_samples"].query(f"cubin == {row}")


def lines(rows, prefix=""):
    return set(zip(*(rows[prefix + name] for name in ("file", "line", "source"))))


def only_note(trace):
    (text,) = trace["notes"].text
    return text


@pytest.fixture(scope="module")
def trace(tmp_path_factory):
    """Every instruction of every cubin, each unloaded before the next is loaded."""
    steps = [
        step for name in (*WITH_LINES, "bare") for step in (*everywhere(cubin(name)), "unload")
    ]
    return run(tmp_path_factory.mktemp("everywhere"), steps).trace


@pytest.mark.parametrize("name", WITH_LINES)
def test_every_instruction_has_the_line_that_cupti_gives_it(trace, name):
    data, rows = cubin(name).read_bytes(), of_cubin(trace, cubin(name))
    compared = 0
    for function, (_, size) in cubin_files.functions(cubin(name)).items():
        for row in rows[rows.function == function].itertuples():
            theirs = cubin_files.line_by_cupti(data, function, row.pc_offset)
            assert (row.file, row.line) == theirs, (function, row.pc_offset, size)
            compared += 1
    assert compared > 300


@pytest.mark.parametrize("name", WITH_LINES)
def test_marked_lines_are_found_with_their_text(trace, name):
    rows = of_cubin(trace, cubin(name))
    for function, marks in [
        ("planted", ["before", "planted", "after"]),
        ("memory_bound", ["memory"]),
        ("compute_bound", ["compute"]),
    ]:
        assert {MARKS[mark] for mark in marks} <= lines(rows[rows.function == function])
    assert MARKS["called"] in lines(rows[rows.function.str.contains("call")])


@pytest.mark.parametrize("name", ["lines", "turing"])
def test_inlined_code_has_the_line_of_its_outermost_call(trace, name):
    rows = of_cubin(trace, cubin(name))
    inlined = rows.file == MARKS["innermost"].file
    for function in ("inlining", "calling"):
        own = rows[inlined & (rows.function == function)]
        assert lines(own) == {MARKS["innermost"], MARKS["middle"]}
        assert lines(own, "outer_") == {MARKS[function]}
    plain = rows[rows.function == "planted"]
    assert list(plain.outer_line) == list(plain.line)


def test_a_cubin_without_line_information_is_named_as_the_cause(trace):
    assert lines(of_cubin(trace, cubin("bare"))) == {("", 0, "")}
    assert "-lineinfo" in only_note(trace)


def test_the_commands_show_the_planted_line_and_extract_the_cubins(trace, tmp_path):
    shown = execute([RANKTRACE, "hotspots", trace.path, "--function", "plant", "--json"], tmp_path)
    first = json.loads(shown.stdout)[0]
    assert (first["file"], first["line"], first["source"]) == MARKS["planted"]
    assert execute([RANKTRACE, "cubins", trace.path, "-o", "out"], tmp_path).returncode == 0
    written = sorted(path.read_bytes() for path in (tmp_path / "out").iterdir())
    assert written == sorted(cubin(name).read_bytes() for name in (*WITH_LINES, "bare"))


def test_a_cubin_is_kept_once_for_the_job_and_only_if_it_has_samples(tmp_path):
    """Rank 1 uses the second GPU, so each rank has one to sample."""
    first = [f"load {cubin('bare')}", *everywhere(cubin("lines")), *everywhere(cubin("lines"))]
    second = ["context 2", *everywhere(cubin("lines")), *everywhere(cubin("turing"))]
    job = run(tmp_path, first, second)
    assert len(job.trace["gpu/cubins"]) == 2
    shared = of_cubin(job.trace, cubin("lines"))
    assert set(zip(shared["rank"], shared["count"])) == {(0, 2), (1, 1)}
    assert set(of_cubin(job.trace, cubin("turing"))["rank"]) == {1}


def test_a_killed_job_is_recovered_with_its_lines(tmp_path):
    job = run(tmp_path, [*everywhere(cubin("lines")), "unload", "kill"])
    assert MARKS["planted"] in lines(of_cubin(job.recover(), cubin("lines")))


def test_serialized_samples_name_their_launch(tmp_path):
    steps = [f"load {cubin('lines')}"]
    for count in (3, 1, 7):
        steps += ["launch planted", sample("planted", 512, count), sample("planted", 512, count)]
    trace = run(tmp_path, steps, mode="serialized").trace
    assert trace.rows("gpu/pc_samples", "call", "count") == [(0, 6), (1, 2), (2, 14)]
    assert list(trace["gpu/kernels"].call) == [0, 1, 2]


@pytest.mark.parametrize("known_by", ["its launch", "its cubin"])
def test_a_nccl_kernel_is_never_serialized(tmp_path, known_by):
    """The program fails if one is."""
    (tmp_path / "nccl.cubin").write_bytes(b"\0_Z23ncclDevKernel_AllReducev\0")
    steps = [f"load {cubin('lines')}", "launch planted", sample("planted", 512, 5)]
    if known_by == "its cubin":
        steps += ["load nccl.cubin", f"load {cubin('lines')}", "launch nccl_by_another_name"]
    else:
        steps += ["launch _Z23ncclDevKernel_AllReducev"]
    steps += ["launch planted", sample("planted", 512, 9)]
    trace = run(tmp_path, steps, mode="serialized").trace
    assert trace.rows("gpu/pc_sampling", "mode", "total") == [("serialized", 5), ("continuous", 9)]
    assert trace.rows("gpu/pc_samples", "call", "count") == [(-1, 9), (0, 5)]
    assert trace["notes"].text.str.contains("continuous, not serialized").any()


def test_serializing_ends_when_a_module_may_replace_another(tmp_path):
    steps = [f"load {cubin('lines')}", "launch planted", sample("planted", 512, 5), "unload"]
    steps += [f"load {cubin('turing')}", "launch planted", sample("planted", 512, 9)]
    trace = run(tmp_path, steps, mode="serialized").trace
    assert trace.rows("gpu/pc_samples", "call", "cubin", "count") == [(-1, 1, 9), (0, 0, 5)]
    assert "after another was unloaded" in only_note(trace)


def test_a_module_that_is_first_seen_when_it_is_sampled_has_lines(tmp_path):
    steps = [f"use {cubin('lines')}", *everywhere(cubin("lines"))[1:]]
    assert MARKS["planted"] in lines(of_cubin(run(tmp_path, steps).trace, cubin("lines")))


def test_the_period_and_the_buffers_reach_cupti_and_lost_samples_are_counted(tmp_path):
    steps = [f"load {cubin('lines')}", "launch planted", sample("planted", 512, 50), "lose 7 20"]
    flags = ["--pc-period", "2048", "--pc-buffer", "64MiB", "--pc-scratch", "2MiB"]
    job = run(tmp_path, [*steps, "settings"], flags=flags)
    assert job.result.stdout.split() == ["0", "11", str(64 << 20), str(2 << 20)]
    columns = "period_cycles", "total", "dropped", "non_user"
    assert job.trace.rows("gpu/pc_sampling", *columns) == [(2048, 77, 7, 20)]
    assert job.trace.rows("losses", "what", "count") == [("gpu/pc_samples", 7)]


def test_sampling_starts_again_after_an_overflow(tmp_path):
    steps = [f"load {cubin('lines')}", "launch planted", sample("planted", 512, 2), "unload"]
    steps += ["overflow", sample("planted", 512, 100), "unload"]
    trace = run(tmp_path, [*steps, "launch planted", sample("planted", 512, 3)]).trace
    assert trace.rows("gpu/pc_sampling", "total", "overflows") == [(5, 1)]
    assert trace.rows("losses", "what", "count") == [("gpu/pc_samples", -1)]
    assert "RANKTRACE_PC_BUFFER" in only_note(trace)


def test_a_cubin_that_has_no_room_costs_only_its_lines(tmp_path):
    trace = run(tmp_path, everywhere(cubin("lines")), flags=["--pc-cubins", "1KiB"]).trace
    assert set(trace.rows("gpu/pc_samples", "cubin", "line", "count")) == {(-1, 0, 1)}
    assert "RANKTRACE_PC_CUBINS" in only_note(trace)


def test_damaged_cubins_cost_only_their_own_lines(tmp_path):
    rng, whole = random.Random(5), cubin("lines").read_bytes()
    parts = [(0, 64), (len(whole) - 2048, 2048)] + [
        (start, size)
        for name, _, start, size, _ in cubin_files.sections(whole)
        if name.endswith((".debug_line", ".symtab"))
    ]
    steps = []
    for number in range(40):
        data = bytearray(whole if number % 8 else whole[: rng.randrange(1, len(whole))])
        start, size = rng.choice(parts)
        for place in (start + rng.randrange(size) for _ in range(6)):
            data[place : place + 1] = rng.randbytes(1)
        (tmp_path / f"{number}.cubin").write_bytes(data)
        steps += [f"load {number}.cubin", "launch planted", sample("planted", 512)]
    trace = run(tmp_path, [*steps, *everywhere(cubin("turing"))]).trace
    assert len(trace["gpu/cubins"]) == 41
    assert MARKS["planted"] in lines(of_cubin(trace, cubin("turing")))


def test_only_the_text_that_was_compiled_is_shown(tmp_path):
    """One file is edited without changing its size, and one becomes a pipe that nobody writes."""
    names = "kept", "edited", "piped", "gone"
    for number, name in enumerate(names):
        text = f"__device__ void {name}(volatile int *p) {{ p[{number}] = p[9] + 1; }}\n"
        (tmp_path / f"{name}.cuh").write_text(text)
    source = "".join(f'#include "{name}.cuh"\n' for name in names)
    source += (
        'extern "C" __global__ void planted(int *p) {kept(p); edited(p); piped(p); gone(p);}\n'
    )
    (tmp_path / "main.cu").write_text(source)
    program("tests/lines/lines.cubin")
    built = execute([cached("NVCC"), "-cubin", "-arch=sm_80", "-lineinfo", "main.cu"], tmp_path)
    assert built.returncode == 0, built.stderr
    edited = tmp_path / "edited.cuh"
    edited.write_text(edited.read_text().replace("+ 1", "+ 2"))
    os.utime(edited, (0, edited.stat().st_mtime + 5))
    for name in ("piped", "gone"):
        (tmp_path / f"{name}.cuh").unlink()
    os.mkfifo(tmp_path / "piped.cuh")

    trace = run(tmp_path, everywhere(tmp_path / "main.cubin")).trace
    texts = {file.rpartition("/")[2]: text for file, _, text in lines(trace["gpu/pc_samples"])}
    kept = (tmp_path / "kept.cuh").read_text().strip()
    assert [texts[f"{name}.cuh"] for name in names] == [kept, "", "", ""]
    assert "not what the compiler saw" in only_note(trace)


def test_without_the_symbolizer_samples_keep_their_function_and_cubin(tmp_path):
    run(tmp_path, everywhere(cubin("lines")), flags=["--merge", "later"])
    for part in ("bin/ranktrace", "lib/ranktrace/writer"):
        (tmp_path / part).parent.mkdir(parents=True)
        shutil.copy(BUILD / part, tmp_path / part)
    result = execute([tmp_path / "bin/ranktrace", "recover", "spool", "-o", "bare.h5"], tmp_path)
    assert result.returncode == 0, result.stderr
    trace = Trace(tmp_path / "bare.h5").check()
    assert lines(of_cubin(trace, cubin("lines"))) == {("", 0, "")}
    assert trace["notes"].text.str.contains("symbolizer is missing").any()


def test_the_start_of_sampling_is_overhead_and_a_long_one_is_said_first(tmp_path):
    trace = run(tmp_path, [f"load {cubin('lines')}", "launch planted", "launch planted"]).trace
    assert list(trace["gpu/overhead"].kind) == ["pc_sampling"]

    def kinds_with_share(share):
        with h5py.File(trace.path, "r+") as file:
            row = file["gpu/overhead"][0]
            row["end"] = row["start"] + share * file["ranks"][0]["recorded_until"]
            file["gpu/overhead"][0] = row
        with ranktrace.open(trace.path) as opened:
            return list(ranktrace.findings(opened).kind)

    assert "overhead" not in kinds_with_share(0.01)
    assert kinds_with_share(0.1)[0] == "overhead"
