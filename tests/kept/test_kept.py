"""What a release wrote, every later ranktrace opens whole.

Each archive has a folder for each job of tests/fuzz/seeds.py, with its spools and the trace that
the same ranktrace made of them. Their GPU work is generated or replayed. `make` adds an archive.
"""

import tarfile
from pathlib import Path

import h5py
import numpy as np
import pytest

import ranktrace
from ranktrace import cli
from survival.victims import recovered
from traced_jobs import Trace

ARCHIVES = sorted(Path(__file__).parent.glob("*.tar.xz"))
# What is looked up in the libraries of the machine that recovers.
LOCAL_TABLES, LOCAL_COLUMNS = {"stacks", "notes"}, {"stack", "file", "line"}

pytestmark = pytest.mark.xdist_group("kept")


@pytest.fixture(scope="module", params=ARCHIVES, ids=lambda path: path.name.split(".")[0])
def jobs(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("kept")
    # Not by `tar`, which needs an `xz` that a bare system lacks.
    with tarfile.open(request.param) as archive:
        archive.extraction_filter = getattr(tarfile, "tar_filter", None)
        archive.extractall(folder)
    assert len(list(folder.iterdir())) >= 20
    return sorted(folder.iterdir())


def filled_tables(path):
    found = {}

    def visit(name, node):
        if "column_types" in node.attrs and len(node):
            found[name] = node[:]

    with h5py.File(path) as file:
        file.visititems(visit)
    return found


def test_there_is_an_archive():
    assert "format-1.tar.xz" in [path.name for path in ARCHIVES]


def test_every_row_of_a_kept_trace_is_read_and_comes_again_from_its_spools(jobs):
    for job in jobs:
        kept, again = Trace(job / "trace.h5"), recovered(job)
        with ranktrace.open(kept.path) as trace:
            for table, stored in filled_tables(kept.path).items():
                read = trace.columns(table)
                for column in stored.dtype.names:
                    where = f"{job.name}: /{table}.{column}"
                    np.testing.assert_array_equal(read[column], stored[column], where)
                    if table not in LOCAL_TABLES and column not in LOCAL_COLUMNS:
                        was, now = (one[table][column].to_numpy() for one in (kept, again))
                        np.testing.assert_array_equal(now, was, where)


def test_a_kept_trace_is_checked_and_summarised(jobs, capsys):
    for name in ("aborted", "collectives", "ipc", "nccl", "replayed", "stacks"):
        job = jobs[0].with_name(name)
        for command in ("check", "summary"):
            assert cli.main([command, str(job / "trace.h5")]) == 0, (job, capsys.readouterr())
