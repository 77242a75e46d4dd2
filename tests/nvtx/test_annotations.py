"""Known annotations, made through NVIDIA's headers by programs that need no GPU."""

import numpy as np
import pytest

from traced_jobs import LIBRARY, execute, program, traced


def annotated(folder, *words, ranks=1, flags=(), **env):
    """NVTX is attached whatever the flags say, as with a variable that the user has set."""
    command = ["env", f"NVTX_INJECTION64_PATH={LIBRARY}", program("tests/nvtx/annotated"), *words]
    return traced(folder, ranks, *command, flags=flags, **env)


def parents(trace, table):
    return list(trace["ranges"].name.reindex(trace[table].parent).fillna(""))


def whole(run):
    assert run.trace["losses"].empty
    assert run.trace["notes"].empty
    return run.trace


def test_ranges_nest_by_thread_and_domain_and_started_ones_end_anywhere(tmp_path):
    trace = whole(annotated(tmp_path, "nesting", ranks=2))
    columns = ("name", "domain", "thread", "depth", "end_thread", "finished")
    assert trace.rows("ranges", *columns) == 2 * [
        ("outer", "", 0, 0, 0, 1),
        ("crossing", "solver", 0, 0, 0, 1),
        ("inner", "", 0, 1, 0, 1),
        ("first", "", 0, -1, 0, 1),
        ("second", "solver", 0, -1, 0, 1),
        ("handed over", "", 0, -1, 1, 1),
        ("never popped", "", 0, 0, -1, 0),
        ("other thread", "", 1, 0, 1, 1),
        ("never ended", "", 0, -1, -1, 0),
    ]
    assert parents(trace, "ranges") == 2 * ["", "outer", "crossing", *[""] * 5, "never popped"]
    marks = [("in inner", ""), ("in crossing", "solver"), ("in none", "")]
    assert trace.rows("marks", "name", "domain") == 2 * marks
    assert parents(trace, "marks") == 2 * ["inner", "crossing", ""]
    assert set(trace.rows("ranges", "gpu_start", "gpu_end", "gpu_count")) == {(-1, -1, 0)}

    ranges = trace["ranges"].query("rank == 1").set_index("name")
    (barrier,) = trace["mpi/calls"].query("rank == 1 and name == 'MPI_Barrier'").itertuples()
    assert ranges.start["inner"] <= barrier.start <= barrier.end <= ranges.end["inner"]
    order = ["inner", "outer", "crossing", "first", "second", "handed over", "other thread"]
    assert ranges.end[order].is_monotonic_increasing


def test_payloads_categories_colours_and_every_kind_of_string_are_kept(tmp_path):
    trace = whole(annotated(tmp_path, "attributes"))
    assert trace.rows("marks", "name", "payload_type", "payload", "payload_real")[:8] == [
        ("ullValue", "uint64", -2, 0),
        ("llValue", "int64", 1 - 2**63, 0),
        ("dValue", "double", 0, 0.1),
        ("uiValue", "uint32", 2**32 - 1, 0),
        ("iValue", "int32", -5, 0),
        ("fValue", "float", 0, float(np.float32(0.1))),
        ("extended", "other", 0, 0),
        ("untyped", "", 0, 0),
    ]
    assert set(trace["marks"].color) == {-1}
    assert list(trace["marks"].name[8:]) == [
        "aé€😀",
        "\\xed\\xa0\\x80\ufffd",
        "not \\xff text %s",
        "x" * 256,
        "x" * 257,
    ]
    assert trace.rows("ranges", "name", "domain", "category", "category_name", "color") == [
        ("plain", "", 1, "late", 2**32 - 1),
        ("registered", "i/ö", 1, "reading", 0),
        ("波", "", 2**32 - 1, "", -1),
        ("other", "i/ö", 2, "writing", -1),
        ("é" * 100_000, "", 0, "", -1),
        ("wide start", "", 0, "", -1),
    ]


