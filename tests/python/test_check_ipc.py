"""The rules and the analysis of IPC links, on a generated trace with planted faults."""

from types import SimpleNamespace

import pytest

from generated_trace import CLOCK_ERROR, ENQUEUED, GeneratedTrace
from ranktrace.analysis import ipc
from ranktrace.rules.ipc import RULES
from ranktrace.rules.subject import Subject

OWNERS = "source_owner:rank destination_owner:rank"
COLUMNS = {
    "cuda/ipc": "allocation:cuda/allocations event:long",
    "cuda/ipc_links": "rank:rank call:cuda/calls close_call:cuda/calls kind:text handle:long "
    "exporter:rank export:cuda/ipc bytes:long allocated_at:time opened_at:time closed_at:time "
    "freed_at:time state:text",
    "cuda/copies": f"{ENQUEUED} kind:text bytes:long source_allocation:cuda/allocations "
    f"destination_allocation:cuda/allocations {OWNERS}",
    "cuda/waits": "event:long recorded_by:rank",
    "gpu/copies": f"origin:cuda/calls {OWNERS}",
}
CLOSED_AT = 5000
CERTAINLY_BEFORE = CLOSED_AT - 2 * CLOCK_ERROR - 1


@pytest.fixture
def it():
    """Rank 1 shares memory and an event with rank 0. The rows that tests change have names."""
    job = GeneratedTrace().widen(COLUMNS)

    def add(table, rank, start, **more):
        call = job.cuda(rank, "cudaGenerated", start, start + 10)
        return job.add(table, rank=rank, call=call, **{"captured": 0, **more})

    def share(kind, start, handle, size, exported, imported):
        common = {"kind": kind, "handle": handle, "bytes": size}
        calls = [job.cuda(rank, "cudaIpc", start - 50 * rank, start) for rank in (0, 1)]
        get = job.add("cuda/ipc", rank=1, call=calls[1], action="get", **common, **exported)
        job.add("cuda/ipc", rank=0, call=calls[0], action="open", **common, **imported)
        never = {"closed_at": -1, "freed_at": -1, "state": "still held"}
        return job.add(
            "cuda/ipc_links", rank=0, call=calls[0], exporter=1, export=get, **common, **never
        )

    theirs = add("cuda/allocations", 0, 100)
    memory = share("memory", 200, 7, 4096, {"event": -1}, {"event": -1, "allocation": theirs})
    close = job.cuda(0, "cudaIpcCloseMemHandle", CLOSED_AT, CLOSED_AT + 10)
    memory.update(close_call=close, closed_at=CLOSED_AT, freed_at=6000, state="closed")
    asked = add("cuda/copies", 0, 1000, source_allocation=theirs, source_owner=1)
    done = job.work("gpu/copies", 0, 1100, 1200, call=asked["call"], source_owner=1)

    event = share("event", 300, 8, 0, {"event": 4}, {"event": 2})
    earlier, record, later = (add("cuda/event_records", 1, t, event=4) for t in (2000, 2100, 2201))
    add("cuda/event_records", 1, 2150, event=4, captured=1)
    other = add("cuda/event_records", 1, 2100, event=2)
    wait = add("cuda/waits", 0, 2200, event=2, record=record, recorded_by=1)
    return SimpleNamespace(**locals())


def changed(row, **values):
    """A value that is one of the fixture's names stands for that row."""
    return lambda it: getattr(it, row).update(
        {column: vars(it).get(value, value) for column, value in values.items()}
    )


def batch(it):
    it.job.add("cuda/copies", rank=0, call=it.asked["call"])
    it.done["source_owner"] = -1


def no_exporter(it):
    it.memory.update(exporter=-1, export=-1, freed_at=-1)
    it.asked["source_owner"] = it.done["source_owner"] = -1


def export_of_a_close(it):
    it.job.rows["cuda/ipc"].append(dict(it.event["export"]))
    it.event["export"]["action"] = "close"


def second_link(it):
    it.job.rows["cuda/ipc_links"].append(dict(it.event))


