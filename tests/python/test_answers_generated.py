"""Waits, the critical path, idle GPUs and findings, on small generated jobs. Times are in ms."""

import csv
import io
import json
import random

import pytest

import ranktrace
from generated_trace import GeneratedTrace
from ranktrace import cli

MS = 10**6


class Job(GeneratedTrace):
    def __init__(self, ranks, until=1000):
        super().__init__(ranks)
        self.site = self.add("stacks", function="solve", file="/src/solver.c", line=88)
        for rank in range(ranks):
            self.mpi(rank, "MPI_Init", 0, 0)
            self.mpi(rank, "MPI_Finalize", until - (rank > 0) / MS, until)

    def add(self, table, **values):
        times = {name: round(values[name] * MS) for name in ("start", "end") if name in values}
        if table == "mpi/calls":
            values.setdefault("stack", self.site)
        return super().add(table, **{**values, **times})

    def kernel(self, rank, launched, start, end, name="k", thread=0, **more):
        call = self.cuda(rank, "cudaLaunchKernel", launched, launched + 1, thread=thread)
        return self.work("gpu/kernels", rank, start, end, name=name, call=call, **more)

    def sync(self, rank, start, end, **more):
        call = self.cuda(rank, "cudaStreamSynchronize", start, end)
        self.asked("cuda/waits", call, kind="stream", **more)

    def all_reduce(self, entries, end, seq=0):
        self.collective("MPI_Allreduce", {r: (e, end) for r, e in enumerate(entries)}, seq=seq)


@pytest.fixture
def ask(tmp_path):
    def ask(job, analysis, *arguments, **settings):
        with job.open(tmp_path) as trace:
            return getattr(ranktrace, analysis)(trace, *arguments, **settings)

    return ask


def in_ms(frame, *columns):
    keys = frame[list(columns)].itertuples(index=False, name=None)
    found = {key: round(seconds * 1000) for key, seconds in zip(keys, frame.seconds)}
    return {key: ms for key, ms in found.items() if ms}


def slow_kernel():
    """Each of four ranks has a GPU, and rank 2's kernel is slow."""
    job, ends = Job(4), [302, 302, 932, 302]
    for rank, end in enumerate(ends):
        device = job.add("gpu/devices", host="generated")
        stream = job.add("gpu/streams", rank=rank, device=device, context=1)
        job.kernel(rank, 0, 2, end, "jacobi(double*)", stream=stream, device=device)
        job.sync(rank, 1, end)
    job.all_reduce(ends, 940)
    return job


def test_a_rank_is_not_blamed_for_starting_pc_sampling(ask):
    job = Job(3, until=2000)
    job.add("gpu/overhead", rank=1, start=0, end=1000, kind="pc_sampling")
    job.all_reduce([1, 1000, 1], 1001)
    for rank in range(3):
        job.kernel(rank, 1002, 1004, 1990)
    job.all_reduce([1100, 1100, 1400], 1401, seq=1)
    caveat, found = ask(job, "findings").to_dict("records")
    assert caveat["text"].endswith("Findings are of the run after 1.000 s.")
    assert (found["kind"], found["rank"], found["seconds"]) == ("wait_at_nxn", 2, 0.3)


def test_a_finding_names_the_rank_the_line_and_the_kernel(ask):
    found, idle = ask(slow_kernel(), "findings").to_dict("records")
    assert idle["text"] == (
        "On average a GPU is idle for 472 ms, 51% of the time from the first work to the last. "
        "For 100% of that, the host is in MPI_Allreduce."
    )
    assert found == {
        "kind": "wait_at_nxn",
        "rank": 2,
        "seconds": 0.63,
        "share": 0.63,
        "start": 302 * MS,
        "end": 932 * MS,
        "name": "MPI_Allreduce",
        "function": "solve",
        "file": "/src/solver.c",
        "line": 88,
        "text": "Rank 2 keeps 3 ranks waiting 630 ms (63% of the run) at MPI_Allreduce, "
        "solver.c:88. Its kernel jacobi takes 3.1 times the median.",
    }


def test_the_path_names_the_kernel_behind_a_wait(ask):
    assert in_ms(ask(slow_kernel(), "critical_path"), "rank", "name") == {
        (2, "cudaLaunchKernel"): 1,
        (2, "queued"): 1,
        (2, "jacobi(double*)"): 930,
        (0, "MPI_Allreduce"): 8,
        (0, "host"): 60,
    }


def test_an_idle_gpu_says_whom_its_host_waited_for(ask):
    idle = ask(slow_kernel(), "gpu_idle", ranks=[1], time=(0.1, None))
    assert in_ms(idle, "device", "reason", "cause", "name", "line") == {
        (1, "mpi", 2, "MPI_Allreduce", 88): 630,
        (1, "mpi", -1, "MPI_Allreduce", 88): 8,
        (1, "host", -1, "host", 0): 60,
    }


