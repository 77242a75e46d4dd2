"""Wait states and the critical path of a generated job, row by row, as the docs word them."""

from collections import Counter

KINDS = {
    "barrier": "wait_at_barrier",
    "allreduce": "wait_at_nxn",
    "alltoallv": "wait_at_nxn",
    "reduce": "early_reduce",
    "gather": "early_reduce",
    "bcast": "late_broadcast",
    "broadcast": "late_broadcast",
    "scatterv": "late_broadcast",
    "scan": "early_scan",
}
POLLS = ("MPI_Test", "MPI_Iprobe")


def last(rows, column):
    return max((row for row in rows if row), key=lambda row: row[column], default=None)


class PlainAnswers:
    def __init__(self, job, order):
        self.rows, self.ranks, self.order = job.rows, job.ranks, order
        self.waits = []  # kind, rank, cause, line, start, end, nanoseconds
        self.turns = []  # a call or kernel, when its wait ended, and for which call or kernel
        self.settle(self.mpi_needs(), "clock_error_ns", "")
        self.settle(self.nccl_needs(), "gpu_clock_error_ns", "nccl_")
        self.gpu_waits()

    def previous(self, call):
        own = [row for row in self.rows["mpi/calls"] if row["rank"] == call["rank"]]
        return last([row for row in own if row["start"] < call["start"]], "start")

    def run_before(self, call):
        before = self.previous(call) if call["name"] in POLLS else None
        return before if before and before["count"] > 1 else None

    def of_collective(self, name, part, parts, of):
        kind = KINDS[name]
        if kind == "early_reduce" and part["rank"] != part["root"]:
            parts = []
        elif kind == "late_broadcast":
            parts = [other for other in parts if other["rank"] == part["root"]]
        elif kind == "early_scan":
            lower = self.order[: self.order.index(part["rank"])]
            parts = [other for other in parts if other["rank"] in lower]
        return [(kind, part["done" if of == "call" else of], other[of]) for other in parts]

    def mpi_needs(self):
        needs = []
        for got in self.rows["mpi/receives"]:
            (sent,) = (
                row
                for row in self.rows["mpi/sends"]
                if (row["rank"], row["peer"]) == (got["peer"], got["rank"])
                and (row["tag"], row["seq"]) == (got["tag"], got["seq"])
            )
            waiter = got["done"] if got["probe"] == -1 else got["probe"]
            if self.previous(waiter)["name"] == "MPI_Iprobe":
                waiter = self.previous(waiter)
            needs += [("late_sender", waiter, sent["call"])]
            needs += [("late_receiver", sent["done"], got["call"])]
        for part in self.rows["mpi/collectives"]:
            parts = [row for row in self.rows["mpi/collectives"] if row["seq"] == part["seq"]]
            name = part["call"]["name"][4:].removeprefix("I").lower()
            needs += self.of_collective(name, part, parts, "call")
        return needs

    def nccl_needs(self):
        needs = []
        for part in self.rows["nccl/operations"]:
            parts = [row for row in self.rows["nccl/operations"] if row["seq"] == part["seq"]]
            if part["peer"] < 0:
                parts = [row for row in parts if row["peer"] < 0]
                needs += self.of_collective(part["name"].lower(), part, parts, "kernel")
                continue
            for other in parts:
                ends = (other["rank"], other["peer"]) == (part["peer"], part["rank"])
                if ends and other["name"] != part["name"]:
                    kind = "late_sender" if part["name"] == "Recv" else "late_receiver"
                    needs.append((kind, part["kernel"], other["kernel"]))
        return needs

    def add(self, kind, rank, cause, call, start, end, ns, error):
        bound = self.ranks[rank][error] + self.ranks[cause][error]
        cause = cause if end - start >= bound else -1
        self.waits.append((kind, rank, cause, call["stack"]["line"], start, end, ns))
        return bound if cause >= 0 else None

    def settle(self, needs, error, prefix):
        for waiter in {id(need[1]): need[1] for need in needs}.values():
            run, left = self.run_before(waiter), waiter["end"]
            start = (run or waiter)["start"]
            for kind in ("late_sender", *sorted(set(KINDS.values())), "late_receiver"):
                others = [other for k, w, other in needs if k == kind and w is waiter]
                if kind == "late_receiver":
                    others = [other for other in others if other["start"] < left]
                other = last(others, "start")
                if not other or (end := min(other["start"], left)) <= start:
                    continue
                ns = max(0, end - max(start, waiter["start"]))
                if run:
                    inside = 1 - run["between"] / (run["end"] - run["start"])
                    ns += round(max(0, min(end, run["end"]) - start) * inside)
                ranks, call = (waiter["rank"], other["rank"]), waiter.get("call", waiter)
                bound = self.add(prefix + kind, *ranks, call, start, end, ns, error)
                if bound is not None and other["start"] <= left + (0 if prefix else bound):
                    self.turns.append((waiter, end, other))
                start = end

    def given(self, table, stream, time):
        rows = self.rows[table]
        return [row for row in rows if row["stream"] is stream and row["call"]["start"] < time]

    def of_event(self, wait):
        if "work" not in wait:
            wait["work"] = self.pending(wait["record"]["stream"], wait["record"]["call"]["start"])
        return wait["work"]

    def pending(self, stream, time):
        waits = [
            w for w in self.given("cuda/waits", stream, time) if w["kind"] == "stream_for_event"
        ]
        return last([*self.given("gpu/kernels", stream, time), *map(self.of_event, waits)], "end")

    def gpu_waits(self):
        synced = []
        for wait in self.rows["cuda/waits"]:
            call, held = wait["call"], wait["kind"] == "stream_for_event"
            before = self.pending(wait["stream"], call["start"])
            work = before if wait["kind"] == "stream" else self.of_event(wait)
            if not held:
                synced.append((call, work))
            if work and wait["kind"] != "stream" and wait["record"]["rank"] != wait["rank"]:
                start = max(call["start"], before["end"] if held and before else 0)
                ranks, end = (wait["rank"], wait["record"]["rank"]), work["end"]
                if end > start:
                    self.add(
                        "ipc_event", *ranks, call, start, end, end - start, "gpu_clock_error_ns"
                    )
        for call in self.rows["cuda/calls"]:
            if call["name"] == "cudaDeviceSynchronize":
                streams = [row for row in self.rows["gpu/streams"] if row["rank"] == call["rank"]]
                synced.append(
                    (call, last([self.pending(s, call["start"]) for s in streams], "end"))
                )
        self.turns += [(c, w["end"], w) for c, w in synced if w and w["end"] > c["start"]]

    def before_kernel(self, kernel):
        """The kernel or launch that it came after."""
        before = self.pending(kernel["stream"], kernel["call"]["start"])
        before = last([before, kernel["call"]], "end")
        shared = [row for row in self.rows["gpu/kernels"] if row["device"] is kernel["device"]]
        other = last([row for row in shared if row["end"] <= kernel["start"]], "end")
        return other if other and other["end"] > before["end"] + 20_000 else before

    def on_host(self, rank, start, end):
        """The kind, name, start and end of each stretch."""
        calls = [
            (kind, row["name"], row["start"] + row.get("between", 0), row["end"])
            for kind in ("mpi", "cuda")
            for row in self.rows[f"{kind}/calls"]
            if row["rank"] == rank
        ]
        ranges = [row for row in self.rows["ranges"] if row["rank"] == rank]
        ranges.sort(key=lambda row: row["end"] - row["start"])
        spans = calls + [("host", row["name"], row["start"], row["end"]) for row in ranges]
        edges = sorted({start, end, *(t for span in spans for t in span[2:] if start < t < end)})
        for a, b in zip(edges, edges[1:]):
            yield *next((s[:2] for s in spans if s[2] <= a < s[3]), ("host", "host")), a, b

    def path(self):
        """Nanoseconds by rank, kind and name; and the run's start and end."""
        named = lambda name: [row for row in self.rows["mpi/calls"] if row["name"] == name]  # noqa: E731
        first, at = last(named("MPI_Init"), "end")["end"], last(named("MPI_Finalize"), "start")
        totals, now = Counter(), at["start"]
        run = first, now

        def spend(rank, kind, name, start, end):
            totals[rank, kind, name] += max(end, first) - max(start, first)

        while now > first:
            rank = at["rank"]
            if "device" in at:
                turns = [turn for turn in self.turns if turn[0] is at and turn[1] < now]
                _, time, to = turns[0] if turns else (at, at["start"], self.before_kernel(at))
                spend(rank, "kernel", at["name"], time, now)
                if not turns:
                    spend(rank, "queued", "queued", to["end"], time)
                    time = to["end"]
            else:
                own = [t for t in self.turns if "device" not in t[0] and t[0]["rank"] == rank]
                _, time, to = last([turn for turn in own if turn[1] <= now], 1) or (at, first, at)
                for stretch in self.on_host(rank, time, now):
                    spend(rank, *stretch)
            at, now = to, time
        return +totals, run
