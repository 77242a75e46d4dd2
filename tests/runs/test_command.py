"""The `ranktrace` program, and the pages that are derived from it."""

import re
import shutil

import h5py
import pytest

from traced_jobs import LIBRARY, RANKTRACE, ROOT, execute, program, traced


def test_flags_become_the_variables_that_the_library_reads(tmp_path):
    flags = ["--gpu", "--pc-sampling", " Continuous ", "--max-spool=2 GiB", "-o", "x y.h5"]
    lines = execute([RANKTRACE, "run", *flags, "env"], tmp_path, LD_PRELOAD="libm.so.6").stdout
    seen = dict(line.split("=", 1) for line in lines.splitlines() if re.match("RANK|LD_PRE", line))
    assert re.fullmatch(r".*libranktrace\.so:libm\.so\.6", seen.pop("LD_PRELOAD"))
    assert re.fullmatch(r"\d+:\d{19}", seen.pop("RANKTRACE_RUN"))
    del seen["RANKTRACE_PYTHON"]
    assert seen == {
        "RANKTRACE_GPU": "on",
        "RANKTRACE_PC_SAMPLING": " Continuous ",
        "RANKTRACE_MAX_SPOOL": "2 GiB",
        "RANKTRACE_OUTPUT": "x y.h5",
    }


CUDA, NVTX, NCCL = "CUDA_INJECTION64_PATH", "NVTX_INJECTION64_PATH", "NCCL_PROFILER_PLUGIN"
OURS = {CUDA: str(LIBRARY), NVTX: str(LIBRARY), NCCL: str(LIBRARY)}
THEIRS = {CUDA: "/opt/a.so", NVTX: "/opt/b.so", NCCL: "example"}
CHAINED = "RANKTRACE_NCCL_PLUGIN"


@pytest.mark.parametrize(
    ("flags", "before", "after"),
    [
        ([], {}, OURS),
        (["--nvtx=off"], {"RANKTRACE_GPU": "no"}, {NCCL: OURS[NCCL]}),
        (["--gpu=off", "--nccl=off"], OURS, {NVTX: OURS[NVTX]}),
        ([], THEIRS, {**THEIRS, NCCL: OURS[NCCL], CHAINED: "example"}),
        ([], {**OURS, CHAINED: "example"}, {**OURS, CHAINED: "example"}),
        (["--nccl=off"], THEIRS, THEIRS),
        (["--nccl=off"], {**OURS, CHAINED: "x"}, {**OURS, NCCL: "x", CHAINED: "x"}),
    ],
)
def test_cuda_nvtx_and_nccl_are_given_the_library(tmp_path, flags, before, after):
    program("tests/replay/player")  # built wherever there is CUPTI
    lines = execute([RANKTRACE, "run", *flags, "env"], tmp_path, **before).stdout.splitlines()
    names = tuple(f"{name}=" for name in (*OURS, CHAINED))
    assert dict(line.split("=", 1) for line in lines if line.startswith(names)) == after


@pytest.mark.parametrize(
    ("words", "status", "cause"),
    [
        ([], 2, "command is missing"),
        (["frob\x1b[2J"], 2, "frob\\x1b[2J"),
        (["run"], 2, "program to run is missing"),
        (["run", "--pc-samplng", "on", "true"], 2, "the nearest is --pc-sampling"),
        (["run", "--pc-sampling", "often", "true"], 2, "off|continuous|serialized"),
        (["run", "--max-spool", "1,5G", "true"], 2, "a size such as"),
        (["run", "--output", "--", "true"], 2, "--output needs a value"),
        (["run", "--meta", "size", "true"], 2, '--meta: "size" is not KEY=VALUE'),
        (["run", "--meta", " =3", "true"], 2, "has no key"),
        (["run", *["--meta", "k=" + "v" * 3000] * 2, "true"], 2, "at most 4095 bytes"),
        (["run", "--", "./absent"], 1, "No such file"),
        (["recover", "."], 2, "-o TRACE is missing"),
        (["recover", ".", "-o", "t.h5"], 1, "no spool was found"),
        (["recover", "absent", "-o", "t.h5"], 1, "cannot read absent"),
        (["check", "absent.h5"], 1, "absent.h5"),
    ],
)
def test_a_wrong_call_gets_one_line_that_names_the_cause(tmp_path, words, status, cause):
    result = execute([RANKTRACE, *words], tmp_path)
    (line,) = result.stderr.splitlines()
    assert (result.returncode, cause in line) == (status, True), line


@pytest.mark.parametrize(("page", "what"), [("format.md", "tables"), ("options.md", "options")])
def test_the_docs_hold_the_current_reference(page, what):
    reference = execute([RANKTRACE, "reference", what], ROOT).stdout
    assert "|---|" in reference
    assert reference in (ROOT / "docs" / page).read_text()


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    command = [program("tests/programs/messages"), "ring", 100]
    return traced(tmp_path_factory.mktemp("ring"), 4, *command).trace.path


def test_plain_h5py_reads_one_rank_by_the_index(path):
    with h5py.File(path) as file:
        assert (file.attrs["format"], file.attrs["format_version"]) == ("ranktrace", 1)
        names = file["strings"].asstr()[:]
        first, last = file["index/mpi/calls"][3:5]
        calls = file["mpi/calls"][first:last]
        assert file["mpi/calls"].id.get_storage_size() < file["mpi/calls"].nbytes / 4
    assert set(calls["rank"]) == {3}
    assert list(names[calls["name"][:3]]) == ["MPI_Init", "MPI_Irecv", "MPI_Isend"]


@pytest.mark.skipif(not shutil.which("h5dump"), reason="needs h5dump")
def test_h5dump_reads_all_of_it(path):
    result = execute(["h5dump", path], path.parent)
    assert (result.returncode, result.stderr) == (0, "")
    assert '"MPI_Waitall"' in result.stdout
