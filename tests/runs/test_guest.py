"""The traced program runs as it would untraced."""

import subprocess

import h5py
import pytest

from traced_jobs import LIBRARY, RANKTRACE, Trace, execute, mpirun, program, said, traced


def lifetime(folder, *words, ranks=2):
    return traced(folder, ranks, program("tests/programs/lifetimes"), *words)


def tool(*command):
    return subprocess.run([*command, LIBRARY], capture_output=True, text=True, check=True).stdout


def test_the_library_exports_only_entry_points_and_needs_only_the_c_library():
    exported = tool("nm", "-D", "--defined-only", "--format=just-symbols").split()
    assert {"MPI_Init", "MPI_Send", "MPI_Finalize"} <= set(exported)
    assert all(
        name.startswith(("MPI_", "mpi_", "InitializeInjection", "ncclProfiler_v", "ranktrace_"))
        for name in exported
    )
    needed = [line.split()[1] for line in tool("objdump", "-p").splitlines() if "NEEDED" in line]
    assert {name.split(".")[0] for name in needed} - {"libdl", "libpthread"} <= {
        "libc",
        "ld-linux-x86-64",
        "ld-linux-aarch64",
    }


def test_a_preloaded_shell_leaves_no_file_and_prints_nothing(tmp_path):
    script = "grep -q libranktrace /proc/$$/maps && echo loaded; ls /proc/$$/task | wc -l; exit 7"
    command = ["sh", "-c", script]
    result = execute(
        [RANKTRACE, "run", "--", *command], tmp_path, TMPDIR=tmp_path, RANKTRACE_CLOCK="nonsense"
    )
    assert (result.returncode, result.stdout, result.stderr) == (7, "loaded\n1\n", "")
    assert list(tmp_path.iterdir()) == []


def test_the_preload_alone_gives_a_new_file_each_run_and_one_line_about_it(tmp_path):
    (tmp_path / "tmp").mkdir()
    preload = ["env", f"LD_LIBRARY_PATH={LIBRARY.parent}", f"LD_PRELOAD={LIBRARY.name}"]
    command = mpirun(2, *preload, program("tests/programs/messages"), "ring", 10)
    for _ in range(2):
        result = execute(command, tmp_path, TMPDIR=tmp_path / "tmp", RANKTRACE_GPU="off")
    traces = sorted(tmp_path.glob("messages-*.h5"), key=lambda path: path.stat().st_mtime_ns)
    size = traces[1].stat().st_size / 1024
    assert said(result) == [
        f"ranktrace: wrote {traces[1]}: {size:.1f} KiB, 2 ranks, 64 events, 0 lost"
    ]
    assert len(Trace(traces[0]).check().messages) == 20
    assert len(list(tmp_path.iterdir())) == 3
    assert not list((tmp_path / "tmp").glob("ranktrace*"))


def test_errno_signal_handlers_and_children_are_as_the_program_left_them(tmp_path):
    assert len(lifetime(tmp_path, "observant").trace["mpi/calls"]) == 2 * 50_002


def test_the_exit_status_is_the_programs(tmp_path):
    assert lifetime(tmp_path, "observant", 42, ranks=1).result.returncode == 42


def test_children_of_a_rank_record_nothing_and_say_nothing(tmp_path):
    run = lifetime(tmp_path, "forking")
    assert len(run.trace["mpi/calls"]) == 2 * 4
    assert len(run.said) == 1


def test_the_trace_goes_to_the_folder_that_the_job_started_in(tmp_path):
    run = lifetime(tmp_path, "moving")
    assert len(run.trace["ranks"]) == 2
    assert run.spools == list((tmp_path / "elsewhere").iterdir()) == []


def test_finalizing_from_an_exit_handler_records_the_programs_last_callbacks(tmp_path):
    calls = lifetime(tmp_path, "late").trace["mpi/calls"].query("rank == 0")
    assert list(calls.name) == ["MPI_Init", "MPI_Finalize", "MPI_Allreduce"]
    assert calls.end[2] <= calls.end[1]


def test_a_program_with_its_own_hdf5_keeps_its_files(tmp_path):
    assert (
        len(traced(tmp_path, 2, program("tests/programs/own_hdf5")).trace["mpi/collectives"]) == 2
    )
    for rank in range(2):
        with h5py.File(tmp_path / f"own-{rank}.h5") as file:
            assert file["sum"][()] == 41


def test_exceptions_fly_as_untraced_even_out_of_an_mpi_call(tmp_path):
    run = traced(tmp_path, 1, program("tests/programs/exceptions"))
    caught = ["between calls", "out of a call", "after the end"]
    assert run.result.stdout.splitlines() == [f"caught: {what}" for what in caught]
    calls = run.trace["mpi/calls"]
    assert list(calls.name.str[4:]) == ["Init", "Barrier", "Send", "Barrier", "Finalize"]
    assert list(calls.finished) == [1, 1, 0, 1, 1]
    assert run.trace["stacks"].function[calls["stack"][1]].startswith("solver::Guard::~Guard()")


def test_an_mpi_that_arrives_by_dlopen_is_found(tmp_path):
    plugin = program("tests/programs/libmessages_plugin.so")
    trace = traced(tmp_path, 2, program("tests/programs/plugin_host"), plugin, "ring", 5).trace
    assert len(trace.messages) == 10
    assert set(trace["stacks"].module) == {str(plugin)}


@pytest.mark.parametrize("traced_first", [True, False])
def test_a_job_in_which_only_some_ranks_are_traced_is_told_so(tmp_path, traced_first):
    plain = [program("tests/programs/messages"), "ring", 3]
    parts = [[RANKTRACE, "run", "--init-timeout", "200ms", "--", *plain], plain]
    first, second = parts if traced_first else reversed(parts)
    result = execute(mpirun(1, *first, ":", "-np", 1, *second), tmp_path)
    (line,) = said(result)
    assert "Every rank must be traced" in line
    assert result.returncode == 0
    assert list(tmp_path.iterdir()) == []
