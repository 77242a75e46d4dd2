"""Following a long chain of links without a Python step for each link."""

from __future__ import annotations

import numpy as np

from ranktrace.trace import Array

_STRETCH = 32


def follow(following: Array, first: int) -> Array:
    """The nodes from `first` on, in order. A node's next is `following[node]`, or -1 for none.

    There must be no cycle. Random nodes walk side by side, each to the next of their kind. That
    gives a shorter chain, and then those on it walk again; so the work grows as the nodes do.
    """
    if len(following) <= _STRETCH:
        nodes = []
        while first >= 0:
            nodes.append(first)
            first = following[first]
        return np.array(nodes, np.int64)

    # With one more entry, so that -1 stops a walk too.
    stops = np.random.default_rng(0).integers(_STRETCH, size=len(following) + 1, dtype=np.int8) == 0
    stops[[first, -1]] = True
    posts = np.flatnonzero(stops[:-1])
    reached, lengths = np.empty_like(posts), np.zeros_like(posts)
    walkers, at = np.arange(len(posts)), posts
    while len(at):
        lengths[walkers] += 1
        at = reached[walkers] = following[at]
        going = ~stops[at]
        walkers, at = walkers[going], at[going]

    next_post = np.where(reached < 0, -1, posts.searchsorted(reached))
    passed = follow(next_post, int(posts.searchsorted(first)))
    chain = np.empty(lengths[passed].sum(), np.int64)
    places, at = lengths[passed].cumsum() - lengths[passed], posts[passed]
    while len(at):
        chain[places] = at
        at = following[at]
        going = ~stops[at]
        places, at = places[going] + 1, at[going]
    return chain


def endless(following: Array, nodes: Array) -> Array:
    """For each of these nodes, which must be sorted, whether its chain never leaves them."""
    ahead = np.where(np.isin(following[nodes], nodes), nodes.searchsorted(following[nodes]), -1)
    ahead = np.append(ahead, -1)
    for _ in range(len(nodes).bit_length()):
        ahead = ahead[ahead]
    return np.asarray(ahead[:-1] >= 0)
