"""Nsight Systems' account of a job, to set ours beside."""

import shutil
import sqlite3
from contextlib import closing

import pytest

from traced_jobs import execute


def nsight_database(folder, job):
    """Runs the job under it. For a `with` statement."""
    if not shutil.which("nsys"):
        pytest.skip("needs Nsight Systems")
    profile = ["nsys", "profile", "-t", "cuda", "--cuda-graph-trace=node", "-s", "none"]
    for command in (
        [*profile, "--cpuctxsw", "none", "-o", "theirs", *job],
        ["nsys", "export", "-t", "sqlite", "-o", "theirs.sqlite", "theirs.nsys-rep"],
    ):
        result = execute(command, folder)
        assert result.returncode == 0, result.stdout + result.stderr
    return closing(sqlite3.connect(folder / "theirs.sqlite"))
