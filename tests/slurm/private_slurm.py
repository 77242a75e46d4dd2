"""Starts the cluster of cluster.sh, and runs Slurm's commands inside it."""

import os
import shutil
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from live_jobs import eventually
from traced_jobs import HANG_SECONDS, RANKTRACE, ROOT, environment, open_mpi_version

PATH = f"{RANKTRACE.parent}:{os.environ['PATH']}:/usr/sbin:/sbin"
PROGRAMS = ("slurmctld", "slurmd", "sbatch", "munged", "mungekey", "ip", "unshare", "nsenter")
UNSHARE = ("unshare", "--net", "--pid", "--uts", "--mount-proc", "--kill-child")


def obstacle():
    """Why no cluster can be started here, or None."""
    missing = [name for name in PROGRAMS if not shutil.which(name, path=PATH)]
    if missing:
        return f"needs slurm-wlm, munge and iproute2: no {', '.join(missing)}"
    if subprocess.run([*UNSHARE, "true"], capture_output=True, check=False).returncode:
        return "a private Slurm needs root, and the right to make namespaces"
    if open_mpi_version() != 4:
        return "the private Slurm is set up for Open MPI 4"
    return None


def cluster_environment(folder, **more):
    """Without any trace of a real cluster that the tests may be running on."""
    foreign = ("SLURM", "SBATCH_", "SRUN_", "SCANCEL_", "SQUEUE_", "SINFO_", "CUDA_VISIBLE")
    kept = {name: value for name, value in environment().items() if not name.startswith(foreign)}
    return {
        **kept,
        "PATH": PATH,
        "SLURM_CONF": str(folder / "slurm.conf"),
        "TMPDIR": str(folder / "scratch"),
        "OMPI_MCA_btl": "self,tcp",
        "OMPI_MCA_oob_tcp_if_include": "lo",
        "OMPI_MCA_if_base_do_not_resolve": "1",
        "OMPI_MCA_mpi_yield_when_idle": "1",
        "OMPI_MCA_hwloc_base_binding_policy": "none",
        **more,
    }


@dataclass
class Cluster:
    folder: Path
    first_process: int

    def run(self, *command, cwd="/", **env):
        enter = ["nsenter", f"--target={self.first_process}", "--net", "--pid", "--mount"]
        result = subprocess.run(
            [*enter, "env", "-C", *map(str, (cwd, *command))],
            env=cluster_environment(self.folder, **env),
            capture_output=True,
            text=True,
            timeout=HANG_SECONDS,
            check=False,
        )
        assert result.returncode == 0, result.stderr
        return result.stdout

    def submit(self, folder, script, *command, flags=(), **env):
        """Two ranks and two GPUs on each node. Gives the job's id."""
        size = ["--nodes=2", "--ntasks-per-node=2", "--gpus-per-node=2"]
        sbatch = ["sbatch", "--parsable", *size, *flags, ROOT / "jobs" / script, *command]
        return self.run(*sbatch, cwd=folder, **env).strip()

    def end_of(self, job):
        """Waits for it, and gives its state and exit status."""
        fields = {}

        def has_ended():
            words = self.run("scontrol", "show", "job", job).split()
            fields.update(word.partition("=")[::2] for word in words)
            return fields["JobState"] not in ("PENDING", "CONFIGURING", "RUNNING", "COMPLETING")

        eventually(has_ended)
        return fields["JobState"], int(fields["ExitCode"].split(":")[0])

    def left_on_nodes(self, job):
        return list(self.folder.glob(f"node?/scratch/job-{job}.*"))


@contextmanager
def started(folder):
    with subprocess.Popen(
        [*UNSHARE, Path(__file__).with_name("cluster.sh")],
        cwd=folder,
        env=cluster_environment(folder),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    ) as process:
        assert process.stdout.readline() == b"ready\n", (folder / "cluster.log").read_text()
        children = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text()
        yield Cluster(folder, int(children))
