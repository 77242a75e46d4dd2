"""A generated job with all that viewers dislike. No row of it was recorded."""

import random

from generated_trace import ANNOTATIONS, COUNTERS, CPU_SAMPLES, PAYLOADS, GeneratedTrace

ODD_NAMES = [
    'a<b>::c<"é">',
    "</script><b>",
    "$x^$ \\$ 100%s",
    "a;b\tc\n\x1b[0m",
    "日本",
    "",
    "k" * 300,
]
UNTIL = 3000


class AwkwardJob(GeneratedTrace):
    """Rank 1 was killed, and rank 4 left no record. Times often tie, and spans often cross."""

    def __init__(self, seed=0):
        super().__init__(5)
        self.widen(ANNOTATIONS, COUNTERS, CPU_SAMPLES, PAYLOADS)
        self.dice, self.messages = random.Random(seed), []
        for rank in self.ranks:
            rank.update(recorded_until=UNTIL, program="/bin/awkward")
        self.ranks[1]["complete"] = 0
        self.ranks[4].update(host="", complete=0)
        self.add("losses", rank=1, start=2000, end=UNTIL, what="mpi/calls", cause="full", count=3)
        self.site = self.add("stacks", function="main", file="/src/a.c", line=7)
        for rank in range(4):
            self.add_work(rank)
        self.add_messages()
        self.add_collectives()
        self.mpi(1, "MPI_Recv", 1990, UNTIL, finished=0, result="", thread=3)
        self.work("gpu/kernels", 0, -5, 20, name="before time 0")
        self.add("gpu/metrics", rank=2, device=0, name="busy", unit="percent")
        for start, value in ((100, 1.5), (200, float("nan")), (300, 40)):
            span = {"start": start, "end": start + 100}
            self.add("gpu/counter_samples", rank=2, device=0, metric="busy", value=value, **span)
        self.add("cpu/samples", rank=0, end=50, stack=self.site, on_cpu=1, state="sampled")

    def span(self):
        start = 10 * self.dice.randrange(90)
        return start, start + 10 * self.dice.choice([0, 1, 1, 2, 5, 30])

    def add_work(self, rank):
        dice = self.dice
        for _ in range(12):
            own = {"rank": rank, "thread": dice.randrange(2), "name": dice.choice(ODD_NAMES)}
            start, end = self.span()
            self.add("ranges", start=start, end=end, depth=dice.choice([0, 0, -1]), **own)
            self.add("marks", start=end, end=end, **own)
            self.mpi(rank, "MPI_Test", *self.span(), count=dice.choice([1, 9]), stack=self.site)
            call = self.cuda(rank, "cudaGraphLaunch", *self.span(), thread=own["thread"])
            for table in dice.sample(["gpu/kernels", "gpu/copies", "gpu/memsets"], 2):
                start, end = (call["start"] + 1 + time // 3 for time in self.span())
                more = {
                    "gpu/kernels": {"name": own["name"]},
                    "gpu/copies": {"kind": "host_to_device"},
                }
                place = {
                    "call": dice.choice([call, call, -1]),
                    "stream": self.stream(rank, dice.randrange(2)),
                }
                self.work(table, rank, start, end, **place, **more.get(table, {"bytes": 64}))
        made, freed = (
            self.cuda(rank, name, t, t + 1) for name, t in (("cudaMalloc", 5), ("cudaFree", 1500))
        )
        self.asked("cuda/allocations", made, kind="device", bytes=256, freed=freed, state="freed")

    def add_messages(self):
        """Each message has a size of its own, by which a wrong pairing shows."""
        across = self.comm([2, 0], [3, 1])
        for comm, sender, receiver in ((self.world, 0, 2), (self.world, 3, 0), (across, 0, 3)):
            for seq in range(8):
                at, size = 1000 + 100 * seq + sender, 1000 + len(self.messages)
                own = {"comm": comm, "tag": 5, "bytes": size, "seq": -1 if seq == 7 else seq}
                send = self.send(sender, receiver, at, at + 20, **own)
                if seq == 2:
                    self.messages.append(None)
                    continue
                receive = self.receive(receiver, sender, at - 30, at + 40, **own)
                for part in (send, receive) if seq % 2 else ():
                    part["call"].update(
                        name=part["call"]["name"].replace("_S", "_Is").replace("_R", "_Ir"),
                        end=part["call"]["start"] + 2,
                    )
                    part["done"] = self.mpi(part["rank"], "MPI_Wait", at + 150, at + 160, thread=2)
                self.messages.append(None if seq == 7 else (send, receive))
        self.messages = list(filter(None, self.messages))
        self.across = across

    def add_collectives(self):
        living = self.comm([3, 2, 1, 0])
        spans = dict.fromkeys(range(4), (1900, 1950))
        self.collective("MPI_Reduce", spans, comm=living, root=3)
        for part in self.collective(
            "MPI_Ibcast", dict.fromkeys(range(4), (1955, 1960)), comm=self.across, root=2
        ):
            part["done"] = self.mpi(part["rank"], "MPI_Wait", 1970, 1980)
            part["root"] = -1 if part["rank"] == 0 else 2
        self.collective("MPI_Barrier", dict.fromkeys((0, 2, 3), (2100, 2200)), comm=living, seq=1)
        window, fence = (
            self.add("mpi/windows", comm=living),
            self.mpi(0, "MPI_Win_fence", 2400, 2500),
        )
        for name, size in (
            ("MPI_Put", "bytes_sent"),
            ("MPI_Get", "bytes_received"),
            ("MPI_Accumulate", "bytes_sent"),
        ):
            call = self.mpi(0, name, 2300, 2300)
            self.add(
                "mpi/one_sided",
                rank=0,
                call=call,
                done=fence,
                window=window,
                target=2,
                **{size: 16},
            )
