"""Generates jobs of random MPI and GPU operations, in which effects follow their causes."""

import random

from generated_trace import GeneratedTrace

COLLECTIVES = ["Barrier", "Allreduce", "Alltoallv", "Reduce", "Gather", "Bcast", "Scatterv", "Scan"]


class Simulation:
    """Each operation moves the clocks of the ranks and streams that take part."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.ranks = range(self.random.randint(1, 5))
        self.job = job = GeneratedTrace(len(self.ranks))
        self.now, self.counts, self.free = dict.fromkeys(self.ranks, 0), {}, {}
        self.order = self.random.sample(self.ranks, len(self.ranks))
        self.comm = job.comm(self.order)
        self.sites = [job.add("stacks", function="f", file="f.c", line=n) for n in range(1, 4)]
        devices = [job.add("gpu/devices", host="generated") for _ in range(2)]
        self.streams = {
            rank: [job.add("gpu/streams", rank=rank, device=devices[rank % 2]) for _ in range(2)]
            for rank in self.ranks
        }
        steps = [self.message, self.exchange, self.collective, self.compute]
        if seed % 2:
            steps += [self.launch, self.launch, self.event, self.synchronise, self.nccl]
        for rank in self.ranks:
            job.ranks[rank]["clock_error_ns"] = self.random.choice([0, 10, 3000])
            job.ranks[rank]["gpu_clock_error_ns"] = job.ranks[rank]["clock_error_ns"] + 40
            self.mpi(rank, "Init")
        for _ in range(self.random.choice([5, 40, 150])):
            self.random.choice(steps)()
        for rank in self.ranks:
            self.mpi(rank, "Finalize")

    def some_time(self):
        return self.random.randint(100, self.random.choice([2000, 20_000, 200_000]))

    def seq(self, *envelope):
        self.counts[envelope] = self.counts.get(envelope, -1) + 1
        return self.counts[envelope]

    def call(self, add, rank, name, **more):
        start = self.now[rank] + self.some_time()
        self.now[rank] = start + self.random.randint(100, 900)
        return add(rank, name, start, self.now[rank], stack=self.random.choice(self.sites), **more)

    def mpi(self, rank, name, **more):
        return self.call(self.job.mpi, rank, f"MPI_{name}", **more)

    def cuda(self, rank, name):
        return self.call(self.job.cuda, rank, f"cuda{name}")

    def block(self, call, *times):
        call["end"] = max([call["end"], *times]) + self.random.randint(1, 900)
        self.now[call["rank"]] = call["end"]

    def poll(self, rank, name, until):
        run = self.mpi(rank, name, count=9)
        self.block(run, until - self.random.randint(0, 900))
        run["between"] = self.random.randint(0, run["end"] - run["start"])
        call = self.mpi(rank, name)
        self.block(call, until)
        return call

    def link(self, send, sent, post, received, probe=-1):
        sender, receiver, tag = send["rank"], post["rank"], self.random.randint(0, 1)
        both = {"comm": self.comm, "tag": tag, "seq": self.seq(sender, receiver, tag)}
        self.job.add("mpi/sends", rank=sender, peer=receiver, call=send, done=sent, **both)
        both.update(probe=probe, call=post, done=received)
        self.job.add("mpi/receives", rank=receiver, peer=sender, **both)

    def message(self):
        if len(self.ranks) < 2:
            return
        sender, receiver = self.random.sample(self.ranks, 2)
        send, probe = self.mpi(sender, "Send"), -1
        how = self.random.choice(["Recv", "Probe", "Iprobe", "Test"])
        if how == "Probe":
            probe = self.mpi(receiver, how)
            self.block(probe, send["start"])
        elif how == "Iprobe":
            self.poll(receiver, how, send["start"])
        post = done = self.mpi(receiver, "Irecv" if how == "Test" else "Recv")
        if how == "Test":
            done = self.poll(receiver, how, send["start"])
        self.block(done, send["start"])
        if self.random.random() < 0.5:
            self.block(send, post["start"])
        self.link(send, send, post, done, probe)

    def exchange(self):
        pairs = [(a, b) for a in self.ranks for b in self.ranks if self.random.random() < 0.4]
        calls = [(self.mpi(a, "Isend"), self.mpi(b, "Irecv")) for a, b in pairs if a != b]
        done = {rank: self.mpi(rank, "Waitall") for rank in self.ranks}
        for send, post in calls:
            self.block(done[post["rank"]], send["start"])
            if self.random.random() < 0.5:
                self.block(done[send["rank"]], post["start"])
            self.link(send, done[send["rank"]], post, done[post["rank"]])

    def collective(self):
        name, blocking = self.random.choice(COLLECTIVES), self.random.random() < 0.7
        root = self.random.choice(self.ranks) if name in COLLECTIVES[3:7] else -1
        calls = [self.mpi(rank, name if blocking else f"I{name.lower()}") for rank in self.ranks]
        seq = self.seq()
        for rank, call in enumerate(calls):
            done = call if blocking else self.mpi(rank, "Wait")
            # One that moves no data need not wait.
            if self.random.random() < 0.9:
                self.block(done, *(other["start"] for other in calls))
            more = {"comm": self.comm, "seq": seq, "root": root}
            self.job.add("mpi/collectives", rank=rank, call=call, done=done, **more)

    def compute(self):
        rank = self.random.choice(self.ranks)
        start = self.now[rank] + 1
        if self.random.random() < 0.5:
            self.compute()
        self.now[rank] += self.some_time()
        name = self.random.choice("abc")
        self.job.add("ranges", rank=rank, name=name, start=start, end=self.now[rank])
        self.now[rank] += 1

    def stream(self, rank=None):
        return self.random.choice(
            self.streams[self.random.choice(self.ranks) if rank is None else rank]
        )

    def launch(self, rank=None, name=None):
        stream = self.stream(rank)
        call = self.cuda(stream["rank"], "LaunchKernel")
        start = max(call["end"], self.free.get(id(stream), 0)) + self.some_time() // 4
        end = self.free[id(stream)] = start + 3 * self.some_time()
        more = {"stream": stream, "device": stream["device"], "call": call}
        name = name or self.random.choice(["k1", "k2"])
        return self.job.add(
            "gpu/kernels", rank=stream["rank"], start=start, end=end, name=name, **more
        )

    def asked(self, table, stream, name, **more):
        call = self.cuda(stream["rank"], name)
        return self.job.add(table, rank=call["rank"], call=call, stream=stream, captured=0, **more)

    def event(self):
        source, target = self.stream(), self.stream()
        record = self.asked("cuda/event_records", source, "EventRecord")
        self.now[target["rank"]] = max(self.now[target["rank"]], record["call"]["end"])
        ready = self.free.get(id(source), 0)
        if self.random.random() < 0.3:
            wait = self.asked("cuda/waits", target, "EventSynchronize", kind="event", record=record)
            self.block(wait["call"], ready)
        else:
            kind = "stream_for_event"
            self.asked("cuda/waits", target, "StreamWaitEvent", kind=kind, record=record)
            self.free[id(target)] = max(self.free.get(id(target), 0), ready)

    def synchronise(self):
        stream = self.stream()
        if self.random.random() < 0.5:
            call = self.asked("cuda/waits", stream, "StreamSynchronize", kind="stream")["call"]
            self.block(call, self.free.get(id(stream), 0))
        else:
            call = self.cuda(stream["rank"], "DeviceSynchronize")
            self.block(call, *(self.free.get(id(s), 0) for s in self.streams[stream["rank"]]))

    def nccl(self):
        name = self.random.choice(
            ["AllReduce", "Reduce", "Broadcast", "Send"][: len(self.ranks) + 1]
        )
        parts = [(rank, name, -1) for rank in self.ranks]
        if name == "Send":
            a, b = self.random.sample(self.ranks, 2)
            parts = [(a, "Send", b), (b, "Recv", a)]
        elif name != "AllReduce":
            root = self.random.choice(self.ranks)
            parts = [(rank, name, root) for rank in self.ranks]
        seq = self.seq("nccl", *(parts if name == "Send" else []))
        kernels = [self.launch(rank, "ncclDevKernel") for rank, _, _ in parts]
        last = max(kernel["start"] for kernel in kernels)
        for (rank, name, other), kernel in zip(parts, kernels):
            if self.random.random() < 0.9:
                kernel["end"] = self.free[id(kernel["stream"])] = last + self.some_time()
            self.job.nccl(rank, name, kernel["start"], kernel["end"], other, kernel=kernel, seq=seq)
