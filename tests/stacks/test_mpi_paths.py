"""The stacks of MPI calls from optimised C, C++ and Fortran."""

import ctypes.util
import re
import shutil
import subprocess

import pytest

from known_stacks import SOURCES, frames, marks, needs_libdw, path, paths, stacks_of
from traced_jobs import program, traced

pytestmark = needs_libdw

EXCHANGE = "exchange prepare meet"


def run(folder, *words, name="paths", ranks=1, stacks=True, **env):
    built = program(f"tests/stacks/{name}")
    return traced(folder, ranks, built, *words, RANKTRACE_STACKS=stacks, **env)


def barriers(trace):
    return paths(trace, "MPI_Barrier")


def first_stack(trace, name="MPI_Barrier"):
    return frames(trace, stacks_of(trace, name).iloc[0])


@pytest.fixture(params=["libunwind", "own rules"])
def unwinder(request, tmp_path):
    """The variables of a job on a machine with libunwind, or with none that can be loaded."""
    if request.param == "libunwind":
        return {}
    (tmp_path / "libunwind.so.8").touch()
    return {"LD_LIBRARY_PATH": tmp_path}


def test_all_ranks_share_one_tree_with_the_right_lines(tmp_path, unwinder):
    trace = run(tmp_path, "branches", ranks=2, **unwinder).trace
    assert barriers(trace) == {f"main first solve {EXCHANGE}": 6, f"main second {EXCHANGE}": 2}
    assert stacks_of(trace, "MPI_Barrier").nunique() == 2
    assert paths(trace, "MPI_Init_thread") == paths(trace, "MPI_Finalize") == {"main": 2}
    stack = first_stack(trace)
    assert stack.function.iloc[0] == "_start"
    assert list(zip(stack.function, stack.kind))[-4:] == [
        ("solve", "native"),
        ("exchange", "native"),
        ("prepare", "inlined"),
        ("meet", "inlined"),
    ]
    assert set(stack.file[-4:]) == {str(SOURCES / "paths.c")}
    assert trace["notes"].empty


def test_the_call_site_alone_has_its_inlined_frames(tmp_path):
    trace = run(tmp_path, "branches", stacks=False).trace
    assert barriers(trace) == {EXCHANGE: 4}
    assert len(first_stack(trace)) == 3


def test_split_debug_information_is_followed(tmp_path):
    trace = run(tmp_path, "branches", name="paths_split").trace
    assert barriers(trace) == {f"main first solve {EXCHANGE}": 3, f"main second {EXCHANGE}": 1}


def test_cxx_names_are_demangled_and_exceptions_still_work(tmp_path):
    trace = run(tmp_path, name="paths_cxx").trace
    assert paths(trace, "MPI_Allreduce") == {"main advance run lambda total": 1}
    assert list(first_stack(trace).function[-2:]) == [
        "solver::advance(solver::Step&)",
        "solver::Guard::~Guard()",
    ]
    *_, advance, method, closure, template = first_stack(trace, "MPI_Allreduce").function
    assert (advance, method) == ("solver::advance(solver::Step&)", "solver::Smooth::run(int)")
    assert closure.startswith("solver::Smooth::run(int)::")
    assert template == "void solver::total<int>(int&)"


@pytest.mark.parametrize("interface", ["mpi", "mpi_f08"])
def test_fortran_has_its_own_names_and_lines(tmp_path, interface):
    trace = run(tmp_path, name=f"paths_{interface}").trace
    assert barriers(trace) == {"first solve exchange meet": 1, "second exchange meet": 1}
    assert list(first_stack(trace).function[-4:]) == ["paths", "solve", "exchange", "meet"]


def test_mpi_is_left_out_between_a_call_and_its_callback(tmp_path):
    assert barriers(run(tmp_path, "callback").trace) == {f"main callback on_delete {EXCHANGE}": 1}


def test_recursion_keeps_every_level(tmp_path):
    trace = run(tmp_path, "recursion", 400).trace
    assert barriers(trace) == {f"main recursion {'descend ' * 400}bottom {EXCHANGE}": 1}


