"""Rules on PC samples, their source lines and their cubins."""

from __future__ import annotations

import numpy as np
import pandas as pd

from ranktrace.rules.rule import REMARK, Cases, Rule, cases
from ranktrace.rules.subject import Subject
from ranktrace.trace import Array

_SAMPLES, _SAMPLING = "gpu/pc_samples", "gpu/pc_sampling"
_CUBINS, _WORDS = "gpu/cubins", "gpu/cubin_words"


def sample_lines(subject: Subject) -> Cases:
    """A PC sample has a file and a line or neither, and a text or an outer line only with them."""
    rows = subject[_SAMPLES]
    for prefix in ("", "outer_"):
        file, line, source = (f"{prefix}{name}" for name in ("file", "line", "source"))
        if not subject.has(_SAMPLES, file, line):
            continue
        named = subject.matches(rows[file], ".+")
        bad = (rows[line] < 0) | (named != (rows[line] > 0)) | (named & (rows["line"] == 0))
        if subject.has(_SAMPLES, source):
            bad |= subject.matches(rows[source], ".+") & ~named
        yield from cases(_SAMPLES, bad, f"{line} {{}} does not go with the rest", rows[line])


def sample_launches(subject: Subject) -> Cases:
    """Only the PC samples of a rank that serialized its kernels name a launch."""
    if subject.has(_SAMPLES, "call") and subject.has(_SAMPLING, "rank", "mode"):
        rows, samplers = subject[_SAMPLES], subject[_SAMPLING]
        serializing = samplers["rank"][subject.matches(samplers["mode"], "serialized")]
        bad = (rows["call"] >= 0) & ~np.isin(rows["rank"], serializing)
        yield from cases(_SAMPLES, bad, "it names call {}", rows["call"])


def _by_rank(subject: Subject, ranks: Array, amounts: Array) -> Array:
    sums = np.zeros(len(subject["ranks"]), dtype=np.int64)
    np.add.at(sums, ranks, amounts)
    return sums


def samples_add_up(subject: Subject) -> Cases:
    """A whole rank's PC samples, with the dropped and non-user ones, are CUPTI's total."""
    if not subject.has(_SAMPLING, "rank", "total", "dropped", "non_user"):
        return
    rows, samplers, ranks = subject[_SAMPLES], subject[_SAMPLING], subject["ranks"]
    kept = samplers["total"] - samplers["dropped"] - samplers["non_user"]
    expected = _by_rank(subject, samplers["rank"], kept)
    found = _by_rank(subject, rows["rank"], rows["count"])
    losses = subject["losses"]
    lossy = losses["rank"][subject.matches(losses["what"], "gpu/pc_sampl.*")]
    bad = (found != expected) & (ranks["complete"] == 1) & ~np.isin(ranks["rank"], lossy)
    yield from cases("ranks", bad, "its rows hold {} samples, and not {}", found, expected)


def cubins_stored_once(subject: Subject) -> Cases:
    """Each cubin is stored once, and they fill /gpu/cubin_words one after another."""
    if not (subject.has(_CUBINS, "crc", "bytes", "first") and subject.has(_WORDS)):
        return
    rows = subject[_CUBINS]
    again = pd.DataFrame({name: rows[name].copy() for name in ("crc", "bytes")}).duplicated()
    yield from cases(_CUBINS, again.to_numpy(), "CRC {} is in an earlier row", rows["crc"])
    starts = np.append(0, np.cumsum((rows["bytes"] + 7) // 8))
    text = "it begins at word {}, and not {}"
    yield from cases(_CUBINS, rows["first"] != starts[:-1], text, rows["first"], starts)
    if starts[-1] != (words := subject.trace.length(_WORDS)):
        yield 1, f"/{_WORDS} has {words} rows, and not {starts[-1]}"


RULES = [
    Rule(sample_lines),
    Rule(sample_launches),
    Rule(samples_add_up, REMARK),
    Rule(cubins_stored_once),
]
