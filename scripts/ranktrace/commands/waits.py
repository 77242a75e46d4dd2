"""`ranktrace waits`: who waited for whom, and where in the code."""

from __future__ import annotations

import argparse

from ranktrace.analysis.waits import wait_states
from ranktrace.commands import answers


def run(arguments: argparse.Namespace) -> None:
    """Print the wait states."""
    answers.run(arguments, wait_states, "No waits.")
