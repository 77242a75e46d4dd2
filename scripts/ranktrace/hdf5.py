"""Opening a trace's file, and saying in plain words why a file is not one."""

from __future__ import annotations

import stat
from pathlib import Path

import h5py
import numpy as np

from ranktrace import schema
from ranktrace.errors import TraceError

_SIGNATURE = b"\x89HDF\r\n\x1a\n"
_TEXT = h5py.string_dtype()
_TEXT_IN_MEMORY = h5py.h5t.py_create(_TEXT)


def as_text(value: object) -> str:
    """A string of the file as str, whether h5py gave bytes or str."""
    return value.decode(errors="backslashreplace") if isinstance(value, bytes) else str(value)


def integer_attribute(node: h5py.HLObject, name: str) -> int | None:
    """The attribute, or None if it is absent or not one integer."""
    value = node.attrs.get(name)
    return int(value) if isinstance(value, (int, np.integer)) else None


def text_attribute(node: h5py.HLObject, name: str) -> str | None:
    """The attribute, or None if it is absent or not one string.

    A trace has hundreds, and `attrs` takes twice as long for each.
    """
    try:
        attribute = h5py.h5a.open(node.id, name.encode())
    except (KeyError, OSError):
        return None
    kind = attribute.get_type()
    is_one = attribute.get_space().get_simple_extent_type() == h5py.h5s.SCALAR
    if not is_one or not isinstance(kind, h5py.h5t.TypeStringID):
        return None
    if not kind.is_variable_str():
        return as_text(node.attrs[name])
    value = np.empty((), _TEXT)
    attribute.read(value, mtype=_TEXT_IN_MEMORY)
    return as_text(value[()])


def open_trace_file(path: Path) -> h5py.File:
    """Open a file that says it is a trace of a version that this package reads."""
    _require_signature(path)
    try:
        file = h5py.File(path, "r")
    except OSError as error:
        if "truncated file" in str(error):
            raise TraceError(f"{path}: the file is truncated") from error
        raise TraceError(f"{path}: the file is damaged or truncated: {error}") from error
    try:
        _require_format(path, file)
    except BaseException:
        file.close()
        raise
    return file


def _require_signature(path: Path) -> None:
    try:
        # Opening a pipe would wait for a writer.
        if not stat.S_ISREG(path.stat().st_mode):
            what = "a folder" if path.is_dir() else "a pipe or device"
            raise TraceError(f"{path}: {what}, not a trace file")
        with path.open("rb") as stream:
            head = stream.read(len(_SIGNATURE))
    except OSError as error:
        raise TraceError(f"{path}: {error.strerror}") from error
    if not head:
        raise TraceError(f"{path}: the file is empty")
    if not _SIGNATURE.startswith(head):
        raise TraceError(f"{path}: not an HDF5 file, so not a ranktrace trace")


def _require_format(path: Path, file: h5py.File) -> None:
    if as_text(file.attrs.get("format")) != schema.FORMAT:
        raise TraceError(f"{path}: an HDF5 file, but not a ranktrace trace")
    version = integer_attribute(file, "format_version")
    if version is None or version < 1:
        raise TraceError(f"{path}: the trace has no valid format_version")
    if version > schema.FORMAT_VERSION:
        raise TraceError(
            f"{path}: format version {version} is newer than this ranktrace, which reads "
            f"version {schema.FORMAT_VERSION}: upgrade ranktrace"
        )
