"""Time and samples by call path, on generated traces whose values are known beforehand."""

import csv
import io
import json

import pytest

import ranktrace
from generated_stacks import (
    INTERPRETER,
    TORCH,
    StackedTrace,
    by_path,
    in_torch,
    native,
    python,
)
from generated_trace import GeneratedTrace, small_job
from ranktrace.analysis import frames


@pytest.fixture
def job():
    return StackedTrace()


@pytest.fixture
def tree(job, tmp_path):
    def tree(*arguments, **options):
        with job.open(tmp_path) as trace:
            return ranktrace.call_paths(trace, *arguments, **options)

    return tree


def three_to_one(job):
    heavy = job.launch(job.stack("main", "heavy"), 300)
    light = job.launch(job.stack("main", "light"), 100, start=300)
    return heavy, light


def test_one_kernel_from_two_paths_is_split_in_both_directions(job, tree):
    three_to_one(job)
    assert list(by_path(tree(), "seconds", "self_seconds", "count", "share").items()) == [
        ("main", (400, 0, 2, 1)),
        ("main > heavy", (300, 0, 1, 0.75)),
        ("main > heavy > k", (300, 300, 1, 0.75)),
        ("main > light", (100, 0, 1, 0.25)),
        ("main > light > k", (100, 100, 1, 0.25)),
    ]
    assert list(by_path(tree(bottom_up=True), "seconds").items()) == [
        ("k", 400),
        ("k > heavy", 300),
        ("k > heavy > main", 300),
        ("k > light", 100),
        ("k > light > main", 100),
    ]


def test_work_without_a_stack_or_a_launch_is_shown_as_such(job, tree):
    job.launch(-1, 10)
    job.work("gpu/copies", 0, 0, 200, call=-1, kind="host_to_device")
    job.work("gpu/memsets", 0, 0, 3000, call=job.cuda(0, "cudaMemset", 0, 1, stack=job.stack("f")))
    assert by_path(tree(), "seconds") == {
        "f": 3000,
        "f > memset": 3000,
        "(no stack)": 210,
        "(no stack) > copy host_to_device": 200,
        "(no stack) > k": 10,
    }


def test_a_graph_node_shows_where_it_was_captured(job, tree):
    captured = job.cuda(0, "cudaLaunchKernel", 0, 1, stack=job.stack("main", "capture"))
    job.launch(job.stack("main", "replay"), 70, origin=captured)
    path = "main > replay > (graph node made at) > main > capture > k"
    assert by_path(tree(), "self_seconds")[path] == 70


def test_polls_go_to_their_own_stacks_without_the_time_between_them(job, tree):
    first, second = job.stack("main", "drain"), job.stack("main", "peek")
    polls = job.mpi(0, "MPI_Test", 0, 1000, stack=first, count=5, between=500)
    job.add("mpi/polls", rank=0, call=polls, name="MPI_Test", stack=first, count=3, inside_ns=300)
    job.add(
        "mpi/polls", rank=0, call=polls, name="MPI_Iprobe", stack=second, count=2, inside_ns=200
    )
    job.mpi(1, "MPI_Test", 0, 1000, stack=first, count=4, between=990)
    found = by_path(tree("mpi"), "seconds", "count")
    assert found["main"] == (510, 9)
    assert found["main > drain > MPI_Test"] == (310, 7)
    assert found["main > peek > MPI_Iprobe"] == (200, 2)


def test_serialized_samples_go_to_their_launch(job, tree):
    heavy, light = three_to_one(job)
    job.add("gpu/pc_sampling", rank=0, device=0, mode="serialized")
    job.pc_samples(10, call=heavy, file="k.cu", line=7, source="x += y;")
    job.pc_samples(90, call=light)
    job.pc_samples(5)
    found = by_path(tree("pc"), "samples", "estimate")
    assert found["main > heavy > k > x += y;"] == (10, False)
    assert found["main > light > k"] == (90, False)
    assert found["(no stack) > k"] == (5, False)


