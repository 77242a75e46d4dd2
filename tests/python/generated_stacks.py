"""Generated traces with call stacks and samples. No row of them was recorded."""

from generated_trace import CPU_SAMPLES, GeneratedTrace

# What a trace may have beyond the least that the format promises.
MORE_COLUMNS = {
    "stacks": "module:text kind:text borrowed:flag",
    "gpu/kernels": "origin:cuda/calls",
    "gpu/pc_samples": "source:text call:cuda/calls",
    "gpu/pc_sampling": "rank:rank device:gpu/devices mode:text",
}
TORCH = "/env/lib/python3.12/site-packages/torch"


def native(function, module="/home/ada/solver", file="", line=0, kind="native"):
    return {"function": function, "module": module, "file": file, "line": line, "kind": kind}


def python(function, line=1, file="/home/ada/train.py", borrowed=0):
    return {**native(function, "", file, line, "python"), "borrowed": borrowed}


def in_torch(function):
    return native(function, f"{TORCH}/lib/libtorch_cpu.so")


INTERPRETER = native("_PyEval_EvalFrameDefault", "/env/bin/python3.12")


class StackedTrace(GeneratedTrace):
    def __init__(self, ranks=3):
        super().__init__(ranks)
        self.widen(MORE_COLUMNS, CPU_SAMPLES)

    def stack(self, *frames):
        """The leaf of a new path, outermost frame first. A str is a function of the program."""
        node = -1
        for frame in frames:
            values = native(frame) if isinstance(frame, str) else frame
            node = self.add("stacks", parent=node, **{"borrowed": 0, **values})
        return node

    def launch(self, stack, ns, name="k", rank=0, start=0, thread=0, **more):
        call = self.cuda(rank, "cudaLaunchKernel", start, start, stack=stack, thread=thread)
        self.work("gpu/kernels", rank, start, start + ns, call=call, name=name, **more)
        return call

    def pc_samples(self, count, function="k", rank=0, **more):
        self.add("gpu/pc_samples", rank=rank, device=0, function=function, count=count, **more)

    def cpu(self, stack, start, end, state="sampled", rank=0, thread=0):
        on_cpu = int(state.endswith("sampled"))
        row = {"stack": stack, "start": start, "end": end, "state": state, "on_cpu": on_cpu}
        self.add("cpu/samples", rank=rank, thread=thread, **row)


def by_path(tree, *columns):
    """The columns of each row, by its functions from the root: "main > solve"."""
    paths, values = {-1: ()}, {}
    for row in tree.to_dict("records"):
        paths[row["id"]] = (*paths[row["parent"]], row["function"])
        found = tuple(
            round(row[name] * 1e9, 3) if name.endswith("seconds") else row[name] for name in columns
        )
        path = " > ".join(paths[row["id"]])
        assert path not in values
        values[path] = found if len(columns) > 1 else found[0]
    return values
