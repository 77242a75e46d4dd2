"""Fortran's three interfaces and mpi4py: each call once, under its C name, with C's meaning."""

import pytest

from traced_jobs import ROOT, cached, program, python_with_mpi4py, traced


@pytest.fixture(params=["mpif_h", "mpi", "mpi_f08"])
def scenario(request, tmp_path):
    built = program(f"tests/programs/fortran_{request.param}")
    return lambda name: traced(tmp_path, 2, built, name).trace


def calls_of(trace, rank):
    return trace.names(trace["mpi/calls"]["rank"] == rank)


def assert_paired(trace, count):
    messages = trace.messages
    assert len(trace["mpi/sends"]) == len(trace["mpi/receives"]) == count
    assert list(messages.tag) == list(range(1, count + 1))
    assert list(messages.bytes_out) == list(messages.bytes_in) == list(4 * messages.tag)
    return messages


def test_each_call_appears_once_with_its_message_its_result_and_its_line(scenario):
    trace = scenario("messages")
    assert calls_of(trace, 0) == ["Init", *["Send"] * 6, "Ssend", "Ssend", "Finalize"]
    messages = assert_paired(trace, 5)
    assert trace.names(messages.call_in) == ["Recv", "Recv", "Mprobe", "Start", "Startall"]
    assert trace.names(messages.done_in) == ["Recv", "Recv", "Mrecv", "Wait", "Waitall"]
    assert trace.names([messages.probe[1]]) == ["Probe"]
    calls = trace["mpi/calls"]
    failed = calls[calls.result != "MPI_SUCCESS"]
    assert list(zip(failed.name, failed.result)) == [("MPI_Ssend", "MPI_ERR_RANK")] * 4

    (module,) = set(trace["stacks"].module)
    assert module == trace["ranks"].program[0]
    if not cached("LIBDW_INCLUDE_DIR").endswith("NOTFOUND"):
        site = trace["stacks"].loc[calls["stack"][messages.call_out[0]]]
        source = ROOT / "tests/programs/fortran.F90"
        assert site.file.endswith(source.name)
        assert "call site: send" in source.read_text().splitlines()[site.line - 1]


def test_each_wait_and_test_function_completes_its_request(scenario):
    trace = scenario("families")
    done = trace.names(assert_paired(trace, 8).done_in)
    assert done == [a + b for b in ("", "any", "all", "some") for a in ("Wait", "Test")]


def test_collectives_have_their_communicator_root_and_bytes(scenario):
    trace = scenario("collectives")
    parts = trace["mpi/collectives"]
    names = ["Bcast", "Allgather", "Gatherv", "Alltoallw", "Iallreduce"]
    assert trace.names(parts.call) == names * 2
    assert trace.names(parts.done) == [*names[:4], "Wait"] * 2
    assert list(parts.root) == [1, -1, 0, -1, -1] * 2
    assert list(parts.bytes_sent) == [0, 8, 4, 12, 24, 20, 8, 8, 12, 24]
    assert list(parts.bytes_received) == [20, 16, 12, 8, 24, 0, 16, 0, 16, 24]
    comms = ["turned round", *["MPI_COMM_WORLD"] * 3, "turned round"]
    assert list(trace["mpi/comms"].name[parts.comm]) == comms * 2


def test_one_sided_calls_and_file_io_have_their_targets_and_bytes(scenario):
    trace = scenario("windows_and_files")
    assert trace.rows("mpi/one_sided", "window", "target", "bytes_sent") == [(0, 1, 12), (0, 0, 16)]
    assert trace.names(trace["mpi/one_sided"].done) == ["Win_fence"] * 2
    assert list(trace["mpi/files"].name) == ["fortran.dat"]
    assert (
        trace.rows("mpi/io", "file", "bytes_written", "bytes_read") == [(0, 20, 0), (0, 0, 20)] * 2
    )


def test_requests_pass_between_fortran_and_c(scenario):
    trace = scenario("mixed")
    assert calls_of(trace, 1) == ["Init_thread", "Irecv", "Wait", "Irecv", "Wait", "Finalize"]
    messages = assert_paired(trace, 2)
    assert list(messages.done_in - messages.call_in) == [1, 1]


def test_pcontrol_pauses_and_resumes(scenario):
    assert calls_of(scenario("pcontrol"), 1) == ["Init", "Bcast", "Finalize"]


def test_pcontrol_of_mpi4py_pauses_and_resumes(tmp_path):
    script = "from mpi4py.MPI import *; Pcontrol(0); COMM_WORLD.Barrier(); Pcontrol(1); "
    script += "COMM_WORLD.Bcast(bytearray(1))"
    trace = traced(tmp_path, 1, python_with_mpi4py(tmp_path), "-c", script).trace
    assert trace.names(trace["mpi/collectives"].call) == ["Bcast"]


def test_objects_and_buffers_of_mpi4py_are_paired_messages(tmp_path):
    run = traced(tmp_path, 2, python_with_mpi4py(tmp_path), ROOT / "tests/programs/objects.py")
    trace, messages = run.trace, run.trace.messages
    assert run.result.stdout == "42\n"
    assert list(messages.tag) == [1, 2]
    assert messages.bytes_in[1] == 24
    assert trace.names(messages.call_in) == ["Mprobe", "Irecv"]
    assert trace.names(messages.done_in) == ["Mrecv", "Wait"]
    assert trace["ranks"].complete.all()
