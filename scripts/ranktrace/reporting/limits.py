"""How much a page holds."""

from typing import NamedTuple


class Limits(NamedTuple):
    """The timeline has whatever bytes the other views leave."""

    page_bytes: int = 24_900_000
    # Up to so many events are all shown one by one. Of more, so many about the findings are.
    events: int = 1_000_000
    excerpted_events: int = 200_000
    # Of the finest summary.
    spans: int = 2_500_000
    # Of the timeline, in which the ranks share the tracks evenly.
    ranks: int = 2048
    tracks: int = 40_000
    # Findings, waits and the critical path need their events in memory at once: 250 bytes each.
    analysed_events: int = 12_000_000
