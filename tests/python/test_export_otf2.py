"""The OTF2 export, checked by `otf2-print -Werror` and read with the OTF2 library."""

import shutil
import subprocess
from collections import Counter, defaultdict
from types import SimpleNamespace

import pytest

from exported import Case, Event, rank_in
from generated_trace import GeneratedTrace

otf2 = pytest.importorskip("otf2")
pytestmark = pytest.mark.skipif(not shutil.which("otf2-print"), reason="needs otf2-print")


@pytest.fixture(autouse=True)
def _mend_the_readers_intercommunicators(monkeypatch):
    """otf2 3.2 gives them the fields of an ordinary communicator too, and then cannot read one."""
    kind = otf2.definitions.InterComm
    name, *_, near, far, parent, flags = kind._fields

    def construct(registry, number, *values):
        own = zip((name, near, far, parent._replace(type=otf2.definitions.Comm), flags), values)
        fields = {f.name: kind._construct_arg(registry, f.type, value) for f, value in own}
        return kind(registry._registry_for_type(kind), number, group=fields["groupA"], **fields)

    monkeypatch.setattr(kind, "_construct", construct)


def read(anchor, shift=0):
    """The regions' visits, and every other record with the rank and visit that it lies in."""
    printed = subprocess.run(
        ["otf2-print", "-Werror", "-A", anchor], capture_output=True, check=True
    )
    assert not printed.stderr
    assert b"INVALID" not in printed.stdout
    found, stacks = SimpleNamespace(visits=[], records=defaultdict(list)), defaultdict(list)
    with otf2.reader.open(str(anchor)) as trace:
        clock, counts = trace.definitions.clock_properties, Counter()
        for location, event in trace.events:
            assert 0 <= event.time - clock.global_offset <= clock.trace_length
            counts[location] += 1
            event.rank, event.at, stack = (
                rank_in(location.group.name),
                event.time - shift,
                stacks[location],
            )
            if isinstance(event, otf2.events.Enter):
                stack.append(event)
            elif isinstance(event, otf2.events.Leave):
                entered = stack.pop()
                assert entered.region is event.region
                entered.left = event.at
                found.visits.append(entered)
            else:
                event.call = None if isinstance(event, otf2.events.Metric) else stack[-1]
                found.records[type(event).__name__].append(event)
        assert all(counts[own] == own.number_of_events for own in trace.definitions.locations)
    assert not any(stacks.values())
    return found


def world_rank(event, number):
    """The rank that a number means in an event, which in an intercommunicator is a remote one."""
    comm = event.communicator
    groups = [comm.groupA, comm.groupB] if hasattr(comm, "groupA") else [comm.group]
    ranks = [[rank_in(member.group.name) for member in group.members] for group in groups]
    return (ranks[-1] if event.rank in ranks[0] else ranks[0])[number]


def paired_by_counting(records):
    """As Vampir does: the nth send of an envelope is for the nth receive that was posted."""
    posted = {(event.rank, event.request_id): event.at for event in records["MpiIrecvRequest"]}
    sends, receives = defaultdict(list), defaultdict(list)
    for event in sorted(records["MpiSend"] + records["MpiIsend"], key=lambda event: event.at):
        sends[event.communicator, event.rank, world_rank(event, event.receiver)].append(event)
    for event in records["MpiRecv"] + records["MpiIrecv"]:
        at = posted[event.rank, event.request_id] if hasattr(event, "request_id") else event.call.at
        receives[event.communicator, world_rank(event, event.sender), event.rank].append(
            (at, event)
        )
    assert {key: len(own) for key, own in sends.items()} == {
        key: len(own) for key, own in receives.items()
    }
    for key, own in sends.items():
        for send, (_, receive) in zip(own, sorted(receives[key], key=lambda pair: pair[0])):
            assert (send.msg_length, send.msg_tag) == (receive.msg_length, receive.msg_tag)
            yield send.rank, send.at, receive.rank, receive.at, send.msg_length