def test_null_arguments_stray_handles_and_structs_of_other_sizes_do_no_harm(tmp_path):
    trace = whole(annotated(tmp_path, "misuse"))
    assert trace.rows("marks", "name", "domain")[:10] == [
        *[("", "")] * 8,
        ("stray domain", ""),
        ("unnamed domain", "(unnamed)"),
    ]
    assert trace.rows("marks", "category", "color", "payload", "name")[10:] == [
        (7, -1, 0, ""),
        *[(7, 8, 0, "")] * 2,
        *[(7, 8, 9, "")] * 2,
        *[(7, 8, 9, "sized")] * 3,
    ]
    assert trace.rows("ranges", "name", "finished") == [("", 1)] * 2
    assert list(trace["threads"].name) == ["annotated"]


def test_a_thread_has_its_nvtx_name_or_else_its_latest_own(tmp_path):
    trace = whole(annotated(tmp_path, "threads"))
    assert list(trace["threads"].name) == [
        "annotated",
        "a name of more than fifteen bytes",
        "as pthread",
        "before",
        "after its end",
        "posix",
        "native",
        "named late",
        "still alive",
    ]
    popped_by_destructors = [(how, how + 1, 1) for how in range(7)]
    assert trace.rows("ranges", "category", "thread", "finished") == [
        *popped_by_destructors,
        (7, 8, 0),
    ]


def test_threads_annotate_at_once(tmp_path):
    trace = whole(annotated(tmp_path, "together", 3000))
    ranges = trace["ranges"]
    assert ranges.finished.all()
    assert (ranges.end_thread == ranges.thread).all()
    assert len(trace["marks"]) == 4 * 3000
    for thread in range(1, 5):
        pushed = ranges[(ranges.thread == thread) & (ranges.depth == 0)]
        assert list(pushed.name) == [f"aten::add, seq = {i}, op_id = {2 * i}" for i in range(3000)]
        assert list(ranges.parent[(ranges.thread == thread) & (ranges.depth < 0)]) == list(
            pushed.index
        )


@pytest.mark.parametrize("clock", ["auto", "monotonic"])
def test_what_comes_before_mpi_init_is_kept_with_its_times(tmp_path, clock):
    trace = whole(annotated(tmp_path, "early", 1, flags=["--clock", clock]))
    assert trace.rows("ranges", "name", "domain", "category_name", "thread", "finished") == [
        ("main", "early domain", "", 0, 0),
        ("started early", "", "", 0, 1),
        ("on an early thread", "", "", 1, 1),
        ("aten::add, seq = 0, op_id = 0", "", "", 0, 1),
        ("started", "", "", 0, 1),
        ("init", "early domain", "", 0, 1),
        ("early string", "early domain", "early category", 0, 1),
    ]
    assert list(trace["threads"].name) == ["early name", "early worker"]
    init, around = trace["mpi/calls"].iloc[0], trace["ranges"].iloc[5]
    assert init.thread == 0
    assert around.start + 19_000_000 < init.start <= init.end <= around.end
    assert trace["ranges"].start[0] >= trace["ranks"].recorded_from[0] == 0


def test_a_flood_before_mpi_init_is_kept_or_counted(tmp_path):
    trace = annotated(tmp_path, "early", 50_000).trace
    assert all("before CUDA or MPI started" in cause for cause in trace["losses"].cause)
    lost = dict(trace.rows("losses", "what", "count"))
    assert len(trace["ranges"]) + lost["ranges"] == 2 * 50_000 + 5
    assert len(trace["marks"]) + lost["marks"] == 50_000 + 1
    assert list(trace["ranges"].query("finished == 0").name) == ["main"]
    assert parents(trace, "marks")[-1] == "main"


def test_names_past_the_budget_lose_their_numbers_and_are_counted(tmp_path):
    trace = annotated(tmp_path, "many", 10_000, flags=["--nvtx-names", "256KiB"]).trace
    pushed = trace["ranges"].query("depth == 0 and domain == ''")
    kept = len(pushed.query("abridged == 0"))
    assert 3000 < kept < 5000
    assert list(pushed.name) == [
        *(f"aten::add, seq = {i}, op_id = {2 * i}" for i in range(kept)),
        *["aten::add, seq = #, op_id = #"] * (10_000 - kept),
    ]
    (note,) = trace["notes"].text
    assert note.startswith(f"{10_000 - kept} ranges and marks have abridged names")
    assert trace["losses"].empty


