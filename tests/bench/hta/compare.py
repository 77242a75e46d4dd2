"""Print each rank's shares of GPU time by Holistic Trace Analysis and by ranktrace.

    python3 tests/bench/hta/compare.py FOLDER

FOLDER is what record.sh wrote. It needs `pip install HolisticTraceAnalysis h5py 'pandas<3'`. The
tools record different runs, so a third line gives ranktrace the events that torch.profiler saw.
"""

import gzip
import json
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[3] / "scripts"))
sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "python"))

import pandas as pd
from hta.trace_analysis import TraceAnalysis

import ranktrace
from generated_trace import GeneratedTrace

TABLES = {"kernel": "gpu/kernels", "gpu_memcpy": "gpu/copies", "gpu_memset": "gpu/memsets"}


def by_hta(files):
    analysis = TraceAnalysis(dict(enumerate(map(str, files))), trace_dir=str(files[0].parent))
    shares = analysis.get_temporal_breakdown(visualize=False).set_index("rank")
    overlap = analysis.get_comm_comp_overlap(visualize=False).set_index("rank")
    columns = {name: shares[f"{name}_time_pctg"] for name in ("idle", "compute", "non_compute")}
    hidden = overlap["comp_comm_overlap_pctg"]
    return pd.DataFrame({"ms": shares["kernel_time(us)"] / 1e3, **columns, "hidden": hidden})


def by_ranktrace(trace, time=None):
    found = ranktrace.overlap(trace, time=time).set_index("rank") * 100
    return pd.DataFrame(
        {
            "ms": found["seconds"] * 10,
            "idle": found["idle_share"],
            "compute": found["compute_share"],
            "non_compute": found["communication_share"] + found["memory_share"],
            "hidden": found["nccl_overlap"],
        }
    )


def converted(files, path):
    """The GPU work of torch.profiler's files as a trace. Each rank's begins at time 0."""
    job = GeneratedTrace(len(files))
    for rank, file in enumerate(files):
        events = json.loads(gzip.decompress(file.read_bytes()))["traceEvents"]
        work = [event for event in events if event.get("cat") in TABLES]
        origin = min(event["ts"] for event in work)
        for event in work:
            start = round((event["ts"] - origin) * 1e3)
            name = {"name": event["name"]} if event["cat"] == "kernel" else {}
            job.work(TABLES[event["cat"]], rank, start, start + round(event["dur"] * 1e3), **name)
    return job.write(path)


def main(folder):
    files = [folder / f"rank-{rank}.json.gz" for rank in range(2)]
    lines = {"HTA": by_hta(files)}
    with tempfile.TemporaryDirectory() as scratch:
        path = converted(files, Path(scratch, "converted.h5"))
        with ranktrace.open(path) as trace:
            lines["ranktrace, the same events"] = by_ranktrace(trace)
    with ranktrace.open(folder / "trace.h5") as trace:
        steps = trace["ranges"].query("name == 'step'")
        time = (steps["start"].min() / 1e9, steps["end"].max() / 1e9)
        lines["ranktrace, its own run"] = by_ranktrace(trace, time)
    table = pd.concat(lines).swaplevel().sort_index(level=0, sort_remaining=False)
    print(table.to_string(float_format="{:.2f}".format))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]).resolve())
