"""What became of the memory and the events that ranks shared by CUDA IPC."""

from __future__ import annotations

import pandas as pd

from ranktrace.terminal import counted, rank_list, size
from ranktrace.trace import Trace

LINKS = "cuda/ipc_links"
CLOSED, STILL_HELD, UNKNOWN = "closed", "still held", "unknown"
FREED, PERHAPS_FREED = "freed while imported", "perhaps freed while imported"

_WORST_FIRST = [FREED, PERHAPS_FREED, STILL_HELD, UNKNOWN, CLOSED]
_COLUMNS = ["rank", "exporter", "kind", "state", "bytes"]


def _links(trace: Trace) -> pd.DataFrame:
    if LINKS not in trace:
        return pd.DataFrame({name: pd.Series(dtype="int64") for name in _COLUMNS})
    rows = trace.table(LINKS, _COLUMNS).astype({"kind": object, "state": object})
    return rows.assign(bytes=rows["bytes"].clip(lower=0))


def ipc_links(trace: Trace) -> pd.DataFrame:
    """Opened handles by their fate, worst first: state, kind, exporter, importer, links, bytes.

    `exporter` is -1 where it is not known. Unknown sizes are left out of the totals.
    """
    rows = _links(trace).rename(columns={"rank": "importer"})
    totals = (
        rows.groupby(["state", "kind", "exporter", "importer"])
        .agg(links=("bytes", "size"), bytes=("bytes", "sum"))
        .reset_index()
    )
    order = pd.Index(_WORST_FIRST).get_indexer(pd.Index(totals["state"], dtype=object))
    return totals.iloc[order.argsort(kind="stable")].reset_index(drop=True)


def _amount(totals: pd.DataFrame) -> str:
    counts = totals.groupby("kind")["links"].sum()
    memory = f"{counted(counts.get('memory', 0), 'import')} of {size(totals['bytes'].sum())}"
    events = counted(counts.get("event", 0), "event")
    parts = [text for kind, text in (("memory", memory), ("event", events)) if kind in counts]
    return " and ".join(parts)


def findings(trace: Trace) -> list[str]:
    """A sentence for each fate of a link that a user should know of; none if all were closed."""
    totals = ipc_links(trace)
    lines = []
    for state, doubt in ((FREED, ""), (PERHAPS_FREED, "; the order is not certain")):
        if len(some := totals[totals["state"] == state]):
            lines.append(
                f"{state.capitalize()}: {_amount(some)} on {_ranks(some['importer'])}, "
                f"freed by {_ranks(some['exporter'])}{doubt} (see /{LINKS})."
            )
    if len(some := totals[totals["state"] == STILL_HELD]):
        lines.append(
            f"Still held when recording ended: {_amount(some)} on {_ranks(some['importer'])}."
        )
    if len(some := totals[totals["exporter"] < 0]):
        lines.append(f"No exporter in the trace: {_amount(some)} on {_ranks(some['importer'])}.")
    return lines


def _ranks(ranks: pd.Series[int]) -> str:
    return rank_list(sorted(set(ranks)))