def test_ranks_that_share_a_gpu_are_seen_together(ask):
    job = Job(2)
    job.kernel(0, 0, 1, 400, "first")
    job.kernel(1, 0, 400, 600, "second")
    job.add("ranges", rank=0, name="prepare", start=500, end=690)
    job.cuda(0, "cudaMalloc", 690, 699)
    job.kernel(0, 699, 700, 1000)
    assert in_ms(ask(job, "gpu_idle"), "rank", "reason", "name") == {
        (0, "host", "prepare"): 90,
        (0, "cuda", "cudaMalloc"): 9,
        (0, "cuda", "cudaLaunchKernel"): 2,
    }


def test_a_stream_that_waits_for_another_is_idle_alone(ask):
    job = Job(1)
    job.kernel(0, 0, 1, 800, "producer")
    record = job.asked("cuda/event_records", job.cuda(0, "cudaEventRecord", 2, 2))
    other = job.stream(0, context=2)
    call = job.cuda(0, "cudaStreamWaitEvent", 3, 3)
    job.asked("cuda/waits", call, kind="stream_for_event", record=record, stream=other)
    job.kernel(0, 4, 800, 1000, stream=other)
    held = ask(job, "gpu_idle", by="stream").query("reason == 'stream'")
    assert in_ms(held, "stream", "cause", "name") == {(1, 0, "producer"): 795}
    assert in_ms(ask(job, "gpu_idle", by="reason"), "reason") == {("cuda",): 1}


def test_a_blocking_copy_leads_to_the_kernel_before_it(ask):
    job = Job(1)
    job.kernel(0, 0, 1, 900)
    call = job.cuda(0, "cudaMemcpy", 1, 1000)
    job.work("gpu/copies", 0, 900, 990, call=call, kind="device_to_host")
    path = in_ms(ask(job, "critical_path"), "name")
    assert path == {
        ("cudaLaunchKernel",): 1,
        ("k",): 899,
        ("device_to_host",): 90,
        ("cudaMemcpy",): 10,
    }


def test_of_a_graphs_branches_the_longer_is_on_the_path(ask):
    job = Job(1)
    call = job.cuda(0, "cudaGraphLaunch", 0, 1)
    job.asked("cuda/launches", call, kind="graph")
    nodes = [("root", 1, 100), ("long", 100, 700), ("short", 101, 200), ("join", 700, 1000)]
    for node, (name, start, end) in enumerate(nodes, 2):
        stream = job.stream(0, context=node)
        job.work("gpu/kernels", 0, start, end, name=name, call=call, node=node, stream=stream)
    job.sync(0, 1, 1000)
    path = in_ms(ask(job, "critical_path"), "name")
    assert path == {("cudaGraphLaunch",): 1, ("root",): 99, ("long",): 600, ("join",): 300}


def test_the_path_comes_back_from_a_helper_thread(ask):
    job = Job(2)
    job.all_reduce([0, 500], 501)
    job.kernel(0, 600, 601, 1000, thread=1)
    job.sync(0, 700, 1000)
    path = in_ms(ask(job, "critical_path", by="rank"), "rank")
    assert path == {(0,): 500, (1,): 500}


def test_a_busy_helper_thread_does_not_hide_the_waits_of_the_main_one(ask):
    job = Job(2)
    job.all_reduce([0, 500], 501)
    for start in range(5, 1000, 10):
        job.cuda(0, "cudaMemcpyAsync", start, start + 1, thread=1)
    assert in_ms(ask(job, "critical_path", by="rank"), "rank") == {(0,): 500, (1,): 500}


def test_a_wait_within_the_clock_bound_is_nobodys_fault(ask):
    job = Job(2)
    for rank in job.ranks:
        rank["clock_error_ns"] = 60 * MS
    job.all_reduce([0, 119], 120)
    job.all_reduce([200, 321], 322, seq=1)
    answer = ask(job, "analyze")
    assert in_ms(answer["waits"], "cause") == {(1,): 121}
    assert in_ms(answer["unblamed"], "cause") == {(-1,): 119}


@pytest.mark.parametrize(
    ("root", "sent", "received", "waits"),
    [
        (-1, [0, 0], [0, 0], {("wait_at_barrier", 0): 100}),
        (-1, [8, 8], [8, 8], {("wait_at_nxn", 0): 100}),
        (0, [8, 8], [8, 0], {("early_reduce", 0): 100}),
        (1, [0, 8], [8, 0], {("late_broadcast", 0): 100}),
        (0, [8, 0], [0, 8], {}),
    ],
)
def test_a_persistent_collective_is_known_by_its_root_and_data(ask, root, sent, received, waits):
    job = Job(2)
    parts = job.collective("MPI_Start", {0: (0, 101), 1: (100, 101)}, root=root, seq=2**40)
    for part, out, back in zip(parts, sent, received):
        part.update(bytes_sent=out, bytes_received=back)
    assert in_ms(ask(job, "wait_states"), "kind", "rank") == waits


