"""Python frames in the stacks of MPI calls are those that the interpreter itself names."""

import ast
import shutil
from pathlib import Path

import pytest

from python_stacks import paths, python_part, witnessed
from traced_jobs import BUILD, execute, open_mpi_version, program, traced

HERE = Path(__file__).resolve().parent
READABLE = ["3.9", "3.10", "3.11", "3.12", "3.13"]


def interpreter(version):
    """The one that .ci/pythons has installed, or else one on the PATH."""
    for python in BUILD / f"pythons/{version}/bin/python", shutil.which(f"python{version}"):
        if python and Path(python).exists() and not execute([python, "-V"], HERE).returncode:
            return Path(python)
    return pytest.skip(f"there is no Python {version}: .ci/pythons installs it")


# The tests of one version share their jobs, so they stay with one worker.
@pytest.fixture(
    scope="module",
    params=[pytest.param(v, marks=pytest.mark.xdist_group(f"python{v}")) for v in READABLE],
)
def python(request):
    return interpreter(request.param)


def job(folder, *command, flags=("--stacks",), **env):
    *start, script = command
    caller = program("tests/frames/libframes_caller.so")
    return traced(folder, 1, *start, HERE / script, caller, flags=flags, **env)


def stacks_of(run, names=("MPI_Barrier",)):
    calls, known = run.trace["mpi/calls"], paths(run.trace)
    calls = calls[calls.name.isin(names)].sort_values("start", kind="stable")
    return [known[leaf] for leaf in calls["stack"]]


def by_label(run):
    """For each label, the pairs of a call's stack and the frames that the witness saw."""
    stacks, seen, pairs = stacks_of(run), witnessed(run), {}
    assert len(stacks) == len(seen)
    for stack, (label, frames) in zip(stacks, seen):
        pairs.setdefault(label, []).append((stack, frames))
    return pairs


@pytest.fixture(scope="module")
def own(python, tmp_path_factory):
    run = job(tmp_path_factory.mktemp("own"), python, "own_frames.py")
    assert run.trace["notes"].empty
    return by_label(run)


@pytest.mark.parametrize(
    "place",
    [
        *("functions", "generators", "coroutines", "threads", "callback", "through C"),
        *("exceptions", "specialised", "tracer", "reused", "names", "long code", "recursion"),
        "thrown",
        "at exit",
    ],
)
def test_every_frame_has_its_function_file_and_line(own, place):
    for stack, frames in own[place]:
        assert python_part(stack) == frames
        assert stack[-1].function == "barrier"


def test_native_frames_stand_between_the_python_frames_that_they_join(own):
    ((stack, _),) = own["callback"]
    names = [frame.function.split(".")[-1] for frame in stack]
    order = ["<module>", "through_c", "call_back", "called_back", "innermost", "barrier"]
    assert [name for name in names if name in order] == order


def test_python_frames_take_the_place_of_the_evaluation_function(own):
    # While 3.9 throws into a generator that delegates, it knows nothing of the frames outside.
    stacks = [stack for place in own.keys() - {"thrown"} for stack, _ in own[place]]
    names = {frame.function for stack in stacks for frame in stack}
    assert not [name for name in names if name.startswith("_PyEval_EvalFrameDefault")]


def test_a_stack_that_is_too_deep_keeps_its_inner_frames_and_is_marked(own):
    ((stack, frames),) = own["too deep"]
    kept = python_part(stack)
    assert stack[0].kind == "cut"
    assert 30 < len(kept) < len(frames)
    assert kept == frames[-len(kept) :]


def test_line_tables_are_decoded_as_the_interpreter_does(python):
    decoder = program("tests/frames/libframes_lines.so")
    result = execute([python, HERE / "line_tables.py", decoder], HERE)
    assert result.returncode == 0, result.stderr
    assert int(result.stdout) > 10000


@pytest.mark.parametrize("stacks", [False, True])
def test_the_call_site_of_mpi4py_is_the_python_line(python, tmp_path, stacks):
    if not open_mpi_version() or execute([python, "-c", "import mpi4py"], HERE).returncode:
        pytest.skip("there is no mpi4py for this Python and this MPI")
    run = job(tmp_path, python, "with_mpi4py.py", flags=[f"--stacks={stacks}"])
    found = stacks_of(run, ["MPI_Barrier", "MPI_Bcast"])
    expected = [frames if stacks else frames[-1:] for _, frames in witnessed(run)]
    assert [python_part(stack) for stack in found] == expected
    assert {stack[-1].kind for stack in found} == {"python"}


