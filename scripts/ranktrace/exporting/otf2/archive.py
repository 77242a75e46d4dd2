"""An archive that the OTF2 library writes, through its Python bindings `_otf2`.

The bindings set a function's types anew at every call. Events are too many for that, so they are
given to the same library by prototypes that are made once.
"""

from __future__ import annotations

import ctypes
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from ranktrace.errors import TraceError
from ranktrace.exporting import records
from ranktrace.exporting.otf2.child import GiveUp
from ranktrace.trace import Array

try:
    import _otf2 as otf2
except (ImportError, OSError) as error:
    raise TraceError(
        "the format otf2 needs the OTF2 library: pip install otf2, or apt install python3-otf2"
    ) from error
if not hasattr(otf2, "GlobalDefWriter_WriteInterComm"):
    raise TraceError("the format otf2 needs OTF2 3.0 or later: pip install --upgrade otf2")

__all__ = ["NONE", "Archive", "otf2"]

NONE = 2**32 - 1

_POINTER, _U8, _U32, _U64 = ctypes.c_void_p, ctypes.c_uint8, ctypes.c_uint32, ctypes.c_uint64
_MESSAGE, _COLLECTIVE = (_U32, _U32, _U32, _U64), (_U8, _U32, _U32, _U64, _U64)
# What follows the writer, the attributes and the time.
_EVENTS: dict[str, tuple[Any, ...]] = {
    **dict.fromkeys(("Enter", "Leave"), (_U32,)),
    **dict.fromkeys(("MpiSend", "MpiRecv"), _MESSAGE),
    **dict.fromkeys(("MpiIsend", "MpiIrecv"), (*_MESSAGE, _U64)),
    **dict.fromkeys(
        ("MpiIsendComplete", "MpiIrecvRequest", "NonBlockingCollectiveRequest"), (_U64,)
    ),
    "MpiCollectiveBegin": (),
    "MpiCollectiveEnd": _COLLECTIVE,
    "NonBlockingCollectiveComplete": (*_COLLECTIVE, _U64),
    **dict.fromkeys(("RmaPut", "RmaGet"), (_U32, _U32, _U64, _U64)),
    "RmaAtomic": (_U32, _U32, _U8, _U64, _U64, _U64),
    "RmaOpCompleteNonBlocking": (_U32, _U64),
    "Metric": (_U32, _U8, _POINTER, _POINTER),
}
_LEAST_CHUNK, _MOST_CHUNK, _CHUNKS_HELD = 1 << 18, 1 << 24, 4

_ALLOCATE = ctypes.CFUNCTYPE(_POINTER, _POINTER, _U8, _U64, _POINTER, _U64)
_FREE_ALL = ctypes.CFUNCTYPE(None, _POINTER, _U8, _U64, _POINTER, ctypes.c_bool)
# The message's format and its arguments come last, and are not looked at.
_ON_ERROR = ctypes.CFUNCTYPE(ctypes.c_int, _POINTER, _POINTER, _U64, _POINTER, ctypes.c_int)


class _MemoryCallbacks(ctypes.Structure):
    _fields_ = (("allocate", _ALLOCATE), ("free_all", _FREE_ALL))


@cache
def _function(name: str, *types: Any) -> Callable[..., Any]:
    return ctypes.PYFUNCTYPE(ctypes.c_int, *types)((f"OTF2_{name}", otf2.Config.conf.lib))


