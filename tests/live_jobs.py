"""Starts a job in the background, and puts commands to it while it runs."""

import json
import os
import signal
import subprocess
import time
from contextlib import contextmanager, suppress

from traced_jobs import HANG_SECONDS, RANKTRACE, Run, environment, execute, mpirun, program

PATIENT = f"--timeout={HANG_SECONDS}"


def eventually(attempt, pause=0.05):
    """The first true value that `attempt` gives."""
    deadline = time.monotonic() + HANG_SECONDS
    while not (value := attempt()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(pause)
    return value


class LiveJob:
    def __init__(self, folder, process):
        self.folder, self.process = folder, process

    def command(self, name, *words):
        return execute([RANKTRACE, name, PATIENT, *words], self.folder)

    def succeed(self, *words):
        result = self.command(*words)
        assert (result.returncode, result.stderr) == (0, "")
        return result.stdout

    def status(self, *words):
        return json.loads(self.succeed("status", "--json", *words))

    def status_when(self, holds):
        return eventually(lambda: holds(status := self.status()) and status)

    def recording(self):
        return [rank["recording"] for rank in self.status()["ranks"]]

    @property
    def control_folders(self):
        return list(self.folder.glob(".ranktrace*"))

    def finish(self):
        (self.folder / "go").touch()
        self.process.wait(HANG_SECONDS)
        said = (self.folder / "log").read_text()
        return Run(self.folder, subprocess.CompletedProcess([], self.process.returncode, "", said))


@contextmanager
def live(folder, command, ready, **env):
    """The job, once it has made `ready` files named ready-*. It does not outlast the block."""
    folder.mkdir(exist_ok=True)
    with (folder / "log").open("w") as log:
        process = subprocess.Popen(
            [str(word) for word in command],
            cwd=folder,
            env=environment(OMPI_MCA_odls_base_sigkill_timeout=0, **env),
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
    try:
        eventually(lambda: len(list(folder.glob("ready-*"))) >= ready or process.poll() is not None)
        assert process.poll() is None, (folder / "log").read_text()
        yield LiveJob(folder, process)
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGTERM)
        process.wait(HANG_SECONDS)


def live_mpi(folder, ranks, *command, flags=(), launcher=(), **env):
    run = [RANKTRACE, "run", "--output", "trace.h5", "--spool", "spool", "--gpu=off", *flags]
    return live(folder, mpirun(ranks, *run, "--", *command, launcher=launcher), ranks, **env)


def hanging(folder, ranks, scenario, **more):
    return live_mpi(folder, ranks, program("tests/programs/hangs"), scenario, **more)