def test_continuous_samples_are_shared_out_within_their_rank(job, tree):
    three_to_one(job)
    job.launch(job.stack("main", "light"), 5, rank=1)
    job.launch(job.stack("main", "unsampled"), 5000, rank=2)
    job.pc_samples(80)
    job.pc_samples(1, rank=1)
    job.pc_samples(7, "device_function")
    found = by_path(tree("pc"), "samples", "estimate")
    assert found == {
        "main": (81, True),
        "main > heavy": (60, True),
        "main > heavy > k": (60, True),
        "main > light": (21, True),
        "main > light > k": (21, True),
        "(no launch of this function)": (7, False),
        "(no launch of this function) > device_function": (7, False),
    }
    upwards = by_path(tree("pc", bottom_up=True), "samples", "estimate")
    assert (upwards["k"], upwards["k > heavy"]) == ((81, False), (60, True))


def test_cpu_time_is_told_from_time_off_the_cpu(job, tree):
    line = [INTERPRETER, python("load")]
    job.cpu(job.stack(*line, INTERPRETER), 0, 10)
    inner = [in_torch("at::_ops::mm::call()"), in_torch("at::gemm"), native("sgemm", "/lib/b.so")]
    job.cpu(job.stack(*line, INTERPRETER, *inner), 10, 40)
    job.cpu(job.stack(*line, INTERPRETER, native("read", "/lib/libc.so.6")), 40, 540, "blocked")
    job.cpu(-1, 540, 600, "off")
    job.cpu(-1, 600, 601, "unsampled")
    assert by_path(tree("cpu"), "seconds", "self_seconds", "off_cpu_seconds", "count") == {
        "load": (40, 10, 500, 2),
        "load > aten::mm": (30, 0, 0, 1),
        "load > aten::mm > sgemm": (30, 30, 0, 1),
        "load > read": (0, 0, 500, 0),
        "load > read > (blocked)": (0, 0, 500, 0),
        "(no stack)": (1, 0, 60, 0),
        "(no stack) > (unsampled)": (1, 1, 0, 0),
        "(no stack) > (off CPU)": (0, 0, 60, 0),
    }


def training_step(job):
    top = [native("_start"), INTERPRETER, python("<module>", 30)]
    call = [INTERPRETER, python("_call_impl", file=f"{TORCH}/nn/modules/module.py")]
    addmm = [
        in_torch("at::_ops::addmm::call(at::Tensor const&)"),
        in_torch("torch::autograd::VariableType::addmm()"),
        in_torch("at::_ops::addmm::redispatch(c10::DispatchKeySet)"),
        in_torch("at::cuda::blas::gemm<float>()"),
        native("cublasSgemm_v2", "/env/lib/libcublas.so.13"),
    ]
    job.launch(job.stack(*top, python("step", 20), *call, python("forward", 9), *addmm), 300)
    loss = [python("forward", file=f"{TORCH}/nn/modules/loss.py"), in_torch("at::_ops::sum::call")]
    job.launch(job.stack(*top, python("score", 21), *call, *loss), 100)
    backward = [
        python("<module>", 30, borrowed=1),
        python("learn", 22, borrowed=1),
        python("backward", file=f"{TORCH}/_tensor.py", borrowed=1),
        native("start_thread", "/lib/libc.so.6"),
        in_torch("torch::autograd::Engine::thread_main()"),
        in_torch("torch::autograd::generated::AddmmBackward0::apply(std::vector<at::Tensor>&&)"),
        in_torch("at::_ops::mm::call()"),
    ]
    job.launch(job.stack(*backward), 600)
    return job


def test_machinery_folds_away_and_rows_get_their_phase(job, tree):
    training_step(job)
    assert by_path(tree(), "phase", "borrowed") == {
        "<module>": ("", True),
        "<module> > learn": ("backward", True),
        "<module> > learn > AddmmBackward0": ("backward", False),
        "<module> > learn > AddmmBackward0 > aten::mm": ("backward", False),
        "<module> > learn > AddmmBackward0 > aten::mm > k": ("backward", False),
        "<module> > step": ("forward", False),
        "<module> > step > forward": ("forward", False),
        "<module> > step > forward > aten::addmm": ("forward", False),
        "<module> > step > forward > aten::addmm > k": ("forward", False),
        "<module> > score": ("loss", False),
        "<module> > score > aten::sum": ("loss", False),
        "<module> > score > aten::sum > k": ("loss", False),
    }


def test_all_frames_shows_every_frame_by_its_own_name(job, tree):
    training_step(job)
    stored = {row["function"] for row in job.rows["stacks"]}
    assert set(tree(all_frames=True)["function"]) == {*stored, "k"}