class Archive:
    """Takes events, and then definitions.

    The library crashes if it goes on after a failed write, so any error of it goes to `give_up`.
    """

    def __init__(self, anchor: Path, largest_definition: int, give_up: GiveUp) -> None:
        self._queue = records.Queue()
        self._chunks: dict[tuple[int, int], list[Array]] = {}
        self._writers: dict[int, Any] = {}
        # The number of events of each location that has been closed.
        self.counts: dict[int, int] = {}
        # The library keeps pointers to these.
        self._flush = otf2.FlushCallbacks(pre_flush=lambda *_: otf2.FLUSH, post_flush=None)
        self._memory = _MemoryCallbacks(_ALLOCATE(self._allocate), _FREE_ALL(self._free_all))
        self._give_up, self._on_error = give_up, _ON_ERROR(self._fail)
        _function("Error_RegisterCallback", _ON_ERROR, _POINTER)(self._on_error, None)

        chunk = min(max(_LEAST_CHUNK, 2 * largest_definition), _MOST_CHUNK)
        self._handle = otf2.Archive_Open(
            *(str(anchor.parent), anchor.stem, otf2.FILEMODE_WRITE),
            *(_LEAST_CHUNK, chunk, otf2.SUBSTRATE_POSIX, otf2.COMPRESSION_NONE),
        )
        otf2.Archive_SetFlushCallbacks(self._handle, self._flush, None)
        set_memory = _function("Archive_SetMemoryCallbacks", _POINTER, _POINTER, _POINTER)
        set_memory(self._handle, ctypes.byref(self._memory), None)
        self._attributes = otf2.AttributeList_New()

    def begin(self, creator: str, description: str) -> None:
        """Make the archive's folder, and get ready for events."""
        otf2.Archive_SetSerialCollectiveCallbacks(self._handle)
        otf2.Archive_SetCreator(self._handle, creator)
        otf2.Archive_SetDescription(self._handle, description)
        otf2.Archive_OpenEvtFiles(self._handle)

    def add(self, event: str, location: Array, time: Array, order: Array, *fields: Array) -> None:
        """Queue events, to be written by time and then by `order`."""
        write = _function(f"EvtWriter_{event}", _POINTER, _POINTER, _U64, *_EVENTS[event])
        writers = records.encoded(location, lambda number: _address(self._writer(number)))
        self._add(write, time, order, writers, _address(self._attributes), time, *fields)

    def add_attribute(self, number: int, time: Array, order: Array, values: Array) -> None:
        """Give an integer to the events that are added next with these times and orders."""
        write = _function("AttributeList_AddInt64", _POINTER, _U32, ctypes.c_int64)
        self._add(write, time, order, _address(self._attributes), number, values)

    def write_values(self, location: int, metric: int, time: Array, values: Array) -> None:
        """Write a location's next values of a metric, when nothing else is queued."""
        kind, values = np.array([otf2.TYPE_DOUBLE.value], np.uint8), np.array(values, np.float64)
        places = np.arange(len(values))
        fields = np.broadcast_arrays(metric, 1, kind.ctypes.data, values.ctypes.data + 8 * places)
        self.add("Metric", np.full(len(time), location), time, places, *fields)
        self.write(int(time.max()) + 1)

    def write(self, until: int) -> None:
        """Write the queued events before a time."""
        due = self._queue.release(until)
        for write, arguments in zip(due.get("write", ()), due.get("arguments", ())):
            write(*arguments)

    def close_locations(self, count: int) -> None:
        """Finish the first `count` locations, which frees their memory."""
        for location in range(len(self.counts), count):
            writer = self._writer(location)
            self.counts[location] = otf2.EvtWriter_GetNumberOfEvents(writer)
            otf2.Archive_CloseEvtWriter(self._handle, self._writers.pop(location))

    def definitions(self) -> Callable[..., None]:
        """End the events. Gives a function that writes a definition, such as ("String", 0, "")."""
        otf2.Archive_CloseEvtFiles(self._handle)
        otf2.Archive_OpenDefFiles(self._handle)
        for location in self.counts:
            local = otf2.Archive_GetDefWriter(self._handle, location)
            otf2.Archive_CloseDefWriter(self._handle, local)
        otf2.Archive_CloseDefFiles(self._handle)
        writer = otf2.Archive_GetGlobalDefWriter(self._handle)
        return lambda kind, *fields: getattr(otf2, f"GlobalDefWriter_Write{kind}")(writer, *fields)

    def close(self) -> None:
        """Write what is left, and the anchor file."""
        otf2.Archive_Close(self._handle)

    def _add(self, write: Any, time: Array, order: Array, *arguments: Array | int) -> None:
        count = len(time)
        columns = ([own] * count if isinstance(own, int) else own.tolist() for own in arguments)
        # NumPy would take a ctypes function for a buffer.
        writes = np.full(count, write.__call__, object)
        calls = records.objects(list(zip(*columns)))
        self._queue.add(time, order, write=writes, arguments=calls)

    def _writer(self, location: int) -> Any:
        if location not in self._writers:
            self._writers[location] = otf2.Archive_GetEvtWriter(self._handle, location)
        return self._writers[location]

    def _allocate(self, _: int, kind: int, location: int, __: int, size: int) -> int | None:
        """Left to itself the library holds 128 MiB for each location. A refusal makes it write."""
        chunks = self._chunks.setdefault((kind, location), [])
        if len(chunks) == _CHUNKS_HELD:
            return None
        chunks.append(np.empty(size, np.uint8))
        return chunks[-1].ctypes.data

    def _free_all(self, _: int, kind: int, location: int, *__: int) -> None:
        self._chunks.pop((kind, location), None)

    def _fail(self, *where_and_code: int) -> int:
        # The codes of warnings are negative.
        if (code := where_and_code[-1]) > 0:
            self._give_up(OSError(otf2.Error_GetDescription(otf2.ErrorCode(code))))
        return code


def _address(pointer: Any) -> int:
    return ctypes.addressof(pointer.contents)
