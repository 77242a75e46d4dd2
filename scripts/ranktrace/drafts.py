"""Output that appears whole or not at all, and never in the place of the trace."""

from __future__ import annotations

import os
import re
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from ranktrace.errors import TraceError, UsageError


def _refuse(target: Path, what: str) -> UsageError:
    return UsageError(f"{target} is {what}: choose another path")


def _require_replaceable(target: Path, source: Path, ours: str | None) -> None:
    if not target.exists():
        return
    if target.samefile(source):
        raise _refuse(target, "the trace that is being read")
    if ours is None:
        if not target.is_file():
            raise _refuse(target, "not a file")
    elif not target.is_dir():
        raise _refuse(target, "not a folder")
    elif target.resolve() in source.resolve().parents or not all(
        re.fullmatch(ours, path.relative_to(target).as_posix()) for path in target.rglob("*")
    ):
        raise _refuse(target, "a folder with other things in it")


def _sync_file(file: Path) -> None:
    descriptor = os.open(file, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _sync(path: Path) -> None:
    # Files that are synced together share their waits for the disk, and each rank may have some.
    with ThreadPoolExecutor(16) as pool:
        list(pool.map(_sync_file, path.rglob("*") if path.is_dir() else [path]))


@contextmanager
def failure_named(target: Path) -> Iterator[None]:
    """Turn any OSError into a TraceError that says which output could not be written."""
    try:
        yield
    except OSError as error:
        raise TraceError(f"cannot write {target}: {error.strerror or error}") from error


@contextmanager
def several(targets: Sequence[tuple[Path, str | None]], source: Path) -> Iterator[list[Path]]:
    """Give a path to write for each target, and move them all into place, in order, at the end.

    The targets are neighbours. One with a pattern is a folder, and replaces another folder only if
    every path in that matches. Any OSError becomes a TraceError that names the last target.
    """
    with failure_named(targets[-1][0]):
        for target, ours in targets:
            _require_replaceable(target, source, ours)
        places = [target.resolve() for target, _ in targets]
        scratch = Path(tempfile.mkdtemp(".partial", ".ranktrace-", places[-1].parent))
        try:
            (scratch / "new").mkdir()
            drafts = [scratch / "new" / place.name for place in places]
            yield drafts
            for draft in drafts:
                _sync(draft)
            for number, (draft, place) in enumerate(zip(drafts, places)):
                if place.is_dir():
                    place.rename(scratch / str(number))
                draft.replace(place)
        finally:
            shutil.rmtree(scratch, ignore_errors=True)


@contextmanager
def whole(target: str | os.PathLike[str], source: Path, ours: str | None = None) -> Iterator[Path]:
    """As `several`, for one file or folder that is made from the trace at `source`."""
    with several([(Path(target), ours)], source) as (draft,):
        yield draft
