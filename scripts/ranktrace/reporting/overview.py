"""What the page opens with: the job, what its trace lacks, and the findings."""

from __future__ import annotations

import shlex
from collections.abc import Iterator
from datetime import datetime, timezone

import numpy as np
import pandas as pd

from ranktrace import colours, hdf5
from ranktrace.analysis import caveats, gaps, ipc
from ranktrace.analysis.causes.model import Model
from ranktrace.analysis.findings import findings_of
from ranktrace.reporting.packing import Block, fitted
from ranktrace.terminal import counted, duration, rank_list, shorten
from ranktrace.trace import Array, Trace

_LINES, _BYTES = 200, 200_000


def places(model: Model) -> pd.DataFrame:
    """The findings, with the `waiter` of each one's worst wait or -1, and which are a `caveat`."""
    found, waits = findings_of(model), model.waits
    waiters = []
    for start, end, kind in zip(found["start"], found["end"], found["kind"]):
        same = () if kind in caveats.KINDS else np.flatnonzero(waits["end"] == end)
        ranks = [int(waits["rank"][wait]) for wait in same if waits["start"][wait] == start]
        waiters.append(ranks[0] if ranks else -1)
    return found.assign(
        waiter=np.array(waiters, np.int64), caveat=found["kind"].isin(caveats.KINDS)
    )


def _distinct(texts: pd.Series[str]) -> str:
    own = [text for text in dict.fromkeys(texts) if text]
    return ", ".join(own[:3]) + (f" and {len(own) - 3:,} more" if len(own) > 3 else "")


def _facts(trace: Trace) -> Iterator[tuple[str, str]]:
    ranks = trace["ranks"]
    yield "Trace", trace.path.name
    for column, label in (("command", "Command"), ("program", "Program"), ("host", "Hosts")):
        yield label, _distinct(ranks[column]) if column in ranks else ""
    yield "GPUs", _distinct(trace["gpu/devices"]["name"])
    yield "MPI", _distinct(ranks["mpi_library"]) if "mpi_library" in ranks else ""
    if epoch := hdf5.integer_attribute(trace.file, "epoch_unix_ns"):
        yield "Began", f"{datetime.fromtimestamp(epoch / 1e9, timezone.utc):%Y-%m-%d %H:%M:%S} UTC"
    error = ranks[["clock_error_ns", "gpu_clock_error_ns"]].to_numpy().max(initial=0)
    yield "Clock error", f"at most {duration(error / 1e9)}"
    yield "Trace written by", hdf5.as_text(trace.file.attrs.get("producer", ""))
    if "metadata" in trace:
        for key, rows in trace["metadata"].groupby("key", observed=True):
            yield str(key), _distinct(rows["value"])


def _headline(trace: Trace) -> str:
    ranks, devices = trace["ranks"], trace["gpu/devices"]["name"]
    hosts = ranks["host"][ranks["host"] != ""].nunique()
    gpus = f"{counted(len(devices), 'GPU')} ({_distinct(devices)})" if len(devices) else "no GPU"
    return shorten(f"{counted(len(ranks), 'rank')}, {counted(hosts, 'host')}, {gpus}", 300)


def overview(trace: Trace, found: pd.DataFrame, shown: Array, **about: object) -> bytes:
    """The block "overview". `shown` are the timeline's ranks."""
    notes = gaps.notes(trace)
    remarks = [f"Note, {rank_list(on)}: {text}" for text, on in zip(notes["text"], notes["ranks"])]
    remarks = [*ipc.findings(trace), *remarks]
    facts = pd.DataFrame([fact for fact in _facts(trace) if fact[1]], columns=["label", "value"])
    hosts = trace.strings[trace.columns("ranks", ["host"], ranks=shown)["host"]]

    def make(most: int) -> Block:
        lines = found.groupby("caveat").head(most)
        block = Block(
            headline=_headline(trace),
            command=f"ranktrace report {shlex.quote(shorten(trace.path.name, 255))}",
            linesLeftOut=len(found) - len(lines) + len(remarks[most:]),
            colours={"kinds": colours.KINDS, "series": colours.SERIES, "scale": colours.SCALE},
            **about,
        )
        block.add("findings", lines).add("facts", facts.iloc[:most])
        block.add("notes", {"text": np.array(remarks[:most], object)})
        return block.add(
            "ranks", {"rank": shown, "host": np.array([h[:32] for h in hosts], object)}
        )

    return fitted(make, _LINES, _BYTES)
