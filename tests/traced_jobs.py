"""Runs programs under mpirun, traced or not, and reads the trace with plain h5py."""

import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

import h5py
import pandas as pd
import pytest

import ranktrace

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("RANKTRACE_BUILD", ROOT / "build")).resolve()
RANKTRACE = BUILD / "bin/ranktrace"
LIBRARY = BUILD / "lib/libranktrace.so"

# Only a guard against a hang; no test's result depends on how long anything takes.
HANG_SECONDS = int(os.environ.get("RANKTRACE_TEST_HANG_SECONDS", "300"))


def cached(name):
    """A value of the build's CMake cache, or ''."""
    found = re.search(rf"^{name}:\w+=(.*)$", (BUILD / "CMakeCache.txt").read_text(), re.M)
    return found[1] if found else ""


@cache
def open_mpi_version():
    """The major version of the launcher, or None if it is another MPI's."""
    said = subprocess.run(
        [cached("MPIEXEC_EXECUTABLE"), "--version"], capture_output=True, text=True, check=False
    )
    found = re.search(r"\(Open ?(?:MPI|RTE)\) (\d+)", said.stdout)
    return int(found[1]) if found else None


def require_function(name):
    """Skips the test unless the build's mpi.h declares the function."""
    if not re.search(rf"\b{name} *\(", (BUILD / "src/generated/mpi.i").read_text()):
        pytest.skip(f"this MPI has no {name}")


@cache
def has_gpu():
    tool = shutil.which("nvidia-smi")
    return (
        bool(tool)
        and b"GPU 0" in subprocess.run([tool, "-L"], capture_output=True, check=False).stdout
    )


def program(path):
    """A built program, by its path under the build folder."""
    if not (BUILD / path).exists():
        pytest.skip(f"{path} is not built here")
    return BUILD / path


@cache
def session_folder():
    """Launchers that share one race to make and remove it, so each test process has its own."""
    return tempfile.TemporaryDirectory(prefix="ompi-")


def environment(**more):
    kept = {k: v for k, v in os.environ.items() if not k.startswith("RANKTRACE_")}
    return {
        **kept,
        "OMPI_ALLOW_RUN_AS_ROOT": "1",
        "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
        "OMPI_MCA_rmaps_base_oversubscribe": "1",
        "OMPI_MCA_orte_tmpdir_base": session_folder().name,
        "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
        # Every rank is on this machine, whose other interfaces may lead nowhere.
        "OMPI_MCA_btl_tcp_if_include": "lo",
        # Probing for fabrics would take half of each job's time.
        "OMPI_MCA_pml": "ob1",
        "OMPI_MCA_btl": "^ofi,openib,uct,usnic",
        "RANKTRACE_PYTHON": sys.executable,
        **{name: str(value) for name, value in more.items()},
    }


def execute(command, cwd, **env):
    """Runs a command; if it hangs, everything that it started is killed."""
    with subprocess.Popen(
        [str(word) for word in command],
        cwd=cwd,
        env=environment(**env),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        errors="backslashreplace",
        start_new_session=True,
    ) as process:
        try:
            out, err = process.communicate(timeout=HANG_SECONDS)
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGTERM)
            raise
    return subprocess.CompletedProcess(process.args, process.returncode, out, err)


def mpirun(ranks, *command, launcher=()):
    return [cached("MPIEXEC_EXECUTABLE"), *launcher, "-np", ranks, *command]


def by_rank(variable, values):
    """A command prefix that gives each rank its own value."""
    rank = "${OMPI_COMM_WORLD_RANK:-$PMI_RANK}"
    cases = " ".join(f"{i}) v={value};; " for i, value in enumerate(values))
    return ["sh", "-c", f'case {rank} in {cases} esac; exec env {variable}=$v "$@"', "sh"]


def said(result):
    """ranktrace's own lines on stderr, but for the progress that a slow machine would add."""
    return [line for line in result.stderr.splitlines() if re.match("ranktrace: (?!merging)", line)]


