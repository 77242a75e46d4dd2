"""What `cmake --install` brings, used after the installation was moved."""

import os
import re
import shutil
import sys
from pathlib import Path

import pytest

import ranktrace
from ranktrace import installation
from traced_jobs import BUILD, RANKTRACE, ROOT, cached, execute, mpirun

pytestmark = pytest.mark.xdist_group("installed")

OPTIONS = re.findall(
    r'^ +O\((\w+), +(\w+), +(\w+), +"(.*?)"', (ROOT / "src/core/options.h").read_text(), re.M
)
COMMANDS = dict(re.findall(r'\{"([\w-]+)", (command_\w+)', (ROOT / "src/cli/main.c").read_text()))


def flag_of(field):
    return "--" + field.replace("_", "-")


def output(folder, *command, **env):
    result = execute(command, folder, **env)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    output(folder, "cmake", "--install", BUILD, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "some place")


def test_every_command_has_help_with_an_example(tmp_path):
    assert list(COMMANDS) == re.findall(r"^  (\S+)", output(tmp_path, RANKTRACE, "--help"), re.M)
    for command in COMMANDS:
        text = output(tmp_path, RANKTRACE, command, "--help")
        assert text.startswith(f"usage: ranktrace {command}")
        assert re.search(rf"^examples?:\s.*ranktrace {command}\b", text, re.M), text
    assert output(tmp_path, RANKTRACE, "help", "run").startswith("usage: ranktrace run")


def test_the_package_names_the_commands_that_it_lacks(tmp_path):
    in_c = {name for name, function in COMMANDS.items() if function != "command_analysis"}
    assert set(installation.RECORDER_COMMANDS) == in_c
    result = execute([sys.executable, "-m", "ranktrace", "run", "true"], ROOT / "scripts")
    assert (result.returncode, "`ranktrace run`" in result.stderr) == (1, True)


PROJECT = """cmake_minimum_required(VERSION 3.18)
project(user C)
find_package(MPI REQUIRED)
find_package(ranktrace 0.1 REQUIRED)
add_executable(app app.c)
target_link_libraries(app ranktrace::ranktrace MPI::MPI_C)
file(GENERATE OUTPUT found CONTENT "$<TARGET_FILE:ranktrace::command>\\n${ranktrace_PRELOAD}")
"""
APP = """#include <mpi.h>
#include <ranktrace.h>
int main(void) {
    MPI_Init(0, 0);
    MPI_Barrier(MPI_COMM_WORLD);
    ranktrace_stop();
    MPI_Barrier(MPI_COMM_WORLD);
    return MPI_Finalize();
}
"""


@pytest.fixture(scope="module")
def user(prefix, tmp_path_factory):
    """A project that finds the package, traced by the command that it found."""
    folder = tmp_path_factory.mktemp("user")
    (folder / "CMakeLists.txt").write_text(PROJECT)
    (folder / "app.c").write_text(APP)
    mpi = f"-DMPI_C_COMPILER={cached('MPI_C_COMPILER')}"
    output(folder, "cmake", ".", f"-DCMAKE_PREFIX_PATH={prefix}", mpi)
    output(folder, "cmake", "--build", ".")
    command = (folder / "found").read_text().splitlines()[0]
    output(folder, *mpirun(2, command, "run", "-o", "t.h5", "./app"))
    return folder


def test_a_cmake_project_finds_the_header_the_command_and_the_library(prefix, user):
    found = (user / "found").read_text().splitlines()
    assert found == [str(prefix / "bin/ranktrace"), str(prefix / "lib/libranktrace.so")]
    (user / "h5py.py").write_text("raise SystemExit('taken from the working folder')")
    assert re.search(r"MPI_Barrier +2 ", output(user, found[0], "summary", "t.h5"))


