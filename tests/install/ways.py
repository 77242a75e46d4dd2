"""Each way of installing, from a copy of the tree that is deleted before the installation is used.

These build ranktrace and download packages, so only .ci/install runs them.
"""

import os
import re
import shutil
import sys
import sysconfig
from pathlib import Path

import pytest

from traced_jobs import ROOT, execute

PYTHON = Path(sys.base_prefix) / "bin" / f"python{sysconfig.get_python_version()}"
TRACE = ROOT / "tests/python/recorded/slow-kernels.h5"
# What tells pip its index and CMake its compiler cache, and what lets mpirun start anywhere.
KEPT = r"PIP_|SSL_|REQUESTS_|(?i:\w+_proxy)|CCACHE_|CMAKE_|SKBUILD_|OMPI_|PRTE_|OPENBLAS_"


def clean(folder, *command, **env):
    """Runs it with the system's PATH, a new home, and nothing that leads to the checkout."""
    drop = [name for name in [*os.environ, "RANKTRACE_PYTHON"] if not re.match(KEPT, name)]
    settings = {"PATH": os.defpath, "HOME": folder / "home", **env}
    words = [*(f"--unset={name}" for name in drop), *(f"{k}={v}" for k, v in settings.items())]
    return execute(["env", *words, *command], folder)


def succeed(folder, *command, **env):
    result = clean(folder, *command, **env)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def copy_of_tree(folder):
    source = folder / "source"
    for name in succeed(folder, "git", "-C", ROOT, "ls-files", "-z").split("\0")[:-1]:
        (source / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, source / name)
    return source


def venv(folder, name="venv"):
    succeed(folder, PYTHON, "-m", "venv", name)
    return folder / name


def pip_install(folder, prefix, *words, **env):
    succeed(folder, prefix / "bin/python", "-m", "pip", "install", "--no-compile", *words, **env)
    shutil.rmtree(folder / "source", ignore_errors=True)


def assert_records_and_analyses(folder, prefix, **env):
    command = prefix / "bin/ranktrace"
    assert command.read_bytes()[:4] == b"\x7fELF"
    solver = [ROOT / f"jobs/solver/{name}.c" for name in ("main", "options", "slab", "cpu_backend")]
    succeed(folder, "mpicc", "-O2", "-g", *solver, "-lm", "-o", "jacobi")
    example = ["./jacobi", "--size", 64, "--iterations", 20]
    succeed(folder, "mpirun", "-np", 2, command, "run", "-o", "t.h5", "--", *example, **env)
    succeed(folder, command, "check", "t.h5", **env)
    paths = succeed(folder, command, "paths", "t.h5", "--min-share=0", **env)
    assert re.search(r"slab\.c:\d+ +slab_swap", paths), "the symbolizer was not found"
    assert "MPI_Allreduce" in succeed(folder, command, "summary", "t.h5", **env)


def assert_package_is_whole(folder, prefix):
    ask = "import ranktrace; print(*ranktrace.__path__)"
    package = Path(succeed(folder, prefix / "bin/python", "-c", ask).strip())
    names = succeed(folder, "git", "-C", ROOT / "scripts/ranktrace", "ls-files").split()
    assert package.is_relative_to(prefix)
    assert [name for name in names if not (package / name).is_file()] == []


def assert_venv_works(folder, prefix):
    assert_records_and_analyses(folder, prefix)
    assert_package_is_whole(folder, prefix)
    for name in ("lib/libranktrace.so", "include/ranktrace.h", "share/man/man1/ranktrace.1"):
        assert (prefix / name).is_file()


@pytest.fixture(scope="module")
def dist(tmp_path_factory):
    """An sdist, and the wheel that `build` makes from it."""
    folder = tmp_path_factory.mktemp("dist")
    tools = venv(folder)
    pip_install(folder, tools, "build")
    succeed(folder, tools / "bin/python", "-m", "build", "-o", "dist", copy_of_tree(folder))
    shutil.rmtree(folder / "source")
    (sdist,), (wheel,) = folder.glob("dist/*.tar.gz"), folder.glob("dist/*.whl")
    return {"sdist": sdist, "wheel": wheel}


