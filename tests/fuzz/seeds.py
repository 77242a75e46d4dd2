"""Writes the spools of real runs as inputs of fuzz_merge.c: python -m fuzz.seeds FOLDER.

The GPU work in them is generated or replayed (tests/replay). Long lanes are cut short.
"""

import re
import struct
import sys
import tempfile
from pathlib import Path

import pytest

from lines import scripted
from nccl import nccl_scripts
from replay.tapes import replay
from traced_jobs import BUILD, program, traced

MARK = b"\xfeRT\xfd"
NEXT_RANK, HEADER_AT, LOGGED, LIVE = range(4)
BLOCK_SIZE, LANE_BYTES = 64 << 10, 5000
BLOCK = struct.Struct("<IIQQQ")
LATER = {"RANKTRACE_MERGE": "later"}


def blocks(data, step=None):
    at = 0
    while at + BLOCK.size <= len(data):
        _, lane, _, size, _ = BLOCK.unpack_from(data, at)
        yield lane, data[at + BLOCK.size :][:size]
        at += step or -(-(BLOCK.size + size) // BLOCK.size) * BLOCK.size


def pieces(spool, most):
    live = (spool / "live").read_bytes()
    for run in re.finditer(rb"[^\0](?:\0{0,64}[^\0])*\0{0,32}", live[:BLOCK_SIZE]):
        yield bytes([HEADER_AT, 0]) + run.start().to_bytes(3, "little") + run[0]
    logged = set()
    for lane, records in blocks((spool / "log").read_bytes()):
        if lane == 0 or lane not in logged:
            yield bytes([LOGGED, lane]) + records[: most if lane else None]
        logged.add(lane)
    for lane, records in blocks(live[BLOCK_SIZE:], BLOCK_SIZE):
        yield bytes([LIVE, lane]) + records[: most if lane else None]


def job(path, *arguments, ranks=1, flags=(), gpu=False, **env):
    return lambda folder: traced(
        folder, ranks, program(f"tests/{path}"), *arguments, flags=flags, gpu=gpu, **LATER, **env
    )


def nccl(script):
    script.comm(0, 77, [0, 1])
    script.group(0, ("AllReduce", 8), ("Broadcast", 4))
    script.group(0, ("Send" if script.rank else "Recv", 8, nccl_scripts.BYTE, 1 - script.rank))
    with script.capture() as graph:
        script.group(0, ("AllGather", 8), proxied=True)
    script.replay(graph)


def sampled_cubin(folder):
    return scripted.run(folder, scripted.everywhere(scripted.cubin("bare"))[:20], **LATER)


JOBS = {
    "requests": job("programs/messages", "families", ranks=2),
    "persistent": job("programs/messages", "persistent", ranks=2),
    "probes": job("programs/messages", "probes", ranks=2),
    "collectives": job("programs/collectives", "common", ranks=3),
    "communicators": job("programs/communicators", "overtaking", ranks=2),
    "one_sided": job("programs/windows", "fenced", ranks=2),
    "files": job("programs/files", "forms", ranks=2),
    "stacks": job("programs/messages", "polls", ranks=2, flags=["--stacks", "--meta=a=b"]),
    "losses": job("programs/messages", "ring", 20_000, flags=["--max-spool=256K"]),
    "paused": job("programs/pauses", "mixed", 1, ranks=2),
    "paused_gpu": job("replay/switching", "objects", gpu=True),
    "paused_ipc": job("replay/switching", "sharing", ranks=2, gpu=True),
    "detached": job("replay/switching", "cycles", 2, gpu=True),
    "cpu": job("cpu/cpu_work", "brief", flags=["--cpu-sampling=on"]),
    "nvtx": job("nvtx/annotated", "attributes"),
    "nvtx_gpu": job(
        "nvtx/annotated_mock", gpu=True, MODULE=BUILD / "tests/nvtx/libannotated_module.so"
    ),
    "aborted": job("programs/corners", "aborting", ranks=2),
    "ipc": job("ipc/sharing", 2, ranks=3, gpu=True),
    "memory": job("replay/stories", "virtual_memory", gpu=True),
    "activities": job("replay/stories", "activities", flags=["--unified-memory"], gpu=True),
    "replayed": lambda folder: replay(folder, flags=["--pc-sampling=continuous"], **LATER),
    "kernel_counters": job(
        "counters/counted_mock", "launches", flags=["--kernel-counters=bandwidth"], gpu=True
    ),
    "counters": job(
        "counters/counted_mock", "spread_out", flags=["--counters=bandwidth"], gpu=True
    ),
    "nccl": lambda folder: nccl_scripts.play(folder, 2, nccl, **LATER),
    "cubin": sampled_cubin,
}


def write_seed(name, folder):
    with tempfile.TemporaryDirectory() as scratch:
        try:
            run = JOBS[name](Path(scratch))
        except pytest.skip.Exception as why:
            print(f"no seed {name}: {why}")
            return
        assert run.spools, f"{name}: {run.result.stderr}"
        most = BLOCK_SIZE if name == "cubin" else LANE_BYTES
        ranks = (MARK.join(pieces(spool, most)) for spool in run.spools)
        (folder / name).write_bytes((MARK + bytes([NEXT_RANK, 0]) + MARK).join(ranks))


if __name__ == "__main__":
    for job_name in JOBS:
        write_seed(job_name, Path(sys.argv[1]))