def test_the_version_names_what_the_build_is_for(user):
    first, *rest = output(user, RANKTRACE, "--version").splitlines()
    said = dict(re.split(": +", line) for line in rest)
    assert first == f"ranktrace {ranktrace.__version__}"
    with ranktrace.open(user / "t.h5") as trace:
        running = trace["ranks"].mpi_library[0]
    family, version = said["MPI"].rsplit(" ", 1)
    assert re.match(rf"{family}\D+{re.escape(version)}\b", running)
    loaded = output(user, "ldd", BUILD / "lib/ranktrace/writer")
    for library in re.findall(r"libhdf5\S* => (\S+)", loaded):
        assert f"HDF5 library version: {said['HDF5']}".encode() in Path(library).read_bytes()
    header = Path(cached("CUPTI_INCLUDE_DIR"), "cupti_version.h")
    if cached("RANKTRACE_CUDA") == "ON" and header.exists():
        number = re.search(r"#define CUPTI_API_VERSION (\d+)", header.read_text())[1]
        assert re.fullmatch(rf"version {number}, of CUDA 1\d\.\d+", said["CUPTI"])
    else:
        assert said["CUPTI"].startswith("none")


def test_the_module_file_follows_the_move_and_a_link(prefix, tmp_path):
    tool = os.environ.get("LMOD_CMD") or shutil.which("modulecmd")
    tool = tool or shutil.which("/usr/share/lmod/lmod/libexec/lmod")
    if not tool:
        pytest.skip("needs Lmod or Environment Modules")
    prefix = shutil.copytree(prefix, tmp_path / "moved")  # Lmod takes no path with a space
    (tmp_path / "ranktrace").mkdir()
    (tmp_path / "ranktrace/site").symlink_to(next(prefix.glob("share/modulefiles/ranktrace/*")))
    script = 'eval "$("$0" bash load ranktrace)"; command -v ranktrace; echo "${MANPATH/::/:}"; '
    script += "\"$1\" -c 'import ranktrace; print(ranktrace.__file__)'"
    for modules in (prefix / "share/modulefiles", tmp_path):
        env = {"MODULEPATH": modules, "MANPATH": "", "HOME": tmp_path, "PYTHONPATH": ""}
        assert output(prefix, "bash", "-c", script, tool, sys.executable, **env).splitlines() == [
            f"{prefix}/bin/ranktrace",
            f"{prefix}/share/man:",
            f"{prefix}/lib/ranktrace/python/ranktrace/__init__.py",
        ]


def test_the_man_page_has_every_command_and_option(prefix):
    page = (prefix / "share/man/man1/ranktrace.1").read_text().replace("\\-", "-")
    sections = dict(re.findall(r"^\.SS \\&ranktrace (\S+)\n(.*?)(?=^\.S[SH])", page, re.M | re.S))
    assert list(sections) == list(COMMANDS)
    assert all("Example:" in text for text in sections.values())
    assert len(OPTIONS) > 40
    for field, variable, _, _ in OPTIONS:
        assert re.search(rf"{flag_of(field)} .*\n.*RANKTRACE_{variable}\b", sections["run"])
    assert "--bottom-up" in sections["paths"]


def test_completion_offers_commands_flags_and_choices(prefix):
    expected = {
        "": [*COMMANDS, "--help", "--version"],
        "crit": ["critical-path"],
        "run --": [*(flag_of(field) for field, *_ in OPTIONS), "--help"],
        "doctor --pc-sa": ["--pc-sampling"],
        "run --clock = t": ["tsc"],
        "run --clock =": ["auto", "tsc", "monotonic"],
        "run --stacks --merge l": ["later"],
        "run --output ": [],
        "run -- ./app --": [],
        "summary ": [],
        "summary --json ": [],
        "paths t.h5 --metric ": ["gpu", "mpi", "pc", "cpu"],
        "recover --j": ["--job"],
        "stop --d": ["--detach"],
        "reference ": ["tables", "options"],
        "absent --": [],
    }
    for field, _, kind, choices in OPTIONS:
        if kind == "CHOICE":
            expected[f"run {flag_of(field)} "] = choices.split("|")
    script = ['source "$0"']
    for line in expected:
        words = " ".join(f"'{word}'" for word in line.split(" "))
        script += [f"COMP_WORDS=(ranktrace {words}) COMP_CWORD={line.count(' ') + 1}"]
        script += ['_ranktrace; echo "${COMPREPLY[*]}"']
    file = prefix / "share/bash-completion/completions/ranktrace"
    offered = output(prefix, "bash", "-c", "\n".join(script), file).splitlines()
    assert dict(zip(expected, map(str.split, offered))) == expected
