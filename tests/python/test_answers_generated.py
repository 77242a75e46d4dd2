"""Waits, the critical path and idle GPUs, on small generated jobs. Times are in ms."""

import csv
import io
import json

import pytest

import ranktrace
from generated_trace import GeneratedTrace
from ranktrace import cli
from timed_jobs import MS, Job, in_ms, slow_kernel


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


def test_a_wait_for_a_gpu_that_did_no_work_is_the_hosts_own_time(ask):
    job = Job(1)
    job.sync(0, 100, 400)
    job.cuda(0, "cudaDeviceSynchronize", 500, 700)
    path = in_ms(ask(job, "critical_path"), "name")
    assert path == {
        ("host",): 500,
        ("cudaStreamSynchronize",): 300,
        ("cudaDeviceSynchronize",): 200,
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


def test_without_mpi_the_run_is_the_recording(ask):
    job = GeneratedTrace(1)
    job.work("gpu/kernels", 0, 10**9, 8 * 10**9, name="k")
    job.cuda(0, "cudaDeviceSynchronize", 2 * 10**9, 8 * 10**9)
    assert in_ms(ask(job, "critical_path"), "name") == {("k",): 7000, ("host",): 3000}
    assert ask(job, "wait_states").empty
    assert ask(job, "findings").empty


def test_waits_that_end_at_one_moment_are_followed_unless_they_go_round(ask):
    job = Job(3)
    for sender in (2, 1):
        job.send(sender, sender - 1, 500, 501)
        job.receive(sender - 1, sender, 0, 500)
    assert in_ms(ask(job, "critical_path", by="rank"), "rank") == {(0,): 500, (2,): 500}
    job.send(0, 2, 500, 501)
    job.receive(2, 0, 0, 500)
    assert ask(job, "critical_path").seconds.sum() == pytest.approx(1)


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
