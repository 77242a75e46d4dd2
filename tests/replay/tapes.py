"""Plays known.tape.gz (README.md) through the real library."""

import gzip
from pathlib import Path

from traced_jobs import program, traced


def tape_in(folder):
    tape = folder / "known.tape"
    if not tape.exists():
        tape.write_bytes(gzip.decompress(Path(__file__).with_name("known.tape.gz").read_bytes()))
    return tape


def replay(folder, fault="", ranks=1, flags=(), **env):
    player, tape = program("tests/replay/player"), tape_in(folder)
    flags = ["--clock", "monotonic", *flags]
    return traced(folder, ranks, player, flags=flags, gpu=True, TAPE=tape, FAULT=fault, **env)
