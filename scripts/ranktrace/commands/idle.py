"""`ranktrace idle`: why each GPU ran nothing."""

from __future__ import annotations

import argparse

from ranktrace.analysis.idle import gpu_idle
from ranktrace.commands import answers


def run(arguments: argparse.Namespace) -> None:
    """Print the idle times."""
    answers.run(arguments, gpu_idle, "No GPU work, or no idle time.")
