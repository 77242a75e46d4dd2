"""Rules on which datasets, columns and attributes a trace has, and how they are stored."""

from __future__ import annotations

import h5py
import numpy as np

from ranktrace import hdf5, schema
from ranktrace.rules.rule import Cases, Rule
from ranktrace.rules.subject import Subject

_NEEDED_FILTERS = {h5py.h5z.FILTER_SHUFFLE, h5py.h5z.FILTER_DEFLATE}
_ALLOWED_FILTERS = _NEEDED_FILTERS | {h5py.h5z.FILTER_FLETCHER32}


def root_attributes(subject: Subject) -> Cases:
    """The root has `complete`, 0 or 1, and an integer `epoch_unix_ns`."""
    root = subject.trace.file
    if hdf5.integer_attribute(root, "complete") not in (0, 1):
        yield 1, f"complete is {root.attrs.get('complete', 'missing')}"
    if hdf5.integer_attribute(root, "epoch_unix_ns") is None:
        yield 1, f"epoch_unix_ns is {root.attrs.get('epoch_unix_ns', 'missing')}"


def tables_exist(subject: Subject) -> Cases:
    """Every table of the format exists, as a one-dimensional compound dataset."""
    for table in schema.REQUIRED:
        if table not in subject.trace:
            yield 1, f"/{table} is {'not a table' if table in subject.trace.file else 'missing'}"


def tables_compressed(subject: Subject) -> Cases:
    """Tables are chunked, shuffled and deflated, and need no other filter."""
    for table in subject.trace.tables:
        storage = subject.trace.dataset(table).id.get_create_plist()
        filters = {storage.get_filter(i)[0] for i in range(storage.get_nfilters())}
        if not _NEEDED_FILTERS <= filters <= _ALLOWED_FILTERS:
            yield 1, f"/{table} has the HDF5 filters {sorted(filters)}, not 1 and 2"


def columns_exist(subject: Subject) -> Cases:
    """Tables have the columns that the format names."""
    for table in subject.trace.tables:
        for name in schema.REQUIRED.get(table) or _columns_of_optional_table(table):
            if not subject.has(table, name):
                yield 1, f"/{table} has no column {name}"


def _columns_of_optional_table(table: str) -> dict[str, str]:
    return {} if table in schema.REQUIRED else schema.known_columns(table)


def column_widths(subject: Subject) -> Cases:
    """Columns are signed integers; times, references to events, seq, bytes and count are int64."""
    for table, name, column_type in subject.columns():
        stored = subject.trace.dataset(table).dtype[name]
        wide = (
            column_type == schema.TIME
            or name in schema.WIDE_COLUMNS
            or schema.target(column_type) in schema.EVENT_TABLES
        )
        any_number = column_type == schema.NUMBER and name not in schema.known_columns(table)
        if wide and (stored.kind, stored.itemsize) != ("i", 8):
            yield 1, f"/{table} stores {name} as {stored}, not int64"
        elif stored.kind != "i" and not any_number:
            yield 1, f"/{table} stores {name} as {stored}, not as a signed integer"


def columns_described(subject: Subject) -> Cases:
    """Each column has an attribute that says what it means."""
    for table, name, _ in subject.columns():
        if not hdf5.text_attribute(subject.trace.dataset(table), name):
            yield 1, f"/{table} does not describe {name}"


def column_types(subject: Subject) -> Cases:
    """`column_types` gives each column a valid type, and the format's where it fixes one."""
    trace = subject.trace
    for table in trace.tables:
        declared, actual = trace.declared_types(table), trace.column_types(table)
        if len(declared) != len(actual):
            yield 1, f"/{table} has {len(actual)} columns and {len(declared)} column_types"
            continue
        for word, (name, column_type) in zip(declared, actual.items()):
            valid = word in schema.PLAIN_TYPES or schema.target(word) in trace.tables
            if word != column_type:
                yield 1, f"/{table} calls {name} '{word}', not '{column_type}'"
            elif not valid:
                yield 1, f"/{table} calls {name} '{word}', which is no type and no table's row"


def strings(subject: Subject) -> Cases:
    """/strings is a list of valid UTF-8 strings whose row 0 is empty."""
    dataset = subject.trace.file.get("strings")
    is_list = isinstance(dataset, h5py.Dataset) and dataset.ndim == 1
    if not is_list or h5py.check_string_dtype(dataset.dtype) is None:
        yield 1, "/strings is missing, or is not a list of strings"
        return
    stored = subject.trace.read("strings")
    if len(stored) == 0 or stored[0] != b"":
        yield 1, "/strings does not begin with the empty string"
    # Decoding escapes invalid bytes, so just those strings change on the way there and back.
    decoded = subject.trace.strings
    invalid = np.flatnonzero([text.encode() != raw for text, raw in zip(decoded, stored)])
    if len(invalid):
        yield len(invalid), f"/strings row {invalid[0]} is not UTF-8: {decoded[invalid[0]]}"


RULES = [
    Rule(root_attributes),
    Rule(tables_exist),
    Rule(tables_compressed),
    Rule(columns_exist),
    Rule(column_widths),
    Rule(columns_described),
    Rule(column_types),
    Rule(strings),
]