ACCEPTED = [
    ("ipc-link-for-each-open", lambda it: None),
    ("ipc-link-export", no_exporter),
    ("ipc-link-state", changed("memory", close_call=-1, closed_at=-1)),
    (
        "ipc-closed-before-freed",
        changed("memory", freed_at=CERTAINLY_BEFORE + 1, state=ipc.PERHAPS_FREED),
    ),
    ("ipc-copy-owners", batch),
    ("ipc-wait-has-latest-record", changed("wait", captured=1, record=-1, recorded_by=-1)),
]
VIOLATIONS = [
    ("ipc-link-for-each-open", lambda it: it.job.rows["cuda/ipc_links"].remove(it.event)),
    ("ipc-link-for-each-open", second_link),
    ("ipc-link-export", changed("event", exporter=-1, export=2)),
    ("ipc-link-export", export_of_a_close),
    ("ipc-link-export", lambda it: it.memory.update(export=it.event["export"])),
    ("ipc-link-state", changed("memory", state="leaked")),
    ("ipc-link-state", changed("memory", state="still held")),
    ("ipc-link-state", changed("memory", freed_at=CERTAINLY_BEFORE)),
    ("ipc-link-state", changed("memory", freed_at=CERTAINLY_BEFORE, state=ipc.PERHAPS_FREED)),
    ("ipc-link-state", changed("memory", freed_at=CERTAINLY_BEFORE + 1, state=ipc.FREED)),
    ("ipc-link-state", changed("memory", close_call=-1, closed_at=-1, state="still held")),
    ("ipc-closed-before-freed", changed("memory", freed_at=CERTAINLY_BEFORE, state=ipc.FREED)),
    ("ipc-copy-owners", changed("asked", source_allocation=-1)),
    ("ipc-copy-owners", changed("asked", destination_allocation="theirs")),
    ("ipc-copy-owners", changed("done", source_owner=-1)),
    ("ipc-copy-owners", changed("done", destination_owner=2)),
    ("ipc-copy-owners", changed("done", origin="close")),
    ("ipc-wait-has-latest-record", changed("wait", record="earlier")),
    ("ipc-wait-has-latest-record", changed("wait", record="later")),
    ("ipc-wait-has-latest-record", changed("wait", record="other")),
    ("ipc-wait-has-latest-record", changed("wait", record=-1, recorded_by=-1)),
    ("ipc-wait-has-latest-record", changed("wait", recorded_by=2)),
]


def read(it, tmp_path, function):
    with it.job.open(tmp_path) as trace:
        return function(trace)


def findings(it, tmp_path):
    def apply(trace):
        subject = Subject(trace)
        return {rule.name: rule.apply(subject)[:2] for rule in RULES}

    return {name: found for name, found in read(it, tmp_path, apply).items() if found[0] != "held"}


@pytest.mark.parametrize(("rule", "change"), ACCEPTED)
def test_what_is_legal_is_accepted(it, tmp_path, rule, change):
    change(it)
    assert findings(it, tmp_path) == {}, rule


@pytest.mark.parametrize(("rule", "plant"), VIOLATIONS)
def test_a_planted_fault_is_caught(it, tmp_path, rule, plant):
    plant(it)
    wanted = {"ipc-closed-before-freed": ("remark", 1)} if it.memory["state"] == ipc.FREED else {}
    assert findings(it, tmp_path) == {rule: ("broken", 1), **wanted}


def test_links_are_totalled_with_the_worst_first(it, tmp_path):
    for size, state in ((100, ipc.FREED), (-1, ipc.FREED), (1, ipc.CLOSED)):
        it.job.rows["cuda/ipc_links"].append({**it.memory, "bytes": size, "state": state})
    assert read(it, tmp_path, ipc.ipc_links).to_numpy().tolist() == [
        [ipc.FREED, "memory", 1, 0, 2, 100],
        [ipc.STILL_HELD, "event", 1, 0, 1, 0],
        [ipc.CLOSED, "memory", 1, 0, 2, 4097],
    ]


def test_findings_say_what_was_freed_too_early_and_what_is_still_held(it, tmp_path):
    it.job.rows["cuda/ipc_links"] += [
        {**it.memory, "state": ipc.FREED},
        {**it.memory, "state": ipc.FREED, "rank": 2},
        {**it.memory, "state": ipc.PERHAPS_FREED},
        {**it.memory, "state": ipc.STILL_HELD, "exporter": -1, "rank": 1},
    ]
    assert read(it, tmp_path, ipc.findings) == [
        "Freed while imported: 2 imports of 8.00 KiB on ranks 0,2, freed by rank 1 "
        "(see /cuda/ipc_links).",
        "Perhaps freed while imported: 1 import of 4.00 KiB on rank 0, freed by rank 1; "
        "the order is not certain (see /cuda/ipc_links).",
        "Still held when recording ended: 1 import of 4.00 KiB and 1 event on ranks 0-1.",
        "No exporter in the trace: 1 import of 4.00 KiB on rank 1.",
    ]


def test_there_are_no_findings_if_all_was_closed(it, tmp_path):
    it.event["state"] = ipc.CLOSED
    assert read(it, tmp_path, ipc.findings) == []


def test_a_trace_without_links_has_the_columns_and_no_findings(tmp_path):
    with GeneratedTrace().open(tmp_path) as trace:
        totals = ipc.ipc_links(trace)
        assert ipc.findings(trace) == []
    assert totals.empty
    assert list(totals) == ["state", "kind", "exporter", "importer", "links", "bytes"]
