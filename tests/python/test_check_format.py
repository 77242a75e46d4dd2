"""`check` on generated traces whose files were edited to break, or nearly break, the format."""

import h5py
import numpy as np
import pytest

import ranktrace
from generated_trace import GeneratedTrace, small_job, store_indexes, store_table


def attribute(path, name, value):
    def edit(file):
        if value is None:
            del file[path].attrs[name]
        else:
            file[path].attrs[name] = value

    return edit


def delete(*paths):
    def edit(file):
        for path in paths:
            del file[path]

    return edit


def replace(path, change):
    def edit(file):
        data, attributes = change(file[path][:]), dict(file[path].attrs)
        del file[path]
        file[path] = data
        file[path].attrs.update(attributes)

    return edit


def value(table, row, column, new):
    """`new` may be a function of the file."""

    def edit(file):
        data = file[table][:]
        (data[column] if column else data)[row] = new(file) if callable(new) else new
        file[table][:] = data

    return edit


def restore(table, types=(), drop=(), **storage):
    """Store a table again with other types, fewer columns or other filters."""

    def edit(file):
        old, words = file[table][:], file[table].attrs["column_types"]
        kept = {name: word for name, word in zip(old.dtype.names, words) if name not in drop}
        new = np.zeros(len(old), [(name, dict(types).get(name, old.dtype[name])) for name in kept])
        for name in kept:
            new[name] = old[name]
        del file[table]
        store_table(file, table, new, kept.values(), **storage)

    return edit


def declare(table, column, word):
    def edit(file):
        words = file[table].attrs["column_types"]
        words[file[table].dtype.names.index(column)] = word
        file[table].attrs["column_types"] = words

    return edit


def further_table(kernel=0, indexed=True):
    def edit(file):
        data = np.array([(0, kernel, 0.5)], [("rank", "i4"), ("kernel", "i8"), ("value", "f8")])
        store_table(file, "gpu/further", data, ["rank", "row:gpu/kernels", "number"])
        if indexed:
            store_indexes(file, "gpu/further", data, 3)

    return edit


def swap(table, first, second):
    def edit(file):
        data = file[table][:]
        data[[first, second]] = data[[second, first]]
        file[table][:] = data

    return edit


def second_row_without_call(file):
    value("cuda/ipc", 1, "rank", 0)(file)
    value("cuda/ipc", 1, "call", -1)(file)
    file["index/cuda/ipc"][1] = 2


def nothing(file):
    assert file.attrs["format"] == "ranktrace"


# Edits that break one rule and no other.
VIOLATIONS = [
    ("root-attributes", attribute("/", "complete", 2)),
    ("root-attributes", attribute("/", "epoch_unix_ns", None)),
    ("root-attributes", attribute("/", "epoch_unix_ns", 1.5)),
    ("tables-exist", delete("notes")),
    ("tables-exist", replace("ranges", lambda rows: np.zeros(3))),
    ("tables-compressed", restore("mpi/calls", shuffle=False)),
    ("tables-compressed", restore("mpi/calls", compression=None)),
    ("tables-compressed", restore("mpi/calls", compression="lzf")),
    ("columns-exist", restore("mpi/receives", drop=["probe"])),
    ("columns-exist", restore("mpi/polls", drop=["inside_ns"])),
    ("column-widths", restore("mpi/calls", {"start": "f8"})),
    ("column-widths", restore("mpi/sends", {"call": "i4"})),
    ("column-widths", restore("mpi/sends", {"bytes": "i4"})),
    ("column-widths", restore("mpi/sends", {"peer": "u4"})),
    ("columns-described", attribute("gpu/kernels", "registers", None)),
    ("column-types", attribute("notes", "column_types", None)),
    ("column-types", declare("mpi/sends", "call", "number")),
    ("column-types", declare("mpi/comms", "parent", "row:nowhere")),
    ("strings", delete("strings")),
    ("strings", value("strings", 0, None, b"x")),
    ("strings", value("strings", 1, None, b"caf\xe9")),
    ("one-row-a-rank", swap("ranks", 0, 1)),
    ("ranks-in-range", value("mpi/sends", 0, "peer", 3)),
    ("ranks-in-range", value("mpi/collectives", 0, "root", -2)),
    ("ranks-in-range", value("ranges", 0, "rank", -1)),
    ("ranks-in-range", value("clock", 0, "peer", 3)),
    ("text-in-range", value("gpu/kernels", 0, "name", lambda file: len(file["strings"]))),
    ("text-in-range", value("ranks", 0, "program", -1)),
    ("references-in-range", value("mpi/calls", 0, "stack", 2)),
    ("references-in-range", value("mpi/sends", 0, "done", -2)),
    ("references-in-range", further_table(kernel=3)),
    ("flags", value("mpi/calls", 0, "finished", 2)),
    ("amounts", value("ranks", 0, "clock_error_ns", -1)),
    ("amounts", value("mpi/sends", 0, "seq", -2)),
    ("rows-sorted", swap("ranges", 0, 1)),
    ("rows-sorted", value("cuda/calls", 2, "start", 1099)),
    ("rows-sorted", second_row_without_call),
    ("rank-index", delete("index/notes")),
    ("rank-index", value("index/mpi/calls", 1, None, 4)),
    ("rank-index", replace("index/ranges", lambda index: index.astype("i4"))),
    ("rank-index", replace("index/ranges", lambda index: index[:-1])),
    ("rank-index", further_table(indexed=False)),
    ("time-index", delete("index_time/losses")),
    ("time-index", attribute("index_time/ranges", "block_rows", 0)),
    ("time-index", attribute("index_time/mpi/calls", "block_rows", 100)),
    ("time-index", value("index_time/ranges", 0, "start", 1001)),
    ("time-index", value("index_time/ranges", 0, "end", 9001)),
    ("complete", attribute("/", "complete", 0)),
    ("complete", value("ranks", 2, "complete", 0)),
]