def test_a_library_shows_as_the_function_that_the_program_called(job, tree):
    blas = "/opt/cuda/lib64/libcublas.so.13"
    job.launch(job.stack("main", native("cublasDgemm_v2", blas), native("inner", blas)), 5)
    job.launch(job.stack("solver+0x1234", native("libcublas.so.13+0xab", blas)), 3)
    job.launch(job.stack(in_torch("at::native::only_site()")), 1)
    assert [path for path in by_path(tree(), "seconds") if path.endswith("> k")] == [
        "main > cublasDgemm_v2 > k",
        "solver+0x1234 > libcublas.so.13 > k",
        "at::native::only_site() > k",
    ]


@pytest.mark.parametrize(
    ("program", "shown"),
    [
        ("/usr/bin/lmp", "main > run > exchange > memcpy > k"),
        ("/usr/lib/openfoam/bin/icoFoam", "main > run > exchange > memcpy > k"),
        ("/usr/local/bin/lmp", "main > run > k"),
        ("/home/ada/lmp", "main > run > k"),
    ],
)
def test_a_program_of_the_system_owns_the_systems_libraries(job, tree, program, shown):
    own, libc = "/usr/lib/x86_64-linux-gnu/liblammps.so.0", "/usr/lib/x86_64-linux-gnu/libc.so.6"
    inner = [native("memcpy", libc), native("memcpy_avx", libc)]
    job.launch(
        job.stack(native("main", program), native("run", own), native("exchange", own), *inner), 1
    )
    assert list(by_path(tree(), "seconds"))[-1] == shown


def test_the_systems_python_does_not_own_the_systems_libraries(job, tree):
    library = [native(name, "/usr/lib/libpetsc.so.3.18") for name in ("KSPSolve", "VecNorm")]
    job.launch(job.stack(native("Py_Main", "/usr/bin/python3.11"), python("step"), *library), 1)
    assert list(by_path(tree(), "seconds"))[-1] == "step > KSPSolve > k"


def test_the_entry_of_a_stripped_program_is_folded(job, tree):
    start = native("__libc_start_main_impl", "/lib/libc.so.6")
    job.launch(job.stack("solver+0x1260", start, "solver+0x11fc"), 1)
    assert list(by_path(tree(), "seconds")) == ["solver+0x11fc", "solver+0x11fc > k"]


def test_an_import_hides_the_packages_that_it_runs_but_not_the_users_code(job, tree):
    importing = [python("main"), python("_find_and_load", file="<frozen importlib._bootstrap>")]
    package = python("simplify", file="/env/lib/python3.12/site-packages/sympy/core.py")
    job.cpu(job.stack(*importing, package, *importing[1:], native("f", "/lib/libc.so.6")), 0, 8)
    job.cpu(job.stack(*importing, python("setup"), package), 8, 12)
    job.cpu(job.stack(native("_start"), INTERPRETER), 12, 13)
    assert {path: ns for path, ns in by_path(tree("cpu"), "self_seconds").items() if ns} == {
        "main > (import)": 8,
        "main > (import) > setup > simplify": 4,
        "(interpreter)": 1,
    }


@pytest.mark.parametrize(
    ("symbol", "operator"),
    [
        ("add_Tensor", "add"),
        ("add__Tensor", "add_"),
        ("relu_", "relu_"),
        ("random__from", "random_"),
        ("sum_dim_IntList", "sum"),
        ("_foreach_add__List", "_foreach_add_"),
        ("to_dtype_layout", "to"),
        ("log_softmax_int", "log_softmax"),
        ("_to_copy", "_to_copy"),
        ("take_along_dim", "take_along_dim"),
        ("mse_loss_backward", "mse_loss_backward"),
    ],
)
def test_an_operator_has_the_name_that_pytorch_gives_it(symbol, operator):
    assert frames.operator_of(f"at::_ops::{symbol}::call(at::Tensor&)") == f"aten::{operator}"


def test_small_rows_are_gathered_and_not_dropped(job, tree):
    for name, ns in (("b", 4), ("big", 990), ("a", 6)):
        job.launch(job.stack("main", name), ns)
    assert by_path(tree(min_share=0.01), "seconds", "self_seconds") == {
        "main": (1000, 0),
        "main > big": (990, 0),
        "main > big > k": (990, 990),
        "main > (2 more: a, ...)": (10, 10),
    }