def test_regions_and_messages_are_those_of_the_trace(case):
    done = case.export("otf2", "archive")
    found = read(done.path, case.shift)
    assert done.events == len(found.visits)

    def event(visit):
        kind, name = visit.region.description, visit.region.name
        if kind == "polls":
            assert visit.region.paradigm != otf2.Paradigm.MPI
            assert {key.name: value for key, value in visit.attributes.items()} == {"polls": 9}
            kind, name = "mpi", name.removesuffix(" (run of polls)")
        return Event(visit.rank, kind, name, visit.at, visit.left)

    assert Counter(map(event, found.visits)) == case.events()
    if case.job:
        assert Counter(paired_by_counting(found.records)) == case.messages()
    else:
        parts = [
            row for row in case.rows("mpi/collectives") if row["rank"] in (case.ranks or [0, 1])
        ]
        assert len(found.records["MpiCollectiveEnd"]) == len(parts)


def test_collectives_one_sided_operations_and_metrics_have_their_records(tmp_path, monkeypatch):
    monkeypatch.setattr("ranktrace.exporting.otf2.unmatched._PARTS_AT_ONCE", 7)
    case = Case("awkward", tmp_path)
    done = case.export("otf2", "named.otf2")
    assert {path.name for path in tmp_path.iterdir()} == {
        "t.h5",
        "named",
        "named.def",
        "named.otf2",
    }
    records = read(done.path, case.shift).records
    reduce = [
        (e.collective_op, world_rank(e, e.root), e.size_sent) for e in records["MpiCollectiveEnd"]
    ]
    assert reduce == [(otf2.CollectiveOp.REDUCE, 3, 8)] * 4
    roots = {e.rank: e.root for e in records["NonBlockingCollectiveComplete"]}
    itself, its_group = otf2.CollectiveRoot.SELF.value, otf2.CollectiveRoot.THIS_GROUP.value
    assert roots == {2: itself, 0: its_group, 1: 0, 3: 0}
    assert {e.call.region.name for e in records["NonBlockingCollectiveRequest"]} == {"MPI_Ibcast"}
    assert [(e.remote, e.bytes) for e in records["RmaPut"] + records["RmaGet"]] == [(1, 16)] * 2
    assert (len(records["RmaAtomic"]), len(records["RmaOpCompleteNonBlocking"])) == (1, 3)
    busy = [(e.at, e.values[0]) for e in records["Metric"] if e.metric.members[0].name == "busy"]
    assert busy == [(100, 1.5), (300, 40)]
    assert {
        "Left out: sends whose receive is not known or not chosen: 6.",
        "Left out: receives whose send is not known or not chosen: 3.",
        "Left out: parts of collectives that are incomplete, persistent or of neighbours: 3.",
    } < set(done.remarks)


def test_a_location_larger_than_the_library_is_let_hold(run, tmp_path, monkeypatch):
    monkeypatch.setattr("ranktrace.exporting.otf2.archive._CHUNKS_HELD", 1)
    job = GeneratedTrace(1)
    for start in range(15_000):
        job.mpi(0, "MPI_Test", 2 * start, 2 * start + 1)
    assert run("export", job, "--to=otf2", "-o", "big")[0] == 0
    assert (tmp_path / "big/traces/0.evt").stat().st_size > 1 << 18
    printed = subprocess.run(
        ["otf2-print", "-Werror", "big/traces.otf2"], capture_output=True, check=True
    )
    assert printed.stdout.count(b"\nLEAVE ") == 15_000


def test_an_anchor_does_not_take_the_place_of_other_definitions(run, tmp_path):
    (tmp_path / "image.def").write_text("Bootstrap: docker")
    assert run("export", GeneratedTrace(1), "--to=otf2", "-o", "image.otf2")[0] == 2
    assert (tmp_path / "image.def").read_text() == "Bootstrap: docker"
