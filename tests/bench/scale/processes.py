"""Runs a command, and takes the time and the memory of it and of the helpers that it starts."""

import contextlib
import re
import resource
import threading
import time
from dataclasses import dataclass
from pathlib import Path

from overhead.job import Job
from traced_jobs import execute

POLL_S = 0.01


@dataclass
class Usage:
    output: str
    seconds: float
    cpu_seconds: float  # without the helpers, which are nobody's children
    peaks: dict  # the most resident bytes, by the program's name


def succeeded(result):
    output = result.stdout + result.stderr
    if result.returncode:
        raise Job(output, 0).failure(f"{' '.join(result.args)} exited with {result.returncode}")
    return output


def processes():
    return set(Path("/proc").glob("[0-9]*"))


def watch(folder, earlier, peaks, ended):
    """Whatever works in the folder is the command's."""
    while not ended.wait(POLL_S):
        for process in processes() - earlier:
            with contextlib.suppress(OSError):
                if (process / "cwd").readlink() != folder:
                    continue
                status = (process / "status").read_text()
                if found := re.search(r"Name:\s*(\S+).*VmHWM:\s*(\d+)", status, re.DOTALL):
                    peaks[found[1]] = max(peaks.get(found[1], 0), int(found[2]) * 1024)


def cpu_of_children():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measured(command, folder, *, memory=False, **variables):
    peaks, ended = {}, threading.Event()
    watcher = threading.Thread(target=watch, args=(folder.resolve(), processes(), peaks, ended))
    if memory:
        watcher.start()
    began, cpu_before = time.monotonic(), cpu_of_children()
    try:
        output = succeeded(execute(command, folder, **variables))
        return Usage(output, time.monotonic() - began, cpu_of_children() - cpu_before, peaks)
    finally:
        ended.set()
        if memory:
            watcher.join()
