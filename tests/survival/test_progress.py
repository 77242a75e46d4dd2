"""A long merge says how far it is. Clocks that run fast make a merge long."""

import os
import pty
import re
import subprocess
from contextlib import suppress

from runs.rings import ROUNDS
from traced_jobs import (
    RANKTRACE,
    environment,
    preloading,
    program,
    traced,
)


def hurried(factor):
    """The variables that make a process's clocks run so many times as fast."""
    return {
        "SKEW": f"0,{factor * 10**6}",
        "LD_PRELOAD": program("tests/programs/libskewed_clock.so"),
    }


def test_a_long_merge_shows_its_progress_on_a_terminal_in_one_line(tmp_path, kept):
    ours, theirs = pty.openpty()
    command = [RANKTRACE, "recover", kept, "-o", "t.h5"]
    shown = b""
    with subprocess.Popen(command, cwd=tmp_path, env=environment(**hurried(500)), stderr=theirs):
        os.close(theirs)
        with suppress(OSError):
            while piece := os.read(ours, 4096):
                shown += piece
    os.close(ours)
    pattern = rb"(\rranktrace: merging for \d+ s: [^\r\n]+\x1b\[K)+\r\x1b\[Kranktrace: wrote .*\r\n"
    assert re.fullmatch(pattern, shown), shown
    for step in (b"reading the spools", b"writing the trace"):
        shares = [int(share) for share in re.findall(step + rb", (\d+)%", shown)]
        assert shares == sorted(shares)
        assert all(share <= 100 for share in shares)


def test_under_a_launcher_rank_0_gives_the_progress_in_plain_lines(tmp_path):
    command = *preloading("tests/programs/libskewed_clock.so"), program("tests/programs/messages")
    flags = ["--init-timeout=100h", "--clock=monotonic"]
    run = traced(tmp_path, 2, *command, "ring", ROUNDS, flags=flags, SKEW="0,200000000")
    *lines, last = run.result.stderr.split("\n")[:-1]
    seconds = [int(re.fullmatch(r"ranktrace: merging for (\d+) s: [\w ,%]+", s)[1]) for s in lines]
    assert seconds == sorted(set(seconds))
    assert seconds[0] >= 10
    assert last.startswith("ranktrace: wrote ")