def test_between_windows_nothing_is_known_and_fences_are_no_longer_counted(ask):
    job = Job(2)
    window = job.add("mpi/windows", comm=job.world)
    for rank in (0, 1):
        mpi = {"rank": rank, "part": "mpi"}
        job.add("windows", start=0, end=200, opened_by="start", closed_by="command", **mpi)
        job.add("windows", start=700, end=1000, opened_by="command", closed_by="end", **mpi)
        for start in (100 * rank, 700 + 100 * rank):
            call = job.mpi(rank, "MPI_Win_fence", start, start + 101 - 100 * rank)
            job.add("mpi/window_syncs", rank=rank, call=call, window=window)
    job.receive(0, 1, 850, 900)
    assert in_ms(ask(job, "wait_states"), "kind", "rank") == {("wait_at_fence", 0): 100}
    assert in_ms(ask(job, "critical_path", by="kind"), "kind")["unrecorded",] == 500
    first, second = ask(job, "findings").text
    assert first == "Windows: ranks 0-1 recorded mpi only in 2 windows, 500 ms in all."
    assert second.startswith("Rank 1 keeps rank 0 waiting 100 ms (20% of the recorded time) at")


def test_a_gpu_that_was_not_recorded_is_not_called_idle(ask):
    job = Job(1)
    job.add("windows", rank=0, part="gpu", start=0, end=600)
    job.add("losses", rank=0, what="gpu/kernels", cause="buffers full", start=300, end=400, count=1)
    job.kernel(0, 0, 1, 100)
    idle = in_ms(ask(job, "gpu_idle", by="reason"), "reason")
    assert idle == {("unrecorded",): 500, ("host",): 400, ("cuda",): 1}


def test_a_hang_is_a_finding(ask):
    job = GeneratedTrace(3)
    for rank in job.ranks:
        rank["complete"] = 0
    for rank in (0, 2):
        job.mpi(rank, "MPI_Recv", (rank + 1) * 10**9, 10**10, finished=0)
    assert list(ask(job, "findings").text) == [
        "Incomplete: ranks 0-2 did not reach MPI_Finalize.",
        "Ranks 0,2 never returned from MPI_Recv, in up to 9.00 s.",
        "Rank 1 works 8.00 s (80% of the run) longer outside MPI than the median of the others.",
    ]


def test_dead_ranks_and_losses_come_before_the_waits_of_the_living(ask):
    job = Job(2)
    job.all_reduce([0, 500], 501)
    job.ranks[1]["complete"] = 0
    job.ranks.append(job.add("ranks", rank=2, complete=0))
    job.add("losses", rank=2, what="mpi/calls", cause="no spool", count=-1)
    found = ask(job, "findings")
    assert list(zip(found.kind, found["rank"])) == [
        ("missing", 2),
        ("incomplete", 1),
        ("lost", 2),
        ("wait_at_nxn", 1),
    ]


def test_without_mpi_the_run_is_the_recording(ask):
    job = GeneratedTrace(1)
    job.work("gpu/kernels", 0, 10**9, 8 * 10**9, name="k")
    job.cuda(0, "cudaDeviceSynchronize", 2 * 10**9, 8 * 10**9)
    assert in_ms(ask(job, "critical_path"), "name") == {("k",): 7000, ("host",): 3000}
    assert ask(job, "wait_states").empty
    assert ask(job, "findings").empty


def steps(lateness):
    job = Job(4)
    for step in range(50):
        job.all_reduce([20 * step + lateness(r, step) for r in range(4)], 20 * step + 19, seq=step)
    return job


def test_noise_and_taking_turns_give_no_finding(ask):
    dice = random.Random(1)
    for lateness in (lambda *_: dice.uniform(8, 18), lambda rank, step: 18 * (step % 4 == rank)):
        assert ask(steps(lateness), "wait_states").seconds.sum() > 0.5
        assert ask(steps(lateness), "findings").empty


def test_a_rank_that_is_only_slow_to_leave_mpi_is_not_blamed(ask):
    job = Job(2)
    job.collective("MPI_Barrier", {0: (0, 300), 1: (0, 500)})
    job.all_reduce([300, 500], 501, seq=1)
    assert ask(job, "findings").empty
    job.mpi(1, "MPI_File_write", 501, 900)
    job.all_reduce([501, 900], 901, seq=2)
    assert ask(job, "findings").text[0].endswith("It spends that time in MPI_File_write.")


