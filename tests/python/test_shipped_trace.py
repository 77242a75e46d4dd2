"""The trace of the example that scripts/demo shows where there is no GPU."""

import re

import ranktrace
from ranktrace import cli
from recorded_traces import JACOBI
from traced_jobs import ROOT


def test_the_shipped_trace_is_valid_small_and_from_no_ones_folders():
    assert JACOBI.stat().st_size < 1_000_000
    assert cli.main(["check", str(JACOBI)]) == 0
    with ranktrace.open(JACOBI) as trace:
        assert trace["gpu/devices"]["name"].tolist() == ["NVIDIA H200"]
        flags = trace["ranks"]["command"][0].partition(" ")[2]
        assert f" {flags}\n" in (ROOT / "scripts/demo").read_text()
        cubins = [ranktrace.cubin_bytes(trace, row) for row in range(trace.length("gpu/cubins"))]
        texts = b"\0".join([*(text.encode() for text in trace.strings), *cubins])
    assert not re.search(rb"/(home|root|work|tmp)/", texts)
