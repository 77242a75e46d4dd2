"""A library built for one family of MPI, preloaded into a program of the other."""

import os
from pathlib import Path

import pytest

from traced_jobs import execute, mpirun, program, said


@pytest.mark.parametrize(
    "command",
    [
        ["messages", "errors"],
        ["messages", "modes"],
        ["files", "short_read"],
        ["fortran_mpif_h", "collectives"],
        ["fortran_mpi_f08", "messages"],
    ],
    ids="-".join,
)
def test_the_program_runs_unharmed_and_is_told_how_to_rebuild(tmp_path, command):
    other = os.environ.get("RANKTRACE_TEST_OTHER_BUILD")
    if not other:
        pytest.skip("RANKTRACE_TEST_OTHER_BUILD names no build for the other family of MPI")
    plain = [program(f"tests/programs/{command[0]}"), command[1]]
    untraced = execute(mpirun(2, *plain), tmp_path)
    files = set(tmp_path.iterdir())
    result = execute(mpirun(2, Path(other).resolve() / "bin/ranktrace", "run", *plain), tmp_path)
    assert (result.returncode, result.stdout) == (0, untraced.stdout), result.stderr
    (line,) = said(result)
    assert "Open MPI" in line
    assert "MPICH" in line
    assert "MPI_C_COMPILER" in line
    assert set(tmp_path.iterdir()) == files