@pytest.fixture(scope="module")
def borrowed(python, tmp_path_factory):
    """By label, the stacks of the workers' calls, and what the witness saw."""
    run = job(tmp_path_factory.mktemp("borrowed"), python, "borrowed_frames.py")
    seen, stacks = dict(witnessed(run)), stacks_of(run)
    *single, last = (label for label in seen if label not in (None, "hook"))
    found = {label: [stack] for label, stack in zip(single, stacks)}
    return {**found, last: stacks[len(single) :]}, seen


@pytest.mark.parametrize("case", ["joined", "awaited", "backward"])
def test_a_worker_borrows_the_frames_of_the_thread_that_waits_for_it(borrowed, case):
    stacks, seen = borrowed
    (stack,) = stacks[case]
    assert python_part(stack[: len(seen[case])], borrowed=True) == seen[case]
    assert {frame.kind for frame in stack[len(seen[case]) :]} <= {"native", "inlined"}
    assert [frame.function for frame in stack[-2:]] == ["worker", "barrier"]


@pytest.mark.parametrize("case", ["not awaited", "background", "no pass", "two passes"])
def test_nothing_is_borrowed_in_doubt(borrowed, case):
    (stack,) = borrowed[0][case]
    assert stack[-1].function == "barrier"
    assert "python" not in {frame.kind for frame in stack}


def test_a_hook_has_its_own_frames_under_the_borrowed_ones(borrowed):
    stacks, seen = borrowed
    (stack,) = stacks["around hook"]
    assert python_part(stack, borrowed=True) == seen["around hook"]
    assert python_part(stack) == seen["hook"]


def test_threads_and_code_that_come_and_go_give_no_wrong_line(borrowed):
    stacks, seen = borrowed
    found = [python_part(stack, borrowed=True) for stack in stacks["churn"]]
    assert found.count(seen["churn"]) + found.count([]) == len(found) == 2000
    assert seen["churn"] in found


@pytest.fixture(scope="module")
def restless(python, tmp_path_factory):
    flags = "--stacks", "--cpu-sampling=10kHz"
    return job(tmp_path_factory.mktemp("restless"), python, "restless.py", flags=flags)


def test_samples_in_the_middle_of_calls_and_returns_have_possible_lines(restless):
    # Each function's first and last line, and the line from which it is called.
    source = (HERE / "restless.py").read_text()
    spans = {f.name: (f.lineno, f.end_lineno) for f in ast.parse(source).body if hasattr(f, "name")}
    lines = dict(enumerate(source.splitlines(), 1))
    known, met = paths(restless.trace), set()
    for leaf in set(restless.trace["cpu/samples"].query("state == 'sampled'")["stack"]):
        frames = [frame for frame in python_part(known[leaf]) if frame[1].endswith("restless.py")]
        for (_, _, called_at), (function, _, line) in zip(frames, frames[1:]):
            first, last = spans[function]
            assert line == 0 or first <= line <= last, frames
            assert f"{function}(" in lines[called_at], frames
            met.add(function)
    assert met >= {"work", "down", "numbers", "made"}


def test_a_daemon_thread_may_call_while_the_interpreter_is_taken_down(restless):
    first, *later = (python_part(stack) for stack in stacks_of(restless))
    assert [function for function, _, _ in first][-1] == "linger"
    assert all(frames in (first, []) for frames in later)
    assert [] in later


def test_an_interpreter_that_is_loaded_after_the_start_is_found(tmp_path):
    home = interpreter("3.12").resolve().parents[1]
    library = home / "lib/libpython3.12.so.1.0"
    if not library.exists():
        pytest.skip(f"there is no {library}")
    host = program("tests/frames/frames_host")
    pairs = by_label(job(tmp_path, host, library, "own_frames.py", PYTHONHOME=home))
    for stack, frames in pairs["generators"] + pairs["threads"]:
        assert python_part(stack) == frames


@pytest.mark.parametrize(
    ("version", "cause"), [("3.14", "this is Python 3.14"), ("3.13t", "free-threaded")]
)
def test_an_interpreter_that_cannot_be_read_gives_native_frames_and_a_note(
    tmp_path, version, cause
):
    run = job(tmp_path, interpreter(version), "borrowed_frames.py")
    (note,) = run.trace["notes"].text
    assert note.startswith("no Python frames: ")
    assert cause in note
    assert any(cause in line for line in run.said)
    frames = run.trace["stacks"]
    assert "python" not in set(frames.kind)
    assert {"barrier", "_PyEval_EvalFrameDefault"} <= set(frames.function)
