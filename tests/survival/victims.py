"""Starts victim.c in the background, reads its progress, and kills it."""

import os
import signal
import struct
import subprocess
from collections import namedtuple
from contextlib import suppress
from pathlib import Path

from live_jobs import eventually
from traced_jobs import HANG_SECONDS, RANKTRACE, Trace, environment, execute, mpirun, program

STARTING, RUNNING, FINALIZING, DONE = range(1, 5)
NOTED = struct.Struct("5q")
Progress = namedtuple("Progress", "pid phase rank messages barriers launches")


def wait_until(condition):
    """It looks often, since some phases of a job are short."""
    return eventually(condition, pause=0.001)


def recover(folder, output="recovered.h5", spool="spool"):
    return execute([RANKTRACE, "recover", spool, "-o", output], folder)


def recovered(folder, **more):
    result = recover(folder, **more)
    assert result.returncode == 0, result.stderr
    return Trace(folder / "recovered.h5").check()


class Victim:
    """The job is a session of its own, and nothing of it outlives the `with`."""

    def __init__(self, folder, scenario, rounds, ranks=2, prefix=(), **env):
        self.folder, self.ranks = folder, ranks
        run = [RANKTRACE, "run", "--output=trace.h5", "--spool=spool", "--", *prefix]
        command = mpirun(ranks, *run, program("tests/survival/victim"), scenario, rounds)
        (folder / "mpi").mkdir()
        with (folder / "stderr").open("w") as stderr:
            self.launcher = subprocess.Popen(
                [str(word) for word in command],
                cwd=folder,
                env=environment(
                    # A killed launcher leaves its files behind.
                    OMPI_MCA_btl_vader_backing_directory=folder / "mpi",
                    OMPI_MCA_odls_base_sigkill_timeout=0,
                    OMPI_MCA_mpi_yield_when_idle=1,
                    OMPI_MCA_hwloc_base_binding_policy="none",
                    **env,
                ),
                stdin=subprocess.DEVNULL,
                stdout=stderr,
                stderr=stderr,
                start_new_session=True,
            )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()

    @property
    def stderr(self):
        return (self.folder / "stderr").read_text()

    def progress(self):
        files = {int(path.name[9:]): path.read_bytes() for path in self.folder.glob("progress-*")}
        return [Progress(pid, *NOTED.unpack_from(data)) for pid, data in files.items() if data]

    def wait_for(self, reached):
        """Until any rank's progress is so."""

        def look():
            ended = self.launcher.poll() is not None
            found = [noted for noted in self.progress() if reached(noted)]
            assert found or not ended, self.stderr
            return found

        return wait_until(look)[0]

    def stop(self):
        for path in self.folder.glob("progress-*"):
            with path.open("r+b") as file:
                os.pwrite(file.fileno(), b"\1", NOTED.size)

    def processes(self):
        """The living ones of the job's session: launcher, ranks and helpers."""
        found = []
        for path in Path("/proc").glob("[0-9]*"):
            with suppress(OSError, ValueError):
                state, _, _, session = (path / "stat").read_text().rpartition(")")[2].split()[:4]
                if int(session) == self.launcher.pid and state != "Z":
                    found.append(int(path.name))
        return found

    def kill(self, first=()):
        pids = list(first)
        while pids := pids or self.processes():
            with suppress(ProcessLookupError):
                os.kill(pids.pop(), signal.SIGKILL)
        self.launcher.wait()

    def wait(self):
        status = self.launcher.wait(HANG_SECONDS)
        wait_until(lambda: not self.processes())
        return status


def assert_holds(trace, progress, exactly=False):
    """Every call that the ranks had noted as finished is there, and no message is mismatched.

    `exactly` is for a dead job: it can have finished one more of each, and not yet noted it.
    """
    for noted in (noted for noted in progress if noted.phase >= RUNNING):
        for table, name, count in [
            ("mpi/calls", "MPI_Init_thread", 1),
            ("mpi/calls", "MPI_Sendrecv_replace", noted.messages),
            ("mpi/calls", "MPI_Barrier", noted.barriers),
            ("cuda/calls", "cudaLaunchKernel", noted.launches),
        ]:
            calls = trace[table]
            found = ((calls["rank"] == noted.rank) & (calls.name == name) & calls.finished).sum()
            assert count <= found, (noted, name, found)
            assert not exactly or found <= count + 1, (noted, name, found)
    assert (trace.messages.bytes_out == trace.messages.bytes_in).all()
    assert not trace["losses"].cause.astype(str).str.contains("damaged").any()


def assert_kernels_are_there_or_counted(trace):
    losses = trace["losses"][trace["losses"].what == "gpu/kernels"]
    # A kernel can be reported while its launch has yet to return.
    surplus = len(trace["gpu/kernels"]) + losses["count"].sum() - len(trace["cuda/launches"])
    assert 0 <= surplus <= len(trace["ranks"])
