"""The example on 4 ranks of a real GPU, beside Nsight Systems' account of the same program."""

from collections import Counter

import numpy as np
import pytest

from nsight import nsight_database
from traced_jobs import has_gpu, mpirun, program, traced

pytestmark = pytest.mark.skipif(not has_gpu(), reason="needs a GPU")

ARGUMENTS = ["--halo", "ipc", "--slow-rank", "2"]
COPY_KINDS = {1: "host_to_device", 2: "device_to_host", 8: "device_to_device", 10: "peer_to_peer"}


@pytest.fixture(scope="module")
def trace(tmp_path_factory):
    command = [program("jobs/jacobi"), *ARGUMENTS]
    flags = ["--pc-sampling", "continuous"]
    return traced(tmp_path_factory.mktemp("ours"), 4, *command, flags=flags, gpu=True).trace


def rows_of(table, columns):
    return Counter(table[columns].itertuples(index=False, name=None))


def test_every_kind_of_record_is_in_the_one_file(trace):
    assert trace["losses"].empty
    assert trace["gpu/kernels"].groupby("rank").size().tolist() == [200] * 4
    assert trace["gpu/copies"].groupby("rank").size().tolist() == [200, 300, 300, 200]
    ipc = trace["cuda/ipc"]
    assert Counter(ipc.action) == {"get": 12, "open": 18, "close": 18}
    assert set(ipc.handle[ipc.action != "get"]) == set(ipc.handle[ipc.action == "get"])
    if not trace["notes"].text.str.contains("NVreg").any():
        assert trace["notes"].empty
        hottest = trace["gpu/pc_samples"].groupby("function")["count"].sum().idxmax()
        assert hottest.startswith("jacobi_sweep(")


def test_every_kernel_lies_between_its_launch_and_the_next_synchronisation(trace):
    calls = trace["cuda/calls"]
    for rank, kernels in trace.with_calls("gpu/kernels").groupby("rank"):
        bound = trace["ranks"].gpu_clock_error_ns[rank]
        waits = calls[(calls["rank"] == rank) & calls.name.str.endswith("Synchronize")]
        waited = waits.end.to_numpy()[np.searchsorted(waits.index, kernels.call)]
        margins = (kernels.start - kernels.call_start).min(), (waited - kernels.end).min()
        print(f"rank {rank}: least margins {margins} ns, bound {bound} ns")
        assert set(kernels.call_name) == {"cudaLaunchKernel"}
        assert min(margins) >= -bound


def test_kernels_and_copies_equal_those_of_nsight_systems(trace, tmp_path):
    with nsight_database(tmp_path, mpirun(4, program("jobs/jacobi"), *ARGUMENTS)) as theirs:
        kernels = theirs.execute(
            "SELECT value, gridX, gridY, gridZ, blockX, blockY, blockZ, registersPerThread,"
            " staticSharedMemory, dynamicSharedMemory, localMemoryPerThread"
            " FROM CUPTI_ACTIVITY_KIND_KERNEL JOIN StringIds ON id = shortName"
        ).fetchall()
        copies = theirs.execute("SELECT copyKind, bytes FROM CUPTI_ACTIVITY_KIND_MEMCPY").fetchall()
        memsets = theirs.execute("SELECT bytes, value FROM CUPTI_ACTIVITY_KIND_MEMSET").fetchall()

    ours = trace["gpu/kernels"].assign(name=lambda rows: rows.name.str.split("(").str[0])
    print(f"Nsight Systems: {len(kernels)} kernels, {len(copies)} copies, {len(memsets)} memsets")
    assert rows_of(ours, list(ours.loc[:, "name":"local_bytes_per_thread"])) == Counter(kernels)
    assert rows_of(trace["gpu/copies"], ["kind", "bytes"]) == Counter(
        (COPY_KINDS[kind], size) for kind, size in copies
    )
    assert rows_of(trace["gpu/memsets"], ["bytes", "value"]) == Counter(memsets)
