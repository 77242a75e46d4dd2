"""The traces that were recorded on a real GPU: see the README.md beside each."""

from traced_jobs import ROOT

JACOBI = ROOT / "jobs/recorded/jacobi.h5"
PYTORCH = ROOT / "tests/python/recorded/pytorch-stacks.h5"
SLOW_KERNELS = ROOT / "tests/python/recorded/slow-kernels.h5"
