"""Scripts for the stand-in for NCCL (stand_in.c). Every event and kernel in them is generated.

Their order follows NCCL's source: enqueue.cc and plugin/profiler.cc.
"""

from contextlib import contextmanager
from itertools import cycle

from traced_jobs import LIBRARY, program, traced

COLLECTIVES = ["Broadcast", "Reduce", "AllGather", "ReduceScatter", "AllReduce"]
FUNCTIONS = [*COLLECTIVES, "SendRecv", "Send", "Recv"]
BYTE, INT32, FLOAT32, FLOAT64, BFLOAT16 = 1, 2, 7, 8, 9
SYMMETRIC_KERNEL, OTHER_KERNEL = 1, 2


class Script:
    """What one rank does."""

    def __init__(self, rank, version):
        self.rank = rank
        self.lines = []
        self.speak(version)
        self._slots = cycle(range(64))
        self._capture = None
        self._host_nodes = []

    def do(self, *words):
        self.lines.append(" ".join(map(str, words)))

    def speak(self, version):
        """Be a NCCL of this version of the interface."""
        self.version = version
        self.do("speak", version)

    def comm(self, slot, comm_hash, members):
        """Join a communicator whose ranks are these world ranks, in each place that is this one."""
        for offset, place in enumerate(i for i, rank in enumerate(members) if rank == self.rank):
            self.do("make_comm", slot + offset, comm_hash, len(members), place)

    def call(self, comm, function, count, datatype=FLOAT32, other=0):
        """Ask for an operation within a group. Gives its slot."""
        slot = next(self._slots)
        captured = int(self._capture is not None)
        self.do("call", slot, comm, FUNCTIONS.index(function), datatype, count, other, captured)
        return slot

    def launch(self, comm, *plans, proxied=()):
        """Launch a kernel for each plan, a list of slots. The `proxied` go by a host function."""
        for plan in proxied:
            if self._capture is None:
                self.do("deferred_plan", comm, *plan)
            else:
                self._capture.append(("deferred_plan", comm, *plan))
        for plan in plans:
            self.do("launch", comm)
            # Before NCCL 2.27 a captured plan that needs no proxy is never told of.
            if plan not in proxied and (self._capture is None or self.version >= 4):
                self.do("plan", comm, *plan)

    def group(self, comm, *calls, proxied=False):
        """A whole group of calls on one communicator, in one kernel. Gives their slots."""
        plan = [self.call(comm, *call) for call in calls]
        self.launch(comm, plan, proxied=[plan] * proxied)
        self.do("end_group")
        return plan

    @contextmanager
    def capture(self):
        """Gives the graph's number."""
        self.do("capture")
        self._capture = []
        yield len(self._host_nodes)
        self.do("end_capture", len(self._host_nodes))
        self._host_nodes.append(self._capture)
        self._capture = None

    def replay(self, graph):
        self.do("replay", graph)
        for node in self._host_nodes[graph]:
            self.do(*node)


def write(folder, ranks, version, build):
    """`build` makes a rank's script. Unless it says when, MPI begins before it and ends after."""
    for rank in range(ranks):
        script = Script(rank, version)
        build(script)
        first = ["init_mpi"] * ("init_mpi" not in script.lines)
        last = ["finalize_mpi"] * ("finalize_mpi" not in script.lines)
        (folder / f"script.{rank}").write_text("\n".join([*first, *script.lines, *last]) + "\n")


def play(folder, ranks, build, version=5, *, gpu=True, **more):
    write(folder, ranks, version, build)
    more = {"NCCL_PROFILER_PLUGIN": LIBRARY, **more}
    return traced(folder, ranks, program("tests/nccl/stand_in"), gpu=gpu, **more)
