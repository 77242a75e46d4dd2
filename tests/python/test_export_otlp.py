"""The OpenTelemetry export, read with opentelemetry-proto."""

import base64
import json
from collections import Counter
from types import SimpleNamespace

import h5py
import pytest

from awkward_job import AwkwardJob
from exported import Case, Event
from ranktrace import export

schema = pytest.importorskip("opentelemetry.proto.collector.trace.v1.trace_service_pb2")
json_format = pytest.importorskip("google.protobuf.json_format")


def message(path):
    if path.suffix != ".json":
        return schema.ExportTraceServiceRequest.FromString(path.read_bytes())

    def as_protobuf_spells_ids(fields):
        for key in fields.keys() & {"traceId", "spanId", "parentSpanId"}:
            fields[key] = base64.b64encode(bytes.fromhex(fields[key])).decode()
        return fields

    text = path.read_text()
    fields = json.loads(text, object_hook=as_protobuf_spells_ids, parse_constant=pytest.fail)
    return json_format.ParseDict(fields, schema.ExportTraceServiceRequest())


def attributes(holder):
    return {a.key: getattr(a.value, a.value.WhichOneof("value")) for a in holder.attributes}


def spans(path, trace):
    with h5py.File(trace) as file:
        epoch = int(file.attrs["epoch_unix_ns"])
    found = {}
    for resource in message(path).resource_spans:
        for span in resource.scope_spans[0].spans:
            assert (len(span.trace_id), len(span.span_id)) == (16, 8)
            assert span.span_id not in found
            own = SimpleNamespace(span=span, arguments=attributes(span))
            own.rank, own.kind = (
                attributes(resource.resource).get("mpi.rank"),
                own.arguments["event"],
            )
            own.name = "" if span.name == f"({own.kind})" else span.name
            own.start, own.end = span.start_time_unix_nano - epoch, span.end_time_unix_nano - epoch
            found[span.span_id] = own
    for own in found.values():
        own.parent = None if own.kind == "job" else found[own.span.parent_span_id]
    assert len({own.span.trace_id for own in found.values()}) == 1
    return [own for own in found.values() if own.kind not in ("job", "rank")]


def test_spans_are_the_events_and_have_their_parents(case):
    done = case.export("otlp", "t.pb")
    found = spans(done.path, case.path)
    assert done.events == len(found)
    assert Counter(Event(s.rank, s.kind, s.name, s.start, s.end) for s in found) == case.events()
    work = [own for own in found if own.kind in ("kernel", "copy", "memset")]
    launched = [(s.rank, s.parent.start, s.start) for s in work if s.parent.kind == "cuda"]
    assert Counter(launched) == case.launches()

    def thread(own):
        return own.rank, own.arguments["track"].split(":")[0].split(",")[0]

    on_host = [own for own in found if own.kind in ("range", "mpi", "cuda", "mark")]
    stacked = [own for own in on_host if ":" not in own.arguments["track"]]
    for own in on_host:
        around = [s for s in stacked if s.start < own.start < s.end and thread(s) == thread(own)]
        if own.parent.kind == "rank":
            assert not around
        else:
            assert thread(own.parent) == thread(own)
            assert max((s.start for s in around), default=0) <= own.parent.start <= own.start
            assert own.start < own.parent.end


def test_json_says_the_same_as_protobuf(tmp_path):
    case = Case("awkward", tmp_path)
    assert message(case.export("otlp", "t.json").path) == message(case.export("otlp", "t.pb").path)


def test_payloads_keep_their_type_and_only_failures_are_errors(tmp_path):
    job = AwkwardJob()
    for start, (kind, whole) in enumerate((("uint64", -1), ("int64", -1), ("double", 0)), 2900):
        payload = {"payload_type": kind, "payload": whole, "payload_real": float("inf")}
        job.add("ranges", rank=0, start=start, end=start, name="paid", **payload)
    job.cuda(0, "cudaMalloc", 2950, 2951, result="cudaErrorMemoryAllocation")
    job.cuda(0, "cudaStreamQuery", 2960, 2961, result="cudaErrorNotReady")
    with job.open(tmp_path) as trace:
        found = spans(export(trace, "otlp", tmp_path / "t.json").path, trace.path)
    paid = [own.arguments["payload"] for own in found if own.name == "paid"]
    assert paid == [str(2**64 - 1), -1, float("inf")]
    failed = {own.name: own.span.status.message for own in found if own.span.status.code == 2}
    assert failed == {"cudaMalloc": "cudaErrorMemoryAllocation", "MPI_Recv": "unfinished"}
