"""The stacks of CUDA calls through the real runtime, driver and CUPTI."""

import pytest

from known_stacks import assert_two_paths, needs_libdw, path
from traced_jobs import has_gpu, program, traced

pytestmark = [pytest.mark.skipif(not has_gpu(), reason="needs a GPU"), needs_libdw]


@pytest.mark.parametrize("runtime", ["static", "shared"])
def test_a_kernel_is_split_three_to_one_between_its_call_paths(tmp_path, runtime):
    built = program(f"tests/stacks/two_paths_{runtime}")
    assert (b"libcudart.so" in built.read_bytes()) == (runtime == "shared")
    trace = traced(tmp_path, 1, built, flags=["--stacks"], gpu=True).trace
    assert_two_paths(trace)
    kernels = trace.with_calls("gpu/kernels").query("name == 'kernels::iterate(float*, int)'")
    time = (kernels.end - kernels.start).groupby([path(trace, row) for row in kernels.call_stack])
    ratio = time.sum()["first heavy launch"] / time.sum()["second light launch"]
    print(f"{runtime} runtime: {ratio:.3f} to 1")
    assert ratio == pytest.approx(3, rel=0.05)
