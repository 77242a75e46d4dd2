"""Running a command: its exit status, and one line for whatever goes wrong.

Command NAME is the function `run` of the module `ranktrace.commands.NAME`, with _ for -.
"""

from __future__ import annotations

import argparse
import importlib
import io
import os
import sys

from ranktrace import flags, installation
from ranktrace.errors import TraceError, UsageError
from ranktrace.terminal import complain


def _drop_unwritten_output() -> None:
    # Python flushes again at exit, and would report the same failure a second time.
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _run(arguments: argparse.Namespace) -> None:
    command = importlib.import_module(f"ranktrace.commands.{arguments.command.replace('-', '_')}")
    try:
        command.run(arguments)
    finally:
        sys.stdout.flush()


def main(argv: list[str] | None = None) -> int:
    """Run one command and return its exit status."""
    words = sys.argv[1:] if argv is None else argv
    if words[:1] == ["--version"]:
        print(installation.version())
        return 0
    if words and words[0] in installation.RECORDER_COMMANDS:
        complain(installation.why_not(words[0]))
        return 1
    arguments = flags.parser().parse_args(words)
    # A trace never changes once it has its name, and many cluster file systems refuse locks.
    os.environ.setdefault("HDF5_USE_FILE_LOCKING", "FALSE")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        _run(arguments)
    except UsageError as error:
        complain(f"{error} (see `ranktrace {arguments.command} --help`)")
        return 2
    except TraceError as error:
        complain(str(error))
    except ImportError as error:
        complain(
            f"{sys.executable} cannot import {error.name or error}: install h5py, numpy and "
            "pandas for it, or set RANKTRACE_PYTHON to a Python that has them"
        )
    except BrokenPipeError:
        # The reader, such as `head`, has had enough.
        _drop_unwritten_output()
    except OSError as error:
        # Failures to read arrive as TraceError, which leaves writing.
        _drop_unwritten_output()
        complain(f"cannot write the output: {error.strerror or error}")
    except MemoryError:
        complain(f"{arguments.trace}: not enough memory to read it")
    except KeyboardInterrupt:
        complain("interrupted")
    except Exception as error:  # noqa: BLE001 (a damaged file can make h5py raise any type)
        complain(f"{arguments.trace}: unexpected {type(error).__name__}: {error}")
    else:
        return 0
    return 1