# Edits that go as far as a rule allows.
ACCEPTED = [
    ("root-attributes", attribute("/", "epoch_unix_ns", np.int32(0))),
    ("tables-exist", delete("gpu/memsets", "mpi/polls")),
    ("tables-compressed", restore("mpi/calls", fletcher32=True)),
    ("columns-exist", restore("mpi/comms", drop=["members", "remote_size", "remote_members"])),
    ("columns-exist", restore("cuda/ipc", drop=["action", "kind"])),
    ("column-widths", restore("mpi/calls", {"rank": "i8", "name": "i2", "stack": "i1"})),
    ("columns-described", attribute("gpu/kernels", "registers", np.bytes_(b"Fixed length."))),
    ("column-types", further_table()),
    ("strings", value("strings", 1, None, "café \\xe9".encode())),
    ("one-row-a-rank", nothing),
    ("ranks-in-range", value("clock", 0, "peer", 2)),
    ("text-in-range", value("gpu/kernels", 0, "name", lambda file: len(file["strings"]) - 1)),
    ("references-in-range", value("mpi/calls", 0, "stack", 1)),
    ("references-in-range", further_table(kernel=2)),
    ("flags", nothing),
    ("amounts", value("ranks", 0, "clock_error_ns", 0)),
    ("amounts", value("cuda/ipc", 0, "bytes", -1)),
    ("rows-sorted", value("cuda/calls", 2, "start", 1100)),
    ("rank-index", further_table()),
    ("time-index", attribute("index_time/ranges", "block_rows", 3)),
    ("complete", nothing),
]


def results(path, job, edit):
    with h5py.File(job.write(path), "r+") as file:
        edit(file)
    with ranktrace.open(path) as trace:
        return ranktrace.check(trace).set_index("rule")


@pytest.mark.parametrize(("rule", "edit"), VIOLATIONS, ids=[case[0] for case in VIOLATIONS])
def test_violation_is_caught(tmp_path, rule, edit):
    found = results(tmp_path / "trace.h5", small_job(), edit)
    assert set(found.index[found["status"] == "broken"]) == {rule}
    assert found["example"][rule]


@pytest.mark.parametrize(("rule", "edit"), ACCEPTED, ids=[case[0] for case in ACCEPTED])
def test_limit_is_accepted(tmp_path, rule, edit):
    found = results(tmp_path / "trace.h5", small_job(), edit)
    assert rule in found.index
    assert set(found["status"]) == {"held"}


def test_calls_that_start_together_are_sorted_by_thread(tmp_path):
    job = GeneratedTrace(ranks=1)
    job.mpi(0, "MPI_Wait", 5, 9, thread=0)
    job.mpi(0, "MPI_Wait", 5, 9, thread=1)
    assert results(tmp_path / "a.h5", job, nothing)["status"]["rows-sorted"] == "held"
    swapped = results(tmp_path / "b.h5", job, swap("mpi/calls", 0, 1))
    assert swapped["status"]["rows-sorted"] == "broken"


def test_a_trace_needs_a_rank(tmp_path):
    found = results(tmp_path / "trace.h5", GeneratedTrace(ranks=0), nothing)
    assert found["example"]["one-row-a-rank"] == "/ranks is empty"


def test_references_out_of_range_are_not_followed(tmp_path):
    found = results(tmp_path / "trace.h5", small_job(), value("mpi/sends", 1, "call", 999))
    assert found["example"]["references-in-range"] == (
        "/mpi/sends row 1: call is 999, outside -1 to 12"
    )
    assert found["status"]["arrival-after-send"] == "skipped"
