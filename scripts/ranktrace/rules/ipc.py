"""Rules on the memory and events that ranks share."""

from __future__ import annotations

import numpy as np
import pandas as pd

from ranktrace.analysis.ipc import CLOSED, FREED, LINKS, PERHAPS_FREED, STILL_HELD, UNKNOWN
from ranktrace.rules.bounds import earliest, latest
from ranktrace.rules.rule import REMARK, Cases, Rule, cases
from ranktrace.rules.subject import Subject
from ranktrace.trace import Array

_CALLS, _IPC, _WAITS, _RECORDS = "cuda/calls", "cuda/ipc", "cuda/waits", "cuda/event_records"
_ENDS = ("source", "destination")


def _is_linked(subject: Subject) -> bool:
    """Whether the trace has links, and the columns of /cuda/ipc that they rest on."""
    return subject.has(LINKS) and subject.has(_IPC, "kind", "action", "allocation", "event")


def _look_up(keys: pd.DataFrame, known: pd.DataFrame, column: str) -> Array:
    """For each row of `keys`, the column of the last row of `known` that agrees with it, or -1."""
    if keys.empty or known.empty:
        return np.full(len(keys), -1, dtype=np.int64)
    known = known.astype("int64").drop_duplicates(list(keys), keep="last")
    found = keys.astype("int64").merge(known.astype({column: "Int64"}), how="left", on=list(keys))
    return found[column].fillna(-1).to_numpy(dtype=np.int64)


def _frame(rows: Array, *columns: str) -> pd.DataFrame:
    return pd.DataFrame({name: rows[name].astype(np.int64) for name in columns})


def _pauses(subject: Subject) -> pd.DataFrame:
    """The moments at which ranks stopped recording CUDA calls: rank, start."""
    if not subject.has("windows", "rank", "end", "part", "closed_by"):
        return pd.DataFrame({"rank": [], "start": []}, dtype=np.int64)
    rows = subject["windows"]
    rows = rows[subject.matches(rows["part"], "cuda") & ~subject.matches(rows["closed_by"], "end")]
    return _frame(rows, "rank", "end").rename(columns={"end": "start"})


def _opens(subject: Subject) -> Array:
    return np.flatnonzero(subject.matches(subject[_IPC]["action"], "open"))


def _open_of_link(subject: Subject) -> Array:
    """For each link its row of /cuda/ipc, or -1."""
    opens, keys = _opens(subject), ("rank", "call", "handle", "kind")
    known = _frame(subject[_IPC][opens], *keys).assign(row=opens)
    return _look_up(_frame(subject[LINKS], *keys), known, "row")


def ipc_open_has_get(subject: Subject) -> Cases:
    """An opened IPC handle has a get, unless its exporter was not being recorded."""
    if not subject.has("cuda/ipc", "action"):
        return
    action, handle = subject["cuda/ipc"]["action"], subject["cuda/ipc"]["handle"]
    exported = handle[subject.matches(action, "get")]
    bad = subject.matches(action, "open") & ~np.isin(handle, exported)
    yield from cases("cuda/ipc", bad, "no get of handle {}", handle)


def ipc_link_for_each_open(subject: Subject) -> Cases:
    """Each open of an IPC handle has one link, and each link is of an open."""
    if not _is_linked(subject):
        return
    opens, of_link = _opens(subject), _open_of_link(subject)
    counts = np.bincount(of_link[of_link >= 0], minlength=len(subject[_IPC]))[opens]
    yield from cases(_IPC, counts != 1, "the open has {} links", counts, rows=opens)
    yield from cases(LINKS, of_link < 0, "call {} did not open it", subject[LINKS]["call"])


def ipc_link_export(subject: Subject) -> Cases:
    """A link's export is a get of its handle by its exporter, or both are -1."""
    if not _is_linked(subject):
        return
    links = subject[LINKS]
    export = links["export"]
    is_its_get = (
        subject.matches(subject.follow(export, _IPC, "action"), "get")
        & (subject.follow(export, _IPC, "handle") == links["handle"])
        & (subject.follow(export, _IPC, "kind") == links["kind"])
    )
    bad = (subject.follow(export, _IPC, "rank", -1) != links["exporter"]) | (
        (export >= 0) & ~is_its_get
    )
    text = "export {} is not rank {}'s get of handle {}"
    yield from cases(LINKS, bad, text, export, links["exporter"], links["handle"])


def ipc_link_state(subject: Subject) -> Cases:
    """A link's state agrees with its times, and is certain only beyond the clock errors."""
    if not _is_linked(subject):
        return
    links = subject[LINKS]
    closed, freed = links["close_call"] >= 0, links["freed_at"] >= 0
    held_until = np.where(
        closed, links["closed_at"], subject.of_rank(links["rank"], "recorded_until")
    )
    freed_first = freed & (
        latest(links["freed_at"], subject.of_rank(links["exporter"], "clock_error_ns"))
        < earliest(held_until, subject.of_rank(links["rank"], "clock_error_ns"))
    )
    allowed = {
        CLOSED: ~(closed & freed_first),
        STILL_HELD: ~closed & ~freed_first,
        UNKNOWN: ~closed & np.isin(links["rank"], _pauses(subject)["rank"]),
        FREED: freed_first,
        PERHAPS_FREED: freed & ~(closed & freed_first),
    }
    good = np.any([subject.matches(links["state"], name) & may for name, may in allowed.items()], 0)
    state = subject.trace.strings[links["state"]]
    text = "state is '{}', with closed_at {} and freed_at {}"
    yield from cases(LINKS, ~good, text, state, links["closed_at"], links["freed_at"])


