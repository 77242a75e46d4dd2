"""Runs the fuzzer's jobs, and keeps each one's spools and its trace: see tests/kept/make."""

import shutil
import sys
from pathlib import Path

from fuzz.seeds import JOBS
from survival.victims import recovered
from traced_jobs import BUILD

if __name__ == "__main__":
    folders = [Path(sys.argv[1]) / name for name in JOBS]
    for folder in folders:
        folder.mkdir(parents=True)
        run = JOBS[folder.name](folder)
        assert (run.result.returncode != 0) == (folder.name == "aborted"), (
            folder.name,
            run.result.stderr,
        )
        assert run.spools, run.result.stderr
    # Whoever recovers them later will not have the programs either.
    shutil.rmtree(BUILD / "tests")
    for folder in folders:
        recovered(folder).path.rename(folder / "trace.h5")
        for other in set(folder.iterdir()) - {folder / "spool", folder / "trace.h5"}:
            shutil.rmtree(other) if other.is_dir() else other.unlink()