def test_git_url(tmp_path):
    git = ["git", "-C", copy_of_tree(tmp_path), "-c", "user.name=a", "-c", "user.email=a@a"]
    for words in (["init"], ["add", "."], ["commit", "-m", "All"]):
        succeed(tmp_path, *git, *words)
    prefix = venv(tmp_path)
    pip_install(tmp_path, prefix, f"git+file://{tmp_path}/source")
    assert_venv_works(tmp_path, prefix)


def test_checkout(tmp_path):
    prefix = venv(tmp_path, "a venv with spaces")
    pip_install(tmp_path, prefix, copy_of_tree(tmp_path))
    assert_venv_works(tmp_path, prefix)
    succeed(tmp_path, prefix / "bin/python", "-m", "pip", "uninstall", "-y", "ranktrace")
    assert [path for path in prefix.rglob("*ranktrace*") if path.is_file()] == []


@pytest.mark.parametrize("kind", ["sdist", "wheel"])
def test_distribution(tmp_path, dist, kind):
    prefix = venv(tmp_path)
    pip_install(tmp_path, prefix, dist[kind])
    assert_venv_works(tmp_path, prefix)


@pytest.mark.parametrize("place", ["user", "prefix", "target"])
def test_place(tmp_path, dist, place):
    words = ["--user", "--break-system-packages"] if place == "user" else [f"--{place}=there"]
    succeed(tmp_path, PYTHON, "-m", "pip", "install", "--no-compile", *words, dist["wheel"])
    (command,) = tmp_path.rglob("bin/ranktrace")
    assert_records_and_analyses(tmp_path, command.parent.parent)


def test_cmake(tmp_path):
    succeed(tmp_path, "cmake", "-B", "build", "-S", copy_of_tree(tmp_path))
    succeed(tmp_path, "cmake", "--build", "build", "--parallel", os.cpu_count())
    succeed(tmp_path, "cmake", "--install", "build", "--prefix", "first")
    for name in ("build", "source"):
        shutil.rmtree(tmp_path / name)
    prefix = (tmp_path / "first").rename(tmp_path / "moved")
    assert_records_and_analyses(tmp_path, prefix, RANKTRACE_PYTHON=sys.executable)


def path_without(folder, pattern):
    (folder / "path").mkdir()
    for program in Path("/usr/bin").iterdir():
        if not re.fullmatch(pattern, program.name):
            (folder / "path" / program.name).symlink_to(program)
    return {"PATH": folder / "path"}


LACKS = {
    "MPI": lambda folder: path_without(folder, "mpi.*"),
    "HDF5": lambda _: {"CMAKE_ARGS": "-DCMAKE_DISABLE_FIND_PACKAGE_HDF5=ON"},
    "working C compiler": lambda folder: {
        **path_without(folder, "(?!uname$|sh$).*"),
        "CMAKE_ARGS": "-DCMAKE_FIND_USE_CMAKE_SYSTEM_PATH=OFF",
        "CC": "absent",
    },
}


@pytest.mark.parametrize("lack", LACKS)
def test_analyses_alone(tmp_path, lack):
    prefix = venv(tmp_path, "a venv with spaces")
    pip_install(tmp_path, prefix, copy_of_tree(tmp_path), **LACKS[lack](tmp_path))
    assert_package_is_whole(tmp_path, prefix)
    (tmp_path / "link").symlink_to(prefix / "bin/ranktrace")
    for command in (["./link"], [prefix / "bin/python", "-m", "ranktrace"]):
        assert "MPI_" in succeed(tmp_path, *command, "summary", TRACE)
        refusal = clean(tmp_path, *command, "run", "--", "true")
        assert refusal.returncode == 1
        assert re.fullmatch(f"ranktrace: .*cannot record: no {lack} .*\n", refusal.stderr)