def test_ranks_that_take_turns_on_one_core_are_blamed_only_for_more_work(ask):
    def sharing(first_works):
        """Rank 1 waits for rank 0, which then needs the core that rank 1 is working on."""
        job = Job(2)
        for step, at in enumerate(range(0, 1000, 100)):
            spans = {0: (at + first_works, at + 100), 1: (at, at + first_works + 1)}
            job.collective("MPI_Barrier", spans, seq=step)
        return ask(job, "findings")

    assert sharing(50).empty
    assert list(sharing(75)["rank"]) == [0]


def test_more_work_is_a_finding_where_no_wait_is_known(ask):
    job = Job(3)
    for rank in (0, 1):
        job.mpi(rank, "MPI_Win_lock", 300, 900)
    assert ask(job, "findings").text[0].startswith("Rank 2 works 600 ms (60% of the run) longer")
    job.nccl(2, "Recv", 300, 900, other=0, gpu_start=300 * MS, gpu_end=900 * MS)
    job.nccl(0, "Send", 899, 900, other=2, gpu_start=899 * MS, gpu_end=900 * MS)
    assert list(ask(job, "findings")["rank"]) == [0]


def test_a_chain_is_traced_to_its_head(ask):
    job = Job(3)
    job.send(2, 1, 500, 501)
    job.receive(1, 2, 0, 502)
    job.send(1, 0, 503, 504)
    job.receive(0, 1, 0, 505)["call"]["stack"] = job.add("stacks", function="f", file="f.c", line=1)
    assert list(ask(job, "findings").text) == [
        f"Rank 2 keeps rank {who} ms (50% of the run) at MPI_Recv, {where}. "
        "It spends that time in its own code."
        for who, where in (
            ("0 waiting 503", "f.c:1, through rank 1"),
            ("1 waiting 500", "solver.c:88"),
        )
    ]


def test_waits_that_end_at_one_moment_are_followed_unless_they_go_round(ask):
    job = Job(3)
    for sender in (2, 1):
        job.send(sender, sender - 1, 500, 501)
        job.receive(sender - 1, sender, 0, 500)
    assert in_ms(ask(job, "critical_path", by="rank"), "rank") == {(0,): 500, (2,): 500}
    job.send(0, 2, 500, 501)
    job.receive(2, 0, 0, 500)
    assert ask(job, "critical_path").seconds.sum() == pytest.approx(1)


def test_a_rank_that_finishes_late_is_a_finding(ask):
    job = Job(2)
    job.rows["mpi/calls"][3]["start"] = 400 * MS
    assert ask(job, "findings").text[0].startswith("Rank 0 finishes 600 ms (60% of the run) after")


def test_of_a_large_trace_the_middle_is_searched(ask):
    found = ask(steps(lambda rank, step: 18 if rank == 3 else 8), "findings", most_events=100)
    assert list(zip(found.kind, found["rank"])) == [("part", -1), ("wait_at_nxn", 3)]
    assert 200 * MS < found.start[0] < found.end[0] < 800 * MS
    assert found.share[1] == pytest.approx(0.5, abs=0.03)


def test_a_reference_to_no_row_is_damage(ask):
    job = slow_kernel()
    job.rows["mpi/collectives"][0]["done"] = 999
    with pytest.raises(ranktrace.TraceError, match="a done of /mpi/collectives is not a row"):
        ask(job, "analyze")


def test_the_commands_print_tables_json_and_csv(tmp_path, capsys):
    def run(command, *flags):
        assert cli.main([command, str(slow_kernel().write(tmp_path / "t.h5")), *flags]) == 0
        return capsys.readouterr().out

    answer = json.loads(run("analyze", "--json"))
    wait = {"kind": "wait_at_nxn", "rank": 0, "cause": 2, "seconds": 0.63}
    assert wait.items() <= answer["waits"][0].items()
    head = {"rank": 2, "name": "jacobi(double*)", "seconds": 0.93}
    assert head.items() <= answer["critical_path"][0].items()
    rows = list(csv.DictReader(io.StringIO(run("analyze", "--csv", "--top", "1"))))
    assert [(row["list"], row["cause"]) for row in rows] == [("waits", "2"), ("critical_path", "")]
    assert run("waits", "--ranks", "3") == (
        "  time  of run  waits  rank  for rank  kind         name           place\n"
        "630 ms   63.0%      1     3         2  wait_at_nxn  MPI_Allreduce  solver.c:88\n"
    )
    assert run("summary").splitlines()[3].startswith("1. Rank 2 keeps 3 ranks waiting 630 ms")
    assert json.loads(run("summary", "--json"))["findings"][0]["rank"] == 2
