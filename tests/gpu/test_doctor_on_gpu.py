"""What `ranktrace doctor` says of a real GPU is what a job then meets."""

import subprocess

import pytest

from traced_jobs import doctor, has_gpu, program, traced

pytestmark = pytest.mark.skipif(not has_gpu(), reason="needs a GPU")


def test_it_names_the_gpu_and_foretells_whether_a_job_gets_pc_samples(tmp_path):
    jacobi = program("jobs/jacobi")
    status, found = doctor(tmp_path, jacobi)
    print(*found.items(), sep="\n")
    assert status == 0
    assert [found[topic][:2] for topic in ("program", "driver", "cupti")] == ["ok"] * 3
    gpus = subprocess.run(["nvidia-smi", "-L"], capture_output=True, text=True, check=True).stdout
    assert found["driver"].split(": ")[1] in gpus
    trace = traced(tmp_path, 1, jacobi, flags=["--pc-sampling=on"], gpu=True).trace
    assert found["cupti"].endswith(f"version {trace['ranks'].cupti_version[0]}")
    assert found["counters"].startswith("ok") == (not trace["gpu/pc_samples"].empty)


def test_it_says_when_the_gpus_are_hidden(tmp_path):
    status, found = doctor(tmp_path, CUDA_VISIBLE_DEVICES="")
    assert (status, "CUDA_VISIBLE_DEVICES" in found["driver"]) == (0, True)
