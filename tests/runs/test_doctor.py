"""`ranktrace doctor` on planted faults. Its GPU is the mock of tests/replay."""

import os
import shutil
import sys

import pytest

from traced_jobs import BUILD, RANKTRACE, cached, doctor, execute, open_mpi_version, program

OURS, OTHER = ("Open MPI", "MPICH")[:: 1 if open_mpi_version() else -1]


def on_mock(folder, *words, **env):
    mock = program("tests/replay/libcuda.so.1")
    return doctor(folder, *words, LD_LIBRARY_PATH=mock.parent, RANKTRACE_CUPTI=mock, **env)


def quickly(folder, *words, **more):
    return doctor(folder, "--no-gpu", *words, RANKTRACE_PYTHON="false", **more)


def compiled(folder, name, source, *flags):
    (folder / "source.c").write_text(source)
    result = execute([cached("CMAKE_C_COMPILER"), "source.c", "-o", name, *flags], folder)
    assert result.returncode == 0, result.stderr


def test_a_sound_machine_is_described_and_left_as_it_is(tmp_path):
    status, found = on_mock(tmp_path, "--spool=new/spool", program("tests/programs/messages"))
    assert status == 0
    assert found["driver"] == "ok CUDA 13.0, 2 GPUs, first: Made-up GPU 0"
    assert found["cupti"].endswith("version 130001")
    assert f"uses {OURS}" in found["program"]
    assert sys.executable in found["python"]
    for topic in ("options", "library", "writer", "mpi", "program", "output", "python", "counters"):
        assert found[topic].startswith("ok "), found[topic]
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("env", "topic", "words"),
    [
        ({"FAULT": "forbidden"}, "counters", "NVreg_RestrictProfilingToAdminUsers=0"),
        ({"FAULT": "held"}, "counters", "no context"),
        ({"FAULT": "no_device", "CUDA_VISIBLE_DEVICES": "-1"}, "driver", "DEVICES=-1"),
        ({"FAULT": "crash"}, "gpu", "Aborted"),
        ({"FAULT": "subscribed"}, "cupti", "cuptiSubscribe gave"),
        ({"RANKTRACE_STAKS": "on\x1b"}, "options", "the nearest is RANKTRACE_STACKS"),
        ({"RANKTRACE_CLOCK": "\x1b[2J"}, "options", '"\\x1b[2J" is not auto'),
        ({"CUDA_INJECTION64_PATH": "/opt/a.so"}, "options", "/opt/a.so"),
        ({"RANKTRACE_SPOOL": "/dev/null/spool"}, "spool", "Not a directory"),
        ({"RANKTRACE_SPOOL": "/dev/shm"}, "spool", "in memory"),
        ({"RANKTRACE_MAX_SPOOL": "999999T"}, "spool", "more room"),
        ({"RANKTRACE_OUTPUT": "absent/t.h5"}, "output", "No such file"),
        ({"RANKTRACE_PYTHON": "/absent"}, "python", "No such file"),
    ],
)
def test_what_costs_only_a_part_is_a_warning_with_a_remedy(tmp_path, env, topic, words):
    status, found = on_mock(tmp_path, **{"RANKTRACE_PYTHON": "false", **env})
    assert (status, found[topic].split()[0]) == (0, "warning")
    assert words in found[topic]
    assert "to mend:" in found[topic]


def test_a_cupti_that_cannot_be_loaded_is_named(tmp_path):
    status, found = on_mock(tmp_path, "--cupti=/absent.so", RANKTRACE_PYTHON="false")
    assert (status, found["driver"][:2]) == (0, "ok")
    assert "/absent.so" in found["cupti"]
    assert "counters" not in found


def test_programs_that_cannot_be_recorded_fail_without_being_run(tmp_path):
    mark = "int ompi_mpi_comm_world;" * (OTHER == "Open MPI")
    init = "int MPI_Init(void) { return 0; }"
    main = 'int MPI_Init(void), creat(); int main(void) { creat("ran", 0); return MPI_Init(); }'
    compiled(
        tmp_path, "libother.so", f"{mark} int PMPI_Init(void) {{ return 0; }}{init}", "-shared"
    )
    compiled(tmp_path, "libserial.so", init, "-shared")
    compiled(tmp_path, "other", main, "-L.", "-lother", f"-Wl,-rpath,{tmp_path}")
    compiled(tmp_path, "serial", main, "-L.", "-lserial", f"-Wl,-rpath,{tmp_path}")
    compiled(tmp_path, "lost", main, "-L.", "-lother")
    compiled(tmp_path, "static", init + main)
    for name, words in {
        "other": f"uses {OTHER}",
        "serial": "no profiling interface",
        "lost": "needs libother.so",
        "static": "linked into it",
        "absent": "not found",
    }.items():
        status, found = quickly(tmp_path, f"./{name}")
        assert (status, found["program"].split()[0]) == (1, "FAILED")
        assert words in found["program"]
    assert not (tmp_path / "ran").exists()


def test_a_program_that_shows_no_mpi_may_still_be_recorded(tmp_path):
    status, found = quickly(tmp_path, "true")
    assert (status, "links no MPI" in found["program"]) == (0, True)


def test_python_has_the_mpi_of_its_mpi4py(tmp_path):
    (tmp_path / "mpi4py").mkdir()
    (tmp_path / "mpi4py/__init__.py").touch()
    shutil.copy(program("tests/programs/messages"), tmp_path / "mpi4py/MPI.so")
    assert f"uses {OURS}" in quickly(tmp_path, sys.executable, PYTHONPATH=tmp_path)[1]["program"]


def test_the_launcher_of_the_other_family_is_a_warning(tmp_path):
    launcher = tmp_path / "mpirun"
    launcher.write_text(f"#!/bin/sh\necho {OTHER.replace('MPICH', 'HYDRA')}\n")
    launcher.chmod(0o755)
    status, found = quickly(tmp_path, PATH=f"{tmp_path}:{os.environ['PATH']}")
    assert status == 0
    assert found["launcher"].startswith(f"warning {launcher} is that of {OTHER}")


@pytest.mark.parametrize(
    ("file", "topic", "expected"),
    [
        ("libranktrace.so", "library", 1),
        ("ranktrace/writer", "writer", 1),
        ("ranktrace/symbolizer", "symbolizer", 0),
    ],
)
def test_a_part_of_the_installation_is_missing(tmp_path, file, topic, expected):
    shutil.copytree(RANKTRACE.parent, tmp_path / "bin")
    shutil.copytree(BUILD / "lib", tmp_path / "lib", symlinks=True)
    (tmp_path / "lib" / file).unlink()
    status, found = quickly(tmp_path, command=tmp_path / "bin/ranktrace")
    assert (status, file in found[topic]) == (expected, True)
