"""Generated events for `check`. Each scenario is built twice: at a rule's limit, and past it.

A scenario takes the trace and `over`, which is 0 for the legal case and 1 for the violation.
"""

import numpy as np
import pytest

from generated_trace import CLOCK_ERROR

FIRST, LAST = np.iinfo(np.int64).min, np.iinfo(np.int64).max
BOTH_CLOCKS = 2 * CLOCK_ERROR
SCENARIOS = []


def scenario(rule, *variants):
    """Register a scenario, once for each variant, which becomes its third argument."""

    def register(build):
        for variant in variants:
            SCENARIOS.append(pytest.param(rule, build, [variant], id=f"{build.__name__}-{variant}"))
        if not variants:
            SCENARIOS.append(pytest.param(rule, build, [], id=build.__name__))
        return build

    return register