def ipc_closed_before_freed(subject: Subject) -> Cases:
    """The program frees no memory while another rank has it open."""
    if not _is_linked(subject):
        return
    links = subject[LINKS]
    text = "rank {} freed {} bytes that rank {} had open"
    bad = subject.matches(links["state"], FREED)
    yield from cases(LINKS, bad, text, links["exporter"], links["bytes"], links["rank"])


def ipc_copy_owners(subject: Subject) -> Cases:
    """The owner of a copy's memory is the exporter of that import, and the GPU's copy agrees."""
    owners = [f"{end}_owner" for end in _ENDS]
    if not (
        _is_linked(subject)
        and subject.has("cuda/copies", "call", *owners, *(f"{end}_allocation" for end in _ENDS))
        and subject.has("gpu/copies", "origin", *owners)
        and subject.has_rows("cuda/copies", "gpu/copies")
    ):
        return
    asked, done = subject["cuda/copies"], subject["gpu/copies"]
    imports = pd.DataFrame(
        {
            "allocation": subject.follow(_open_of_link(subject), _IPC, "allocation", -1),
            "owner": subject[LINKS]["exporter"].astype(np.int64),
        }
    ).query("allocation >= 0 and owner >= 0")
    made_by = np.where(done["origin"] >= 0, done["origin"], done["call"])
    for end, column in zip(_ENDS, owners):
        keys = pd.DataFrame({"allocation": asked[f"{end}_allocation"].astype(np.int64)})
        true, text = _look_up(keys, imports, "owner"), column + " is {}, not {}"
        yield from cases("cuda/copies", asked[column] != true, text, asked[column], true)

        # A copy of a batch may have no owner, where its size does not tell it from the others.
        of_calls = _frame(asked, "call", column).drop_duplicates()
        keys = pd.DataFrame({"call": made_by, column: done[column].astype(np.int64)})
        named = _look_up(keys, of_calls.assign(found=1), "found") == 1
        plain = of_calls["call"][~of_calls["call"].duplicated(keep=False)]
        bad = ~named & ((done[column] >= 0) | np.isin(made_by, plain))
        text = column + " is {}, which call {} does not have"
        yield from cases("gpu/copies", bad, text, done[column], made_by)


def _holders(subject: Subject) -> pd.DataFrame:
    """The events whose exporter is known: rank, event, and a number that all holders share."""
    export, opened = subject[LINKS]["export"], _open_of_link(subject)
    own, theirs = (subject.follow(rows, _IPC, "event", -1) for rows in (opened, export))
    exported = pd.DataFrame({"rank": subject[LINKS]["exporter"].astype(np.int64), "event": theirs})
    exported["shared"] = exported.groupby(["rank", "event"]).ngroup()
    imported = exported.assign(rank=subject[LINKS]["rank"].astype(np.int64), event=own)
    known = np.flatnonzero((own >= 0) & (theirs >= 0))
    return pd.concat([exported.take(known), imported.take(known)])


def _shared_uses(subject: Subject, table: str, holders: pd.DataFrame) -> pd.DataFrame:
    rows = subject[table]
    uses = pd.DataFrame(
        {
            "row": np.arange(len(rows)),
            "shared": _look_up(_frame(rows, "rank", "event"), holders, "shared"),
            "start": subject.follow(rows["call"], _CALLS, "start").astype(np.int64),
        }
    )
    ran = np.flatnonzero(rows["captured"] == 0)
    return uses.take(ran).query("shared >= 0").sort_values("start")


def ipc_wait_has_latest_record(subject: Subject) -> Cases:
    """A wait on an event that ranks share names the latest record before it by any of them."""
    used = ("rank", "call", "event", "captured")
    if not (
        _is_linked(subject)
        and subject.has(_WAITS, *used, "record", "recorded_by")
        and subject.has(_RECORDS, *used)
        and subject.has_rows(LINKS)
    ):
        return
    holders = _holders(subject)
    waits, records = (_shared_uses(subject, table, holders) for table in (_WAITS, _RECORDS))
    if waits.empty:
        return
    rows = waits["row"].to_numpy()
    # A holder may have recorded the event during a pause, which leaves the latest unknown.
    unseen = holders.astype("int64").merge(_pauses(subject), on="rank").assign(row=-1)
    changes = pd.concat([records, unseen[list(records)]]).sort_values("start", kind="stable")
    found = pd.merge_asof(waits.drop(columns="row"), changes, on="start", by="shared")
    true = found["row"].fillna(-1).to_numpy(dtype=np.int64)
    named, by = subject[_WAITS]["record"][rows], subject[_WAITS]["recorded_by"][rows]

    # Of records that began at one time, any will do.
    def facts(record: Array) -> Array:
        event = _look_up(pd.DataFrame({"row": record}), records[["row", "shared"]], "shared")
        call = subject.follow(record, _RECORDS, "call", -1)
        return np.stack([event, subject.follow(call, _CALLS, "start", -1)])

    bad = (facts(named) != facts(true)).any(axis=0)
    bad |= by != subject.follow(named, _RECORDS, "rank", -1)
    text = "record is {} by rank {}, and the latest is {}"
    yield from cases(_WAITS, bad, text, named, by, true, rows=rows)


RULES = [
    Rule(ipc_open_has_get, REMARK),
    Rule(ipc_link_for_each_open),
    Rule(ipc_link_export),
    Rule(ipc_link_state),
    Rule(ipc_closed_before_freed, REMARK),
    Rule(ipc_copy_owners),
    Rule(ipc_wait_has_latest_record),
]
