"""`ranktrace critical-path`: the work that decided how long the run took."""

from __future__ import annotations

import argparse

from ranktrace.analysis.critical_path import critical_path
from ranktrace.commands import answers


def run(arguments: argparse.Namespace) -> None:
    """Print the critical path."""
    answers.run(arguments, critical_path, "Nothing on the critical path.")