def doctor(folder, *words, command=RANKTRACE, **env):
    """Its exit status, and for each topic the last verdict, text and remedy in one line."""
    result = execute([command, "doctor", *words], folder, **env)
    found = re.findall(r"^(ok|warning|FAILED) +(\w+) +(.*(?:\n +.*)?)", result.stdout, re.M)
    lines = {topic: " ".join([verdict, *text.split()]) for verdict, topic, text in found}
    return result.returncode, lines


class Trace:
    """The tables as DataFrames, with text resolved."""

    def __init__(self, path):
        self.path = Path(path)
        self._tables = {}

    def __getitem__(self, table):
        if table not in self._tables:
            with h5py.File(self.path) as file:
                rows = pd.DataFrame(file[table][:])
                texts = file["strings"].asstr()[:]
                for column, kind in zip(list(rows), file[table].attrs["column_types"]):
                    if kind == "text":
                        rows[column] = texts[rows[column].to_numpy()]
            self._tables[table] = rows
        return self._tables[table]

    def with_calls(self, table, column="call"):
        """The table, with the referenced call's columns added as call_name, call_start..."""
        calls = self["mpi/calls" if table.startswith("mpi/") else "cuda/calls"]
        return self[table].join(calls.add_prefix(f"{column}_"), on=column)

    @cached_property
    def messages(self):
        """Each send joined with its receive, as the format says."""
        sends = self["mpi/sends"].rename(columns={"rank": "sender", "peer": "receiver"})
        receives = self["mpi/receives"].rename(columns={"rank": "receiver", "peer": "sender"})
        return sends[sends.seq >= 0].merge(
            receives, on=["comm", "sender", "receiver", "tag", "seq"], suffixes=("_out", "_in")
        )

    def names(self, rows):
        """The functions of these rows of /mpi/calls, without "MPI_"."""
        return list(self["mpi/calls"].name[rows].str[4:])

    def rows(self, table, *columns):
        return list(self[table][list(columns)].itertuples(index=False, name=None))

    def check(self):
        with ranktrace.open(self.path) as trace:
            broken = ranktrace.check(trace).query("status == 'broken'")
        assert broken.empty, list(zip(broken.rule, broken.example))
        return self


@dataclass
class Run:
    folder: Path
    result: subprocess.CompletedProcess

    @property
    def said(self):
        return said(self.result)

    @property
    def spools(self):
        return sorted((self.folder / "spool").glob("*"))

    @cached_property
    def trace(self):
        """The trace of a job that succeeded, once `ranktrace check` has accepted it."""
        assert self.result.returncode == 0, self.result.stdout + self.result.stderr
        assert (self.folder / "trace.h5").exists(), self.result.stderr
        return Trace(self.folder / "trace.h5").check()

    def recover(self):
        result = execute([RANKTRACE, "recover", "spool", "-o", "recovered.h5"], self.folder)
        assert result.returncode == 0, result.stderr
        return Trace(self.folder / "recovered.h5").check()


def preloading(library):
    """A command prefix that puts the library before ranktrace's."""
    return ["sh", "-c", 'LD_PRELOAD="$0 $LD_PRELOAD" exec "$@"', program(library)]


def traced(folder, ranks, *command, flags=(), launcher=(), gpu=False, **env):
    """Runs the command under `ranktrace run`, with the trace and the spools in `folder`."""
    run = [RANKTRACE, "run", "--output", "trace.h5", "--spool", "spool", f"--gpu={gpu}", *flags]
    return Run(
        folder, execute(mpirun(ranks, *run, "--", *command, launcher=launcher), folder, **env)
    )


def python_with_mpi4py(folder):
    """An interpreter whose mpi4py uses the MPI that ranktrace was built for."""
    ours = traced(folder, 1, program("tests/programs/corners"), "queries").trace["ranks"]
    ask = "import mpi4py; mpi4py.rc.initialize = False; from mpi4py import MPI; "
    ask += "print(MPI.Get_library_version())"
    for python in (sys.executable, shutil.which("python3", path=os.defpath)):
        if (
            python
            and execute([python, "-c", ask], folder).stdout.split()[:3]
            == ours.mpi_library[0].split()[:3]
        ):
            return python
    return pytest.skip("there is no mpi4py for this MPI")
