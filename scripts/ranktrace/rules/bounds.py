"""How early and how late a stamp's true time can be.

A time may be any int64, so the results stop at the type's limits and do not wrap around.
"""

from __future__ import annotations

import numpy as np

from ranktrace.trace import Array

FIRST, LAST = np.iinfo(np.int64).min, np.iinfo(np.int64).max


def earliest(time: Array, error: Array) -> Array:
    """time - error, for errors that are not negative."""
    error = error.astype(np.int64)
    return np.asarray(np.maximum(time, FIRST + error) - error)


def latest(time: Array, error: Array) -> Array:
    """time + error, for errors that are not negative."""
    error = error.astype(np.int64)
    return np.asarray(np.minimum(time, LAST - error) + error)
