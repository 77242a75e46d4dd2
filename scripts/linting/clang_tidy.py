"""Run clang-tidy on source files, and on those that a build generated, with the build's flags."""

from __future__ import annotations

import argparse
import json
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def host_only_cuda(nvcc: list[str], directory: Path, stubs: Path) -> list[str]:
    """A clang command, less its source file, that sees what this nvcc command does."""
    toolkit = Path(nvcc[0]).resolve().parents[1]
    command = ["clang++", "-x", "cuda", "--cuda-host-only", f"--cuda-path={toolkit}", "-nocudalib"]
    command += ["-Wno-unknown-cuda-version", "-isystem", str(toolkit / "include" / "cccl")]
    # Clang before 16 wants the texture references that CUDA 12 removed. We use none.
    (stubs / "texture_fetch_functions.h").touch()
    command += ["-isystem", str(stubs), "-D__CLANG_CUDA_TEXTURE_INTRINSICS_H__"]
    words = nvcc[1:]
    while words:
        word = words.pop(0)
        if word == "--options-file":
            words = shlex.split((directory / words.pop(0)).read_text()) + words
        elif word == "-isystem":
            command += [word, words.pop(0)]
        elif word.startswith("-isystem="):
            command += word.split("=", 1)
        elif word.startswith(("-D", "-I", "-std=")):
            command.append(word)
    return command


def write_database(build: Path, folder: Path) -> set[Path]:
    """Copy the build's commands into a folder, one for each file, and return the files."""
    commands: dict[Path, dict[str, object]] = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        directory, words = Path(entry["directory"]), shlex.split(entry["command"])
        file = (directory / entry["file"]).resolve()
        if file.suffix == ".cu":
            words = [*host_only_cuda(words, directory, folder), "-c", str(file)]
        # The sanitized tests compile the same files again, and clang-tidy would too.
        commands.setdefault(
            file, {"directory": str(directory), "file": str(file), "arguments": words}
        )
    (folder / "compile_commands.json").write_text(json.dumps(list(commands.values())))
    return set(commands)


def is_clean(file: Path, database: Path) -> bool:
    """Check one file, and print what was found."""
    command = ["clang-tidy", "--quiet", f"--config-file={ROOT / '.clang-tidy'}", f"-p={database}"]
    # The flags are gcc's.
    command += ["--extra-arg=-Wno-unknown-warning-option", "--extra-arg=-Qunused-arguments"]
    # By default the analyser follows nine times as many paths, which takes most of the time.
    limit = ["-Xclang", "-analyzer-config", "-Xclang", "max-nodes=25000"]
    # Hundreds of wrappers call the same inline functions. Each of those is analysed once instead.
    if file.parent.name == "generated":
        limit[-1] += ",ipa=none"
        limit += ["-Xclang", "-analyzer-opt-analyze-headers"]
    command += [f"--extra-arg={word}" for word in limit]
    result = subprocess.run([*command, str(file)], capture_output=True, text=True, check=False)
    if result.returncode != 0:
        print(result.stdout or result.stderr, end="", flush=True)
    return result.returncode == 0


def main() -> int:
    """Return 1 if anything was found."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--all-built", action="store_true", help="a file not built is an error")
    parser.add_argument("build", type=Path)
    parser.add_argument("files", type=Path, nargs="+")
    arguments = parser.parse_args()
    build, wanted = arguments.build.resolve(), {file.resolve() for file in arguments.files}

    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(max_workers=2) as pool:
        built = write_database(build, Path(folder))
        for file in sorted(wanted - built):
            print(f"{file}: not in this build, so not checked")
        files = sorted(file for file in built if file in wanted or build in file.parents)
        clean = list(pool.map(lambda file: is_clean(file, Path(folder)), files))
    print(f"clang-tidy: {sum(clean)} of {len(files)} files are clean")
    return 0 if all(clean) and (wanted <= built or not arguments.all_built) else 1


if __name__ == "__main__":
    sys.exit(main())
