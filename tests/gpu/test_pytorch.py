"""PyTorch with mpi4py on two ranks: torch.compile, NCCL all-reduces and a CUDA graph."""

import json
import re
import sys
from importlib.util import find_spec

import pytest

import nccl_jobs
import ranktrace
from traced_jobs import ROOT, has_gpu

pytestmark = [
    pytest.mark.skipif(not has_gpu(), reason="needs a GPU"),
    pytest.mark.skipif(
        not (find_spec("torch") and find_spec("mpi4py")), reason="needs PyTorch and mpi4py"
    ),
]

# Whether each step is a replay. It reduces the gradients, and then the loss.
STEPS = [0, 0, 1, 1, 1, 0, 1, 0]
ALL_REDUCES = [(size, step) for step in STEPS for size in (4 * (17 * 32 + 33), 4)]


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    def job(runner, *arguments):
        def run(folder):
            return runner(
                *(sys.executable, ROOT / "tests/nccl/train.py", *arguments),
                TORCHINDUCTOR_CACHE_DIR=folder / "inductor",
                TRITON_CACHE_DIR=folder / "triton",
                OMP_NUM_THREADS=1,
            )(folder)

        return run

    return nccl_jobs.run_once(
        tmp_path_factory,
        "pytorch",
        untraced=job(nccl_jobs.without_ranktrace),
        traced=job(nccl_jobs.with_ranktrace),
        profiled=job(nccl_jobs.with_ranktrace, "--profile"),
    )


def losses(run):
    """Rank 0's, which are rank 1's too."""
    first, second = json.loads(re.search(r"losses (\[.*\])", nccl_jobs.output(run))[1])
    assert first == second
    return [float.fromhex(loss) for loss in first]


def assert_kernels_have_calls(trace):
    kernels = trace.with_calls("gpu/kernels").fillna({"call_name": "none"})
    kernels["in_graph"] = kernels.graph != 0
    counts = kernels.groupby(["rank", kernels.name.str[:50], "in_graph", "call_name"]).size()
    shown = f"\n{counts.to_string()}{nccl_jobs.gaps(trace)}"
    assert (kernels.call >= 0).all(), shown
    assert trace["losses"].empty, shown
    compiled = kernels[kernels.name.str.startswith("triton_")]
    for rank in (0, 1):
        own = compiled[compiled["rank"] == rank]
        assert set(own.in_graph) == {False, True}, shown
        assert own[own.in_graph].call.nunique() == sum(STEPS), shown
    assert (compiled.origin[compiled.in_graph] >= 0).all(), shown


def assert_all_reduces_match(trace):
    rows = trace["nccl/operations"]
    shown = f"\n{rows.to_string()}{nccl_jobs.gaps(trace)}"
    for rank in (0, 1):
        own = rows[rows["rank"] == rank].sort_values("seq")
        assert list(zip(own.bytes, own.replayed)) == ALL_REDUCES, shown
    with ranktrace.open(trace.path) as opened:
        matched = ranktrace.nccl_matches(opened)
    found = list(zip(matched.seq, matched.name, matched.parts, matched.timed))
    assert found == [(seq, "AllReduce", 2, 2) for seq in range(len(ALL_REDUCES))], shown
    nccl_jobs.assert_tied_to_kernels(trace)


def test_the_losses_are_those_of_an_untraced_run(runs):
    expected = losses(runs["untraced"])
    assert len(set(expected)) == len(STEPS), expected
    assert expected == sorted(expected, reverse=True), expected
    assert losses(runs["traced"]) == expected


def test_every_kernel_is_tied_to_a_call(runs):
    trace = runs["traced"].trace
    assert_kernels_have_calls(trace)
    assert trace["notes"].empty, nccl_jobs.gaps(trace)


def test_every_all_reduce_is_matched_across_the_ranks(runs):
    assert_all_reduces_match(runs["traced"].trace)


def test_beside_torch_profiler_the_trace_is_whole_or_says_what_it_lacks(runs):
    run = runs["profiled"]
    assert losses(run) == losses(runs["untraced"])
    trace = run.trace
    notes = trace["notes"]
    told = set(notes["rank"][notes.text.str.contains("another profiler")])
    print("beside torch.profiler:", nccl_jobs.gaps(trace), run.result.stderr[-2000:])
    if told:
        assert told == {0, 1}, nccl_jobs.gaps(trace)
        numbered = trace["nccl/operations"].query("seq >= 0")
        expected = [ALL_REDUCES[seq] for seq in numbered.seq]
        assert list(zip(numbered.bytes, numbered.replayed)) == expected, numbered.to_string()
    else:
        assert_kernels_have_calls(trace)
        assert_all_reduces_match(trace)
        whole = runs["traced"].trace["gpu/kernels"]
        assert trace["gpu/kernels"].name.value_counts().to_dict() == (
            whole.name.value_counts().to_dict()
        )