def test_the_table_is_a_tree_with_phases_and_marks_what_is_borrowed(job, run):
    status, out, err = run("paths", training_step(job))
    assert (status, err) == (0, "")
    assert out.splitlines()[:8] == [
        "GPU time of all ranks, top-down: 1.00 us (backward 60.0%, forward 30.0%, loss 10.0%)",
        "* is borrowed: some or all of its work came from a thread that it waited for.",
        "",
        "   time   share  count  phase     where        call path",
        "1.00 us  100.0%      3            train.py:30  *<module>",
        " 600 ns   60.0%      1  backward  train.py:22    *learn",
        " 600 ns   60.0%      1  backward                   AddmmBackward0",
        " 600 ns   60.0%      1  backward                     aten::mm",
    ]


def test_estimates_and_losses_are_marked(job, run):
    three_to_one(job)
    job.pc_samples(80)
    job.add("losses", rank=0, what="gpu/pc_samples", cause="the buffer overflowed", count=-1)
    out = run("paths", job, "--metric", "pc")[1]
    assert "~60   75.0%  solver    heavy" in out
    assert "Lost: rows of gpu/pc_samples on rank 0: the buffer overflowed" in out
    assert "Lost" not in run("paths", job)[1]


def test_the_flags_choose_the_events(job, run):
    stack = job.stack("main", "solve")
    for rank, thread, name in ((0, 0, "=sweep"), (1, 0, "=sweep"), (1, 1, "=sweep"), (1, 1, "x")):
        job.launch(stack, 4000, name, rank, thread=thread)
    flags = ["--ranks=1-2", "--threads=1", "--kernels=wee", "--time=1us:2500ns", "--bottom-up"]
    first = json.loads(run("paths", job, *flags, "--json")[1])[0]
    assert (first["function"], first["seconds"], first["count"]) == ("=sweep", 1.5e-6, 1)
    rows = csv.DictReader(io.StringIO(run("paths", job, *flags, "--csv")[1]))
    assert [row["function"] for row in rows] == ["'=sweep", "solve", "main"]


def test_a_trace_with_call_sites_alone_gets_them_and_a_hint(run):
    status, out, _ = run("paths", small_job(), "--metric=mpi", "--min-share=0")
    assert status == 0
    assert "`ranktrace run --stacks` records whole call paths" in out
    assert out.splitlines()[-1].split()[-1] == "MPI_Init"
    assert out.splitlines()[-2].split()[-2:] == ["solver.c:88", "main"]


@pytest.mark.parametrize(
    ("metric", "said"),
    [
        ("gpu", "No GPU time in this trace."),
        ("mpi", "No MPI time in this trace."),
        ("pc", "The trace has no PC samples: `ranktrace run --pc-sampling` records them."),
        ("cpu", "The trace has no CPU samples: `ranktrace run --cpu-sampling` records them."),
    ],
)
def test_a_trace_without_the_metric_says_so(run, metric, said):
    assert run("paths", GeneratedTrace(), "--metric", metric) == (0, f"{said}\n", "")
    assert run("paths", GeneratedTrace(), "--metric", metric, "--json") == (
        0,
        "[]\n",
        f"ranktrace: {said}\n",
    )


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--ranks", "3"], "there is no rank 3: the last is 2"),
        (["--ranks", "2-1"], "is not a list such as 0-3,7"),
        (["--ranks", "0-99999999999"], "goes beyond"),
        (["--time", "2s"], "is not a span such as"),
        (["--time", "2s:1500ms"], "does not end after it starts"),
        (["--metric", "mpi", "--kernels", "k"], "the metric mpi has no kernels"),
        (["--min-share", "nan"], "is not a percentage"),
        (["--json", "--csv"], "not allowed with"),
    ],
)
def test_a_wrong_call_gets_one_line(job, run, flags, cause):
    status, out, err = run("paths", job, *flags)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert cause in err


@pytest.mark.parametrize(
    ("table", "column", "value", "cause"),
    [
        ("stacks", "parent", 1, "/stacks is not a tree"),
        ("cuda/calls", "stack", 4, "not a row of /stacks"),
        ("gpu/kernels", "call", 2, "not a row of /cuda/calls"),
    ],
)
def test_a_damaged_trace_gets_one_line(job, run, table, column, value, cause):
    three_to_one(job)
    job.rows[table][0][column] = value
    status, out, err = run("paths", job)
    assert (status, out, err.count("\n")) == (1, "", 1)
    assert cause in err
