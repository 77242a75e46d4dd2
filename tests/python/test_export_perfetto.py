"""The Perfetto export, read with Perfetto's published schema and by its rules for tracks."""

import gzip
from collections import Counter, defaultdict
from types import SimpleNamespace

import pytest

from exported import Case, Event, rank_in
from generated_trace import GeneratedTrace

schema = pytest.importorskip("perfetto.protos.perfetto.trace.perfetto_trace_pb2")
TYPE = schema.TrackEvent


def read(data, shift):
    """As the trace processor: sort by time, keep a stack for each track, and follow the flows."""
    trace, tracks, interned, events = schema.Trace.FromString(data), {}, defaultdict(dict), []
    known = schema.Trace.FromString(data)
    known.DiscardUnknownFields()
    assert known.ByteSize() == trace.ByteSize()
    assert trace.packet[0].sequence_flags == schema.TracePacket.SEQ_INCREMENTAL_STATE_CLEARED
    for packet in trace.packet:
        assert packet.trusted_packet_sequence_id == 1
        for field, entries in packet.interned_data.ListFields():
            for entry in entries:
                text = entry.str.decode() if "string" in field.name else entry.name
                interned[field.name][entry.iid] = text
        if packet.HasField("track_descriptor"):
            assert packet.track_descriptor.uuid not in tracks
            tracks[packet.track_descriptor.uuid] = packet.track_descriptor
        elif packet.HasField("track_event"):
            assert packet.track_event.track_uuid in tracks
            events.append((packet.timestamp - shift, packet.track_event))

    def value(annotation):
        held = getattr(annotation, which := annotation.WhichOneof("value"))
        return interned["debug_annotation_string_values"][held] if "iid" in which else held

    found = SimpleNamespace(slices=[], arrows=[], values=defaultdict(list))
    stacks, flows = defaultdict(list), {}
    for time, event in sorted(events, key=lambda pair: pair[0]):
        track, stack = tracks[event.track_uuid], stacks[event.track_uuid]
        rank = rank_in(tracks[track.parent_uuid].name)
        if event.type == TYPE.TYPE_COUNTER:
            assert track.HasField("counter")
            found.values[rank, track.name].append((time, event.double_counter_value))
            continue
        if event.type != TYPE.TYPE_SLICE_END:
            own = SimpleNamespace(rank=rank, start=time, track=track.name)
            own.kind = interned["event_categories"][event.category_iids[0]]
            own.name = interned["event_names"][event.name_iid]
            names = interned["debug_annotation_names"]
            own.arguments = {names[a.name_iid]: value(a) for a in event.debug_annotations}
            stack.append(own)
            found.slices.append(own)
        own = stack[-1] if event.type == TYPE.TYPE_SLICE_BEGIN else stack.pop()
        own.end = time
        for flow in (*event.flow_ids, *event.terminating_flow_ids):
            if flow in flows:
                found.arrows.append((flows[flow], own))
            elif flow in event.flow_ids:
                flows[flow] = own
    assert not any(stacks.values())
    return found


def exported(case, name="t.pftrace"):
    done = case.export("perfetto", name)
    data = done.path.read_bytes()
    found = read(gzip.decompress(data) if name.endswith(".gz") else data, case.shift)
    assert done.events == len(found.slices)
    return found


def test_slices_and_flows_are_those_of_the_trace(case):
    found = exported(case)
    slices = [own for own in found.slices if own.kind != "sample"]
    assert Counter(Event(s.rank, s.kind, s.name, s.start, s.end) for s in slices) == case.events()
    launches = [(a, b) for a, b in found.arrows if a.kind == "cuda" != b.kind]
    assert Counter((b.rank, a.start, b.start) for a, b in launches) == case.launches()
    if case.job:
        messages = [(a, b) for a, b in found.arrows if a.kind == "mpi"]
        ends = ((a.rank, a.start, b.rank, b.end, a.arguments["send.bytes"]) for a, b in messages)
        assert Counter(ends) == case.messages()


def test_counters_samples_polls_and_unfinished_calls_are_told_apart(tmp_path):
    found = exported(Case("awkward", tmp_path), "t.pftrace.gz")
    assert found.values[2, "GPU 0: busy"] == [(100, 1.5), (300, 40)]
    assert found.values[3, "GPU: memory held"] == [(5, 256), (1500, 0)]
    assert [(s.name, s.end) for s in found.slices if s.kind == "sample"] == [("main", 50)]
    assert [s.name for s in found.slices if "unfinished" in s.arguments] == ["MPI_Recv"]
    tests = [own for own in found.slices if own.name == "MPI_Test"]
    assert {("runs of polls" in s.track, s.arguments.get("polls")) for s in tests} == {
        (True, 9),
        (False, None),
    }
    assert {own.arguments["call_site"] for own in tests} == {"main (a.c:7)"}


def test_a_chosen_time_begins_with_the_memory_that_was_held(tmp_path):
    assert exported(Case("awkward part", tmp_path)).values[0, "GPU: memory held"] == [(400, 256)]


def test_nccl_kernels_have_their_operations_and_ipc_its_arrow(tmp_path):
    case = Case("NCCL and IPC", tmp_path)
    found, operations = exported(case), case.rows("nccl/operations")
    sizes = [own.arguments["nccl.bytes"] for own in found.slices if "nccl.name" in own.arguments]
    assert sorted(sizes) == sorted(operations["bytes"])
    ((get, opened),) = [(a, b) for a, b in found.arrows if a.kind == b.kind == "cuda"]
    assert (get.arguments["ipc.action"], opened.arguments["ipc.action"]) == ("get", "open")
    assert get.rank != opened.rank


def test_a_call_that_starts_several_messages_has_all_their_flows(run, tmp_path):
    job = GeneratedTrace()
    call = job.mpi(0, "MPI_Startall", 10, 20)
    for peer in (1, 2):
        job.add("mpi/sends", rank=0, call=call, comm=job.world, peer=peer)
        job.receive(peer, 0)
    assert (
        "arguments after an event's first: 1." in run("export", job, "--to=perfetto", "-o", "p")[1]
    )
    arrows = read((tmp_path / "p").read_bytes(), 0).arrows
    assert sorted((a.arguments["send.rows"], b.rank) for a, b in arrows) == [(2, 1), (2, 2)]
