"""Lets mpirun treat this machine as several nodes, through fake-node.sh."""

import subprocess
from pathlib import Path

import pytest

from traced_jobs import open_mpi_version


def fake_launch(folder, nodes, per_node):
    """The launcher's flags and variables, as keyword arguments."""
    # Any other launcher ignores the agent below, and would call the real ssh.
    if open_mpi_version() != 4:
        pytest.skip("fake nodes need Open MPI 4's launcher")
    may = subprocess.run(["unshare", "--uts", "--time", "true"], capture_output=True, check=False)
    if may.returncode:
        pytest.skip("fake nodes need the right to make namespaces")
    hosts = ",".join(f"node{n + 1}:{per_node}" for n in range(nodes))
    (folder / "agent").write_text(Path(__file__).with_name("fake-node.sh").read_text())
    (folder / "agent").chmod(0o700)
    return {
        "launcher": ["--host", hosts, "--bind-to", "none"],
        "OMPI_MCA_plm": "rsh",
        "OMPI_MCA_plm_rsh_agent": folder / "agent",
        "OMPI_MCA_plm_rsh_no_tree_spawn": 1,
        "OMPI_MCA_if_base_do_not_resolve": 1,
        "OMPI_MCA_oob_tcp_if_include": "lo",
        "OMPI_MCA_btl_tcp_if_include": "lo",
        "OMPI_MCA_pml": "ob1",
        "OMPI_MCA_btl": "self,vader,tcp",
        "OMPI_MCA_rtc": "^hwloc",
    }
