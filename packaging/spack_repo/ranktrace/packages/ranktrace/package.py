"""The recipe for Spack 1.0 and later. It builds the checkout that it lies in."""

from pathlib import Path

from spack.package import (
    EnvironmentModifications,
    depends_on,
    license,  # noqa: A004 (Spack's directive)
    requires,
    variant,
    version,
)
from spack_repo.builtin.build_systems.cmake import CMakePackage


class Ranktrace(CMakePackage):
    """A profiler for MPI+CUDA jobs, which writes one HDF5 file for all ranks."""

    git = Path(__file__).resolve().parents[5].as_uri()

    license("Apache-2.0")
    version("main", branch="main")

    variant("cuda", default=False, description="Record CUDA calls and GPU work")

    requires("platform=linux")

    depends_on("c", type="build")
    depends_on("cmake@3.18:", type="build")
    depends_on("mpi")
    depends_on("hdf5@1.10.5:")
    depends_on("elfutils")
    depends_on("cuda@12:13", when="+cuda")
    depends_on("python@3.9:", type=("build", "run"))
    depends_on("py-h5py@3.6:", type="run")
    depends_on("py-numpy@1.21:", type="run")
    depends_on("py-pandas@1.5:", type="run")

    def cmake_args(self) -> list:
        arguments = [
            self.define("MPI_C_COMPILER", self.spec["mpi"].mpicc),
            self.define("RANKTRACE_EXAMPLE", False),
            self.define_from_variant("RANKTRACE_CUDA", "cuda"),
        ]
        if self.spec.satisfies("+cuda"):
            arguments.append(self.define("CUDAToolkit_ROOT", self.spec["cuda"].prefix))
        return arguments

    def setup_run_environment(self, env: EnvironmentModifications) -> None:
        env.set("RANKTRACE_PYTHON", self.spec["python"].command.path)
        env.prepend_path("PYTHONPATH", self.prefix.lib.ranktrace.python)
