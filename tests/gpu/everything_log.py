"""Runs the program `everything`, and compares a trace with its log (everything.cuh)."""

import json
import math
from collections import Counter, defaultdict
from functools import cache

import h5py

from traced_jobs import Trace, program, traced

# The column by which a table's rows belong to a call.
CALL_COLUMN = {
    **dict.fromkeys(["cuda/launches", "cuda/copies", "cuda/memsets", "cuda/waits"], "call"),
    **dict.fromkeys(["cuda/allocations", "cuda/frees", "cuda/event_records"], "call"),
    **dict.fromkeys(["cuda/ipc", "cuda/ipc_links"], "call"),
    **dict.fromkeys(["gpu/kernels", "gpu/copies", "gpu/memsets"], "call"),
    **dict.fromkeys(["gpu/streams", "gpu/contexts"], "created"),
}
# CUDA may split or join these, so the log has one row for all those of a call.
SUMMED = ("gpu/copies", "gpu/memsets")


def merged(old, new):
    if isinstance(old, dict) and isinstance(new, dict):
        return {**old, **{key: merged(old.get(key), value) for key, value in new.items()}}
    return new


class Log:
    """One rank's: `calls` by line, and `rows[table][line]` by index."""

    def __init__(self, path):
        head, *entries = map(json.loads, path.read_text().splitlines())
        self.pid, self.runtime = head["pid"], head["runtime"]
        self.calls = [entry for entry in entries if "call" in entry]
        self.rows = defaultdict(lambda: defaultdict(dict))
        for entry in entries:
            if "table" in entry:
                rows = self.rows[entry["table"]][entry["line"]]
                rows[entry["index"]] = merged(rows.get(entry["index"]), entry["row"])

    def describe(self, line):
        return f"line {line} ({self.calls[line]['call']} in {self.calls[line]['step']!r})"


def read_logs(folder, ranks):
    return [Log(folder / f"did.{rank}.jsonl") for rank in range(ranks)]


def run_everything(folder, ranks, *steps, flags=(), path=None):
    command = [path or program("tests/gpu/everything"), "did", *steps]
    return Account(traced(folder, ranks, *command, flags=flags, gpu=True), ranks)


class Account:
    """A run's trace beside its logs. Methods that give lists give differences, in words.

    The trace has not been through `ranktrace check`, so that one broken rule hides nothing else.
    """

    def __init__(self, run, ranks):
        self.run = run
        assert run.result.returncode == 0, run.result.stdout + run.result.stderr
        assert (run.folder / "trace.h5").exists(), run.result.stderr
        self.trace = Trace(run.folder / "trace.h5")
        self.logs = read_logs(run.folder, ranks)
        self.rows = cache(lambda table: self.trace[table].to_dict("records"))
        self.targets = cache(self._targets)
        # A rank's nth call of a function is the nth of that name in its log.
        lines = defaultdict(list)
        for rank, log in enumerate(self.logs):
            for call in reversed(log.calls):
                lines[rank, call["call"]].append(call["line"])
        for call in self.rows("cuda/calls"):
            waiting = lines[call["rank"], call["name"]]
            call["line"] = waiting.pop() if waiting else None

    def _targets(self, table):
        with h5py.File(self.trace.path) as file:
            types = zip(file[table].dtype.names, file[table].attrs["column_types"])
            return {name: kind[4:] for name, kind in types if kind.startswith("row:")}

    def skipped(self):
        return [
            f"rank {rank}, {log.describe(call['line'])}: {call['result']}"
            for rank, log in enumerate(self.logs)
            for call in log.calls
            if not call["as_planned"]
        ]

    def miscounted_calls(self):
        """A function need not be recorded at all, unless its calls have rows."""
        found = []
        for rank, log in enumerate(self.logs):
            seen = Counter(call["name"] for call in self.rows("cuda/calls") if call["rank"] == rank)
            needed = {log.calls[line]["call"] for lines in log.rows.values() for line in lines}
            for name, made in Counter(call["call"] for call in log.calls).items():
                if seen[name] != made and (seen[name] or name in needed):
                    found.append(f"rank {rank}: {made} calls of {name}, and {seen[name]} rows")
        return found

    def logged_calls(self):
        """Each row of /cuda/calls that is in a log, with its entry."""
        for call in self.rows("cuda/calls"):
            if call["line"] is not None:
                yield call, self.logs[call["rank"]].calls[call["line"]]

    def _compare(self, table, row, expected, path=""):
        for column, wanted in expected.items():
            seen = row[column]
            if isinstance(wanted, dict) and seen >= 0:
                target = self.targets(table)[column]
                yield from self._compare(
                    target, self.rows(target)[seen], wanted, f"{path}{column}."
                )
            elif isinstance(wanted, float):
                if not math.isclose(seen, wanted, abs_tol=1e-5):
                    yield f"{path}{column} is {seen}, not {wanted}"
            elif seen not in (wanted if isinstance(wanted, list) else [wanted]):
                yield f"{path}{column} is {seen!r}, not {wanted!r}"

    def _compare_call(self, table, rows, expected):
        if table in SUMMED and rows and expected:
            total = sum(row["bytes"] for row in rows)
            rows, expected = [{**row, "bytes": total} for row in rows], expected * len(rows)
        if len(rows) != len(expected):
            yield f"{len(rows)} rows, not {len(expected)}: {rows}"
            return
        for row, wanted in zip(rows, expected):
            yield from self._compare(table, row, wanted)

    def _rows_by_line(self, table, rank):
        """Under None are the rows of no call, or of a call that is not in the log."""
        by_line = defaultdict(list)
        for row in self.rows(table):
            call = row[CALL_COLUMN[table]]
            if row["rank"] == rank:
                by_line[self.rows("cuda/calls")[call]["line"] if call >= 0 else None].append(row)
        return by_line

    def differences(self, table):
        """Every row that the logs ask for is there as they say, and no other."""
        found = []
        for rank, log in enumerate(self.logs):
            by_line, wanted = self._rows_by_line(table, rank), log.rows.get(table, {})
            strays = by_line.pop(None, [])
            # CUDA makes streams and contexts of its own, inside whichever call needs them.
            may_have_more = CALL_COLUMN[table] == "created"
            if not may_have_more:
                found += [f"rank {rank}: a row of no logged call: {row}" for row in strays]
            for line in sorted(wanted if may_have_more else {*wanted, *by_line}):
                expected = [row for _, row in sorted(wanted.get(line, {}).items())]
                if log.calls[line]["as_planned"]:
                    texts = self._compare_call(table, by_line[line], expected)
                    found += [f"rank {rank}, {log.describe(line)}: {text}" for text in texts]
        return found


def assert_none(differences):
    """Shows the first rank's and the count of all, since ranks tend to differ alike."""
    first = [text for text in differences if text[:6] == differences[0][:6]]
    count = len(differences)
    assert count == 0, "\n".join([f"{count} differences, among them:", *first[:60]])