def test_a_stack_that_is_too_deep_keeps_its_inner_end_and_says_so(tmp_path, unwinder):
    trace = run(tmp_path, "recursion", 5000, **unwinder).trace
    assert list(first_stack(trace).kind[:2]) == ["cut", "native"]
    (kept,) = barriers(trace)
    assert re.fullmatch(rf"(descend ){{500,512}}bottom {EXCHANGE}", kept)


def test_code_without_unwind_tables_keeps_its_call_site(tmp_path, unwinder):
    trace = run(tmp_path, "branches", name="paths_without_tables", **unwinder).trace
    assert barriers(trace) == {EXCHANGE: 4}
    assert list(first_stack(trace).kind) == ["cut", "native", "inlined", "inlined"]


def test_past_the_limit_of_the_tree_a_call_keeps_its_line(tmp_path):
    trace = run(tmp_path, "maze", 3000).trace
    rows = stacks_of(trace, "MPI_Barrier")
    assert len(frames(trace, rows.iloc[2000])) > 400
    assert list(frames(trace, rows.iloc[-1]).kind) == ["cut", "native", "inlined", "inlined"]
    assert path(trace, rows.iloc[-1]) == EXCHANGE
    assert trace["notes"].text.str.contains("keep only their innermost frame").any()


def test_threads_that_find_the_same_paths_at_once_share_them(tmp_path):
    trace = run(tmp_path, "threads").trace
    assert list(stacks_of(trace, "MPI_Barrier").value_counts()) == [4] * 64
    turns = {" ".join(re.findall("odd|even", words)) for words in barriers(trace)}
    assert len(turns) == 64


def with_libraries(folder, *words, **settings):
    for size in (256, 4096):
        shutil.copy(program(f"tests/stacks/librelay_{size}.so"), folder)
    job = run(folder, "libraries", *words, **settings)
    trace = job.trace
    if len(set(job.result.stdout.split()[-2:])) > 1:
        pytest.skip("the loader gave the libraries different addresses")
    return trace, trace["stacks"].loc[stacks_of(trace, "MPI_Barrier")]


@pytest.mark.parametrize("stacks", [True, False])
def test_libraries_that_took_turns_at_one_address_are_told_apart(tmp_path, stacks):
    trace, sites = with_libraries(tmp_path, stacks=stacks)
    assert barriers(trace) == {"main libraries entry relay" if stacks else "relay": 4}
    assert list(sites.function) == ["relay_256", "relay_4096"] * 2
    assert list(sites.module) == [str(tmp_path / f"lib{name}.so") for name in sites.function]


def test_a_file_that_was_removed_or_replaced_gives_no_other_files_lines(tmp_path):
    _, sites = with_libraries(tmp_path, 1)
    assert [name.split("+0x")[0] for name in sites.function[:2]] == [
        "librelay_256.so",
        "librelay_4096.so",
    ]
    assert set(sites.line) == {0}


def test_the_offsets_of_stripped_code_are_those_that_addr2line_takes(tmp_path):
    built = program("tests/stacks/paths")
    subprocess.run(["strip", "-o", tmp_path / "bare", built], check=True)
    stack = first_stack(traced(tmp_path, 1, "./bare", "branches", flags=["--stacks"]).trace)[-3:]
    assert list(stack.function) == [f"bare+{offset:#x}" for offset in stack.offset]
    places = subprocess.check_output(["addr2line", "-e", built, *map(hex, stack.offset)], text=True)
    lines = map(int, re.findall(r"paths\.c:(\d+)", places))
    assert [marks("paths.c")[line] for line in lines] == ["first", "solve", "meet"]


def test_a_killed_job_has_its_stacks(tmp_path):
    assert barriers(run(tmp_path, "killed").recover()) == {f"main killed solve {EXCHANGE}": 3}


@pytest.mark.parametrize("stacks", [True, False])
def test_libunwind_is_loaded_only_for_stacks_and_out_of_the_programs_sight(tmp_path, stacks):
    if not ctypes.util.find_library("unwind"):
        pytest.skip("libunwind is not installed")
    result = run(tmp_path, "guest", stacks=stacks).result
    assert (result.returncode, result.stdout) == (0, "loaded\n" if stacks else "not loaded\n")
