"""What the package says of the recorder, which is a C program and may not be installed."""

from __future__ import annotations

from pathlib import Path

from ranktrace import __version__

RECORDER_COMMANDS = ("run", "start", "stop", "status", "recover", "metrics", "doctor", "reference")


def _why_no_recorder() -> str | None:
    # CMake writes this file when it installs the analyses alone.
    note = Path(__file__).with_name("cannot_record.txt")
    return note.read_text(encoding="utf-8").strip() if note.exists() else None


def version() -> str:
    """The answer to --version."""
    why = _why_no_recorder()
    return f"ranktrace {__version__}" + (f"\nInstalled without the recorder: {why}." if why else "")


def why_not(command: str) -> str:
    """Why one of RECORDER_COMMANDS does not run here, and what to do."""
    if why := _why_no_recorder():
        return (
            f"{command} needs the recorder, and this installation cannot record: {why}. "
            "Install ranktrace again on Linux with a C compiler, MPI and HDF5 "
            "(pip install --force-reinstall --no-cache-dir)"
        )
    return f"{command} is not part of the Python package: run the program, `ranktrace {command}`"
