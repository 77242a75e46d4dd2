"""`stragglers` on generated steps with planted delays."""

import pytest

import ranktrace
from generated_trace import GeneratedTrace
from result_rows import near, records

US = 1000


def stepping(names=None, slow=True):
    """Ten steps of 1 ms. Rank 1's host is 200 us slow in step 3, and rank 2's GPU in 5 and 6."""
    job = GeneratedTrace()
    for step in range(10):
        base = step * 1000 * US
        for rank in range(3):
            host = base + (300 if slow and (rank, step) == (1, 3) else 100) * US
            gpu = host + (600 if slow and rank == 2 and step in (5, 6) else 200) * US
            launch = job.cuda(rank, "cudaLaunchKernel", host - US, host)
            job.work("gpu/kernels", rank, host, gpu, name="sweep", call=launch)
            job.cuda(rank, "cudaDeviceSynchronize", host, gpu)
            job.mpi(rank, "MPI_Allreduce", gpu, base + 1000 * US)
            if names:
                job.add(
                    "ranges", rank=rank, name=names.format(step), start=base, end=base + 1000 * US
                )
    return job


@pytest.mark.parametrize(
    ("names", "marker"),
    [
        ("step", ("range", "step")),
        ("step {}", ("range", "step N")),
        (None, ("call", "MPI_Allreduce")),
    ],
)
def test_stragglers_are_found_on_the_right_side(opened, names, marker):
    trace = opened(stepping(names))
    found = ranktrace.stragglers(trace)
    assert found.attrs["iteration"] == marker
    assert records(found, "rank", "side", "iterations", "ratio", "excess") == near(
        [(2, "gpu", 2, 3.0, 800e-6), (1, "host", 1, 3.0, 200e-6)]
    )
    each = ranktrace.stragglers(trace, "iteration", time=(0, 0.0055))
    late = records(each[each["straggler"] >= 0], "start", "straggler")
    assert late == near([(0.003, 1), (0.005, 2)])


def test_a_balanced_run_has_no_straggler_nor_has_a_pause(opened):
    job = stepping("step", slow=False)
    job.rows["mpi/calls"] = [c for c in job.rows["mpi/calls"] if c["rank"] or c["end"] <= 5000 * US]
    for part, end in (("mpi", 5000 * US), ("cuda", 10**10), ("gpu", 10**10)):
        job.add("windows", rank=0, part=part, end=end)
    trace = opened(job)
    assert ranktrace.stragglers(trace).empty
    assert ranktrace.iteration_times(trace, ranks=[0])["host"].count() == 5
    assert list(ranktrace.kernel_skew(trace)["outliers"]) == [0]