def test_names_that_differ_in_more_than_numbers_are_bounded_too(tmp_path):
    marks = annotated(tmp_path, "lettered", 20_000, flags=["--nvtx-names", "256KiB"]).trace["marks"]
    assert len(marks) == 20_000
    assert marks.name.nunique() < 10_000
    assert marks.abridged[marks.name == "(name not kept)"].all()
    assert marks.name.iloc[-1] == "(name not kept)"


def test_a_full_spool_counts_what_it_refuses_and_still_ends_the_open_ranges(tmp_path):
    trace = annotated(tmp_path, "many", 20_000, flags=["--max-spool", "512KiB"]).trace
    lost = trace["losses"].set_index("what")["count"]
    assert len(trace["ranges"]) + lost["ranges"] == 2 * 20_000 + 2
    assert len(trace["marks"]) + lost["marks"] == 20_000
    assert trace["ranges"].finished.all()


def test_switched_off_nothing_is_recorded_and_levels_are_still_returned(tmp_path):
    trace = whole(annotated(tmp_path, "early", 1, flags=["--nvtx", "off"]))
    assert trace["ranges"].empty
    assert trace["marks"].empty
    assert list(trace["threads"].name) == ["annotated"]


def test_a_cpp_module_with_its_own_nvtx_shares_the_programs_domain(tmp_path):
    run = annotated(tmp_path, "module", MODULE=program("tests/nvtx/libannotated_module.so"))
    if "no nvtx3.hpp" in run.result.stdout:
        pytest.skip("this NVTX has no C++ header")
    assert whole(run).rows("ranges", "name", "domain", "depth", "color", "payload") == [
        ("from the program", "shared", 0, -1, 0),
        ("annotate_from_module", "", 0, -1, 0),
        ("scoped", "shared", 1, 0xFF010203, -4),
    ]
    assert parents(run.trace, "marks") == ["scoped"]


def test_the_child_of_a_fork_leaves_its_parents_ranges_alone(tmp_path):
    trace = whole(annotated(tmp_path, "forking", 5000))
    assert trace.rows("ranges", "name", "finished") == [("around the fork", 1)]
    assert parents(trace, "marks") == ["around the fork"]


def test_a_killed_job_shows_the_range_that_it_was_in(tmp_path):
    trace = annotated(tmp_path, "killed").recover()
    assert trace.rows("ranges", "name", "finished") == [("fatal", 0)]
    assert parents(trace, "marks") == ["fatal"]


@pytest.mark.parametrize(
    ("variables", "printed"),
    [
        ({}, "absent"),
        ({"CUDA_INJECTION64_PATH": "/nowhere/libranktrace.so"}, "absent"),
        ({"CUDA_INJECTION64_PATH": LIBRARY}, "loaded"),
        ({"LD_PRELOAD": LIBRARY}, "loaded"),
    ],
    ids=["absent", "missing", "injected", "preloaded"],
)
def test_the_header_needs_no_linking_and_finds_the_library(tmp_path, variables, printed):
    result = execute([program("tests/nvtx/labelled")], tmp_path, **variables)
    assert (result.returncode, result.stdout, result.stderr) == (0, printed + "\n", "")
    assert list(tmp_path.iterdir()) == []


def test_the_functions_that_take_payloads_begin_and_end_ranges(tmp_path):
    command = "env", f"NVTX_INJECTION64_PATH={LIBRARY}", program("tests/nvtx/with_payloads")
    trace = whole(traced(tmp_path, 1, *command))
    unnamed = "(named by a payload)"
    assert trace.rows("ranges", "name", "domain", "depth", "finished") == [
        ("plain", "library", 0, 1),
        (unnamed, "library", 0, 1),
        (unnamed, "library", -1, 1),
    ]
    assert list(trace["marks"].name) == [unnamed]
