"""The tables of seeded random jobs, against a count of each tick."""

import random
import statistics
from collections import Counter

import pytest

import ranktrace
from generated_trace import GeneratedTrace
from result_rows import near, records

RANKS, TICKS, US = 4, 400, 1000
NCCL = "ncclDevKernel_AllReduce(x)"


def ticks(start, end):
    return set(range(start // US, end // US))


def covered(rows):
    return set().union(*(ticks(row["start"], row["end"]) for row in rows))


class RandomJob(GeneratedTrace):
    """Overlapping work on two streams and two threads, with one pause. A tick is 1 us."""

    def __init__(self, seed):
        super().__init__(RANKS)
        self.dice = dice = random.Random(seed)
        self.ranks[-1].update(host="", complete=0)
        pause = dice.randrange(100, 200)
        self.on = set(range(TICKS)) - set(range(pause, pause + 40))
        for rank in range(RANKS - 1):
            self.ranks[rank]["recorded_until"] = TICKS * US
            for part in ("mpi", "gpu"):
                self.add("windows", rank=rank, part=part, end=pause * US, closed_by="signal")
                self.add(
                    "windows",
                    rank=rank,
                    part=part,
                    start=(pause + 40) * US,
                    end=TICKS * US,
                    closed_by="end",
                )
            self.mpi(rank, "MPI_Init", 0, (5 + rank) * US)
            self.mpi(rank, "MPI_Finalize", (390 - 3 * rank) * US, TICKS * US)
            for _ in range(15):
                start, end = self.span()
                size, peer = dice.choice([0, 1, 2, 3, 1024, 1025]), dice.randrange(RANKS)
                self.send(rank, peer, start, end, bytes=size)["call"]["thread"] = dice.randrange(2)
            for launched in dice.sample(range(10, 330), 40):
                call = self.cuda(rank, "cudaLaunchKernel", launched * US, launched * US + US)
                start = (launched + dice.randrange(1, 30)) * US
                ran = {"start": start, "end": start + dice.randrange(1, 20) * US, "call": call}
                ran["stream"] = self.stream(rank, dice.randrange(2))
                if dice.random() < 0.8:
                    self.work("gpu/kernels", rank, name=dice.choice(["a", "b", NCCL]), **ran)
                else:
                    self.work("gpu/copies", rank, kind="host_to_device", bytes=100, **ran)
            for start, end in zip(*[iter(dice.sample(range(TICKS), 16))] * 2):
                made, freed = (
                    self.cuda(rank, "cudaMem", t * US + 1, t * US + 2) for t in sorted((start, end))
                )
                fate = dice.choice([{"state": "freed", "freed": freed}, {"state": "still held"}])
                kind = dice.choice(["device", "pool", "pinned"])
                self.asked("cuda/allocations", made, kind=kind, bytes=dice.randrange(1, 99), **fate)

    def span(self):
        start = self.dice.randrange(10, 350)
        return start * US, (start + self.dice.randrange(20)) * US

    def of(self, table, rank):
        return [row for row in self.rows[table] if row["rank"] == rank]


@pytest.fixture(scope="module", params=range(4))
def sample(request, tmp_path_factory):
    """A random job, its trace, and a choice of ranks and ticks as the analyses take it."""
    job = RandomJob(request.param)
    ranks, first, last = ([0, 1, 2], 0, TICKS) if request.param % 2 else ([0, 2], 60, 290)
    chosen = {} if request.param % 2 else {"ranks": ranks, "time": (first / 1e6, last / 1e6)}
    with (
        pytest.MonkeyPatch.context() as patch,
        ranktrace.open(job.write(tmp_path_factory.mktemp("t") / "t.h5")) as trace,
    ):
        patch.setattr("ranktrace.trace.BLOCK_ROWS", 25)
        patch.setattr("ranktrace.analysis.pieces._GROUP_ROWS", 2 if request.param < 2 else 999)
        yield job, trace, chosen, ranks, set(range(first, last))


def computing(job, rank):
    return covered(row for row in job.of("gpu/kernels", rank) if row["name"] != NCCL)


@pytest.mark.parametrize("rows", [None, 2])
def test_a_cell_of_the_heat_map_is_the_busy_share_of_its_recorded_ticks(sample, rows):
    job, trace, chosen, ranks, time = sample
    of = ["mpi", "kernel", "gpu"]
    found = ranktrace.heat_map(trace, len(time) // 10, of, rows=rows, **chosen)
    assert found.edges.tolist() == list(range(min(time) * US, (max(time) + 2) * US, 10 * US))
    busy = {
        "mpi": lambda rank: covered(job.of("mpi/calls", rank)),
        "kernel": lambda rank: computing(job, rank),
        "gpu": lambda rank: covered(job.of("gpu/kernels", rank) + job.of("gpu/copies", rank)),
    }
    for name in of:
        for row, shares in enumerate(found.shares[name]):
            group = [r for r in found.ranks[row * found.group :][: found.group] if r in ranks]
            for share, *edges in zip(shares, found.edges, found.edges[1:]):
                on = ticks(*edges) & job.on
                amounts = [len(busy[name](rank) & on) / len(on) for rank in group if on]
                expected = statistics.mean(amounts) if amounts else float("nan")
                assert share == pytest.approx(expected, nan_ok=True)


def test_the_message_grid_sums_the_matrix_of_neighbouring_ranks(sample):
    _, trace, chosen, _, _ = sample
    pairs, grid = (
        ranktrace.message_matrix(trace, **chosen),
        ranktrace.message_grid(trace, 2, **chosen),
    )
    place = {rank: at // grid.group for at, rank in enumerate(grid.ranks)}
    inside = pairs[pairs["receiver"].isin(place)]
    assert grid.left_out == pairs["messages"].sum() - inside["messages"].sum()
    cells = inside.groupby([inside["sender"].map(place), inside["receiver"].map(place)])
    for amount in ("messages", "bytes"):
        sums = cells[amount].sum().unstack().reindex(index=[0, 1], columns=[0, 1]).fillna(0)
        assert getattr(grid, amount).tolist() == sums.to_numpy().tolist()


def test_kernel_time_counts_the_chosen_ticks_and_lengths_are_of_whole_launches(sample):
    job, trace, chosen, ranks, time = sample
    found = ranktrace.kernel_time(trace, **chosen).set_index("name")
    for name in ("a", "b", NCCL):
        runs = [
            [ticks(k["start"], k["end"]) for k in job.of("gpu/kernels", r) if k["name"] == name]
            for r in ranks
        ]
        sums = [sum(len(run & time) for run in own) / 1e6 for own in runs]
        whole = [len(run) / 1e6 for own in runs for run in own if run & time]
        columns = ["calls", "seconds", "min", "median", "max", "mean", "shortest", "longest"]
        spread = [min(sums), statistics.median(sums), max(sums)]
        each = [statistics.mean(whole), min(whole), max(whole)]
        assert list(found.loc[name, columns]) == pytest.approx(
            [len(whole), sum(sums), *spread, *each]
        )


def test_overlap_gives_each_tick_to_one_share(sample):
    job, trace, chosen, ranks, time = sample
    expected = []
    for rank in ranks:
        on = job.on & time
        compute, copies = computing(job, rank) & on, covered(job.of("gpu/copies", rank)) & on
        nccl = covered(k for k in job.of("gpu/kernels", rank) if k["name"] == NCCL) & on
        busy = compute | copies | nccl
        on &= set(range(min(busy), max(busy) + 1))
        shares = [compute, nccl - compute, copies - nccl - compute, on - busy]
        row = [rank, len(on) / 1e6, *(len(share) / len(on) for share in shares)]
        for own in (nccl, copies, covered(job.of("mpi/calls", rank)) & on):
            row += [len(own) / 1e6, len(own & compute) / len(own)]
        expected.append(row)
    assert ranktrace.overlap(trace, **chosen).to_numpy().tolist() == near(expected)


def test_efficiency_is_of_the_recorded_ticks_between_init_and_finalize(sample):
    job, trace, chosen, ranks, time = sample
    run = set(range(5, 390)) & job.on & time
    expected = []
    for side, useful in (
        ("host", [len(run - covered(job.of("mpi/calls", rank))) for rank in ranks]),
        ("gpu", [len(run & computing(job, rank)) for rank in ranks]),
    ):
        mean, most = statistics.mean(useful), max(useful)
        times = (len(run) / 1e6, mean / 1e6, most / 1e6, ranks[useful.index(most)])
        expected.append([side, len(ranks), *times, mean / most, most / len(run), mean / len(run)])
    assert ranktrace.efficiency(trace, **chosen).to_numpy().tolist() == near(expected)


def test_latency_and_queue_depth_are_of_the_launches_in_the_chosen_time(sample):
    job, trace, chosen, ranks, time = sample
    work = [row for rank in ranks for t in ("gpu/kernels", "gpu/copies") for row in job.of(t, rank)]
    latencies, depths = {}, {}
    for row in work:
        launched, same = row["call"]["start"], [w for w in work if w["stream"] is row["stream"]]
        if launched // US in time:
            waiting = sum(w["call"]["start"] <= launched < w["start"] for w in same)
            depths.setdefault(job.rows["gpu/streams"].index(row["stream"]), []).append(waiting)
            if "name" in row:
                earlier = same[: next(i for i, w in enumerate(same) if w is row)]
                ahead = [w for w in same if w["start"] < row["start"]]
                ahead += [w for w in earlier if w["start"] == row["start"]]
                empty = all(w["end"] <= launched for w in ahead)
                latencies.setdefault(row["name"], []).append(
                    ((row["start"] - launched) / 1e9, empty)
                )
    found = ranktrace.launch_latency(trace, **chosen).set_index("name")
    assert set(found.index) == set(latencies)
    for name, pairs in latencies.items():
        every, alone = [s for s, _ in pairs], [s for s, empty in pairs if empty]
        spread = [min(every), statistics.mean(every), max(every)]
        row = [len(every), 1e-6, *spread, len(alone), statistics.mean(alone or [float("nan")])]
        assert [list(found.loc[name])] == near([row])
    assert records(
        ranktrace.queue_depth(trace, **chosen), "stream", "launches", "mean", "max"
    ) == near(
        (stream, len(own), statistics.mean(own), max(own)) for stream, own in sorted(depths.items())
    )


def test_messages_are_summed_by_their_ends_and_by_size(sample):
    job, trace, chosen, ranks, time = sample
    sends = [row for rank in ranks for row in job.of("mpi/sends", rank)]
    spans = [(row["call"]["start"], row["call"]["end"]) for row in sends]
    sends = [row for row, (a, b) in zip(sends, spans) if ticks(a, max(b, a + US)) & time]
    sizes = {0: 0, 1: 1, 2: 2, 3: 4, 1024: 1024, 1025: 2048}
    for analysis, columns, key in (
        (ranktrace.message_matrix, ["sender", "receiver"], lambda row: (row["rank"], row["peer"])),
        (ranktrace.message_sizes, ["up_to"], lambda row: (sizes[row["bytes"]],)),
    ):
        expected = [
            (*group, count, sum(row["bytes"] for row in sends if key(row) == group))
            for group, count in Counter(map(key, sends)).items()
        ]
        assert sorted(records(analysis(trace, **chosen), *columns, "messages", "bytes")) == sorted(
            expected
        )


def test_memory_held_is_the_sum_of_the_living_allocations(sample):
    job, trace, _, ranks, _ = sample
    peaks = ranktrace.memory_peaks(trace, ranks=ranks).set_index("rank")
    steps = ranktrace.memory_over_time(trace, step=50e-6, ranks=ranks, time=(100e-6, 300e-6))
    for rank in ranks:
        own = [row for row in job.of("cuda/allocations", rank) if row["kind"] != "pinned"]
        lives = [
            ticks(row["call"]["start"], TICKS * US if row["freed"] == -1 else row["freed"]["start"])
            for row in own
        ]
        held = [
            sum(row["bytes"] for row, life in zip(own, lives) if t in life) for t in range(TICKS)
        ]
        top = (max(held), (held.index(max(held)) * US + 1) / 1e9, held[-1])
        assert tuple(peaks.loc[rank, ["peak", "peak_time", "still_held"]]) == pytest.approx(top)
        rows = {
            round(t * 1e6): rest
            for t, *rest in records(steps[steps["rank"] == rank], "time", "held", "peak")
        }
        for first in range(100, 300, 50):
            quiet = [held[first - 1]] * 2
            assert rows.get(first, quiet) == [held[first + 49], max(held[first - 1 : first + 50])]
        assert (100 in rows) == any(min(life) < 150 for life in lives)
    left = [row for r in ranks for row in job.of("cuda/allocations", r) if row["freed"] == -1]
    assert ranktrace.memory_held(trace, ranks=ranks)["bytes"].sum() == sum(r["bytes"] for r in left)


def test_skew_compares_the_nth_launch_of_a_kernel_across_ranks(sample):
    job, trace, chosen, ranks, time = sample
    groups = {}
    for rank in ranks:
        seen = Counter()
        for kernel in sorted(job.of("gpu/kernels", rank), key=lambda row: row["call"]["start"]):
            groups.setdefault((kernel["name"], seen[kernel["name"]]), []).append(kernel)
            seen[kernel["name"]] += 1
    expected, timeline = [], []
    for (name, launch), own in sorted(groups.items()):
        if covered(own) & time:
            own.reverse()  # Of equals, the last rank is named.
            starts, lengths = [k["start"] for k in own], [k["end"] - k["start"] for k in own]
            longest, others = (
                max(lengths),
                statistics.median(sorted(lengths)[:-1] or [float("nan")]),
            )
            skew = max(starts) - min(starts)
            last = own[starts.index(max(starts))]["rank"] if skew else -1
            odd = name != NCCL and longest >= 1.5 * others and longest - others >= 5000
            outlier = (
                (own[lengths.index(longest)]["rank"], (longest - others) / 1e9) if odd else (-1, 0)
            )
            times = (min(starts) / 1e9, skew / 1e9, last, longest / 1e9, others / 1e9)
            expected.append((name, launch, len(own), *times, *outlier))
            timeline += [(name, launch, k["rank"], (k["start"] - min(starts)) / 1e9) for k in own]
    found = ranktrace.kernel_skew(trace, "launch", **chosen)
    assert sorted(records(found)) == near(expected)
    lags = records(ranktrace.kernel_timeline(trace, **chosen), "name", "launch", "rank", "lag")
    assert sorted(lags) == near(sorted(timeline))
    outliers = Counter(row[0] for row in expected if row[-2] >= 0)
    assert dict(records(ranktrace.kernel_skew(trace, **chosen), "name", "outliers")) == {
        NCCL: 0,
        **outliers,
    }
