"""What a frame of a stack is to a reader: their own code, an operator, or machinery.

All that the package knows about interpreters, frameworks and libraries stands here.
"""

from __future__ import annotations

import re
from enum import IntEnum


class Role(IntEnum):
    """How a frame folds."""

    USER = 0  # Always shown.
    PACKAGE = 1  # Installed Python code: as the user's, except while it is being imported.
    OPERATOR = 2  # Shown once, however many of its layers are on the stack.
    IMPORT = 3  # Shown once, with all that it runs but the user's code.
    LIBRARY = 4  # Shown where the user's code called it.
    DISPATCH = 5  # Never shown, nor are the libraries that it calls.
    GLUE = 6  # Never shown, and what it calls counts as called by its caller.
    INTERPRETER = 7  # As glue, and a sample in it belongs to the Python line.


# A path has the last of these that any of its frames tells: a model may run inside an optimizer's
# closure, inside a loss, and again inside the backward pass.
PHASES = ("", "optimizer", "forward", "loss", "backward")

_PACKAGES = r"/(?:site|dist)-packages/"
_TORCH_FILE = re.compile(rf"(?:{_PACKAGES}|/pytorch/)torch/(.*)")
_FRAMEWORK_FILE = re.compile(
    rf"{_PACKAGES}(?:functorch|triton|mpi4py|cupyx?|numba|numba_cuda|jax|jaxlib|tensorflow)/"
)
_LIBRARY_FILE = re.compile(
    rf"^<frozen |/lib(?:64)?/python3\.\d+t?/(?!(?:site|dist)-packages/)|{_PACKAGES}numpy/"
)

_INTERPRETER_MODULE = re.compile(r"(?:^|/)(?:lib)?python[\d.]*[dmt]?(?:\.so[\d.]*)?$")
_INTERPRETER_FUNCTION = re.compile(r"_?Py(?:Eval|Object|Function|Vectorcall|Run)?_[A-Z]")
_FRAMEWORK_MODULE = re.compile(
    rf"(?:^|/)lib(?:torch|c10)[^/]*$|{_PACKAGES}(?:torch|triton|cupy\w*|jaxlib|tensorflow)/"
)
_FRAMEWORK_FUNCTION = re.compile(r"(?:at|c10|c10d|torch)::")
_GLUE_MODULE = re.compile(r"(?:^|/)(?:lib(?:ffi|gomp|i?omp5?|nvomp)[.-]|_ctypes\.)[^/]*$")
_GLUE_FUNCTION = re.compile(
    r"(?:std|__gnu_cxx|pybind11|nanobind)::|__[Pp]yx_(?!pf_|f_)"
    r"|(?:_start|_*libc_start_\w+|start_thread|_*clone3?|thread_start"
    r"|execute_native_thread_routine)(?:$|@)"
)
_GLUE_FILE = re.compile(r"/include/(?:c\+\+|pybind11|nanobind)/")
_SYSTEM_PROGRAM = re.compile(r"(?:/usr)?/(?:s?bin/|lib(?:64|exec)?/(?!.*\.so(?:\.[^/]*)?$))")
_SYSTEM_MODULE = re.compile(r"(?:/usr)?/lib(?:64)?/")
_LIBRARY_MODULE = re.compile(
    r"/lib-dynload/|(?:^|/)(?:ld-linux|linux-vdso|\[vdso"
    r"|lib(?:c|m|dl|rt|pthread|stdc\+\+|gcc_s|gfortran|nccl|nvrtc|nvshmem\w*|kokkos\w*|mkl\w*"
    r"|\w*blas\w*|lapack|cu(?:dnn|fft|rand|solver|sparse|tensor)\w*)[.-])[^/]*$"
)
_LIBRARY_FUNCTION = re.compile(r"(?:Kokkos|RAJA|thrust|cub)::")
_LIBRARY_HEADER = re.compile(r"/(?:thrust|cub|RAJA|ATen|c10)/|/Kokkos_\w+\.[ch]pp$")

_ATEN = re.compile(r"at::_ops::(\w+)::(?:call|redispatch)\b")
_AUTOGRAD_NODE = re.compile(
    r"torch::autograd::(?:generated::)?(\w+Backward\w*|AccumulateGrad|CopySlices)::apply\b"
)
_COLLECTIVE = re.compile(
    r"c10d::ProcessGroup\w*::(_?(?:all|reduce|broadcast|gather|scatter|send|recv|barrier)\w*)\("
)
# The C++ name of an operator ends in that of its overload, as in add_Tensor or sum_dim_IntList.
# Nothing marks where it begins, so an unusual one stays on the name.
_OVERLOAD = re.compile(
    r"^(mean|sum|prod|max|min|any|all|var|std|median|squeeze)_dims?(?:_\w+)?$|^(to)_device$"
    r"|(?<=[a-z\d]_)(?<!linalg_)_[a-z]\w*$|(?<=\w)_(?:Tensor|Scalar|List|Dimname)\w*$"
    r"|(?<=\w)(?:_(?:int|out|dtype|dtype_layout|self|other|vec|correction|start|start_step"
    r"|memory_format|grad_input|using_ints|low|tensor_lr))+$"
)


def roles_of(described: list[tuple[str, str, str, str]]) -> list[Role]:
    """The roles of a trace's frames, each given as its function, file, module and kind."""
    # A program that the system installed keeps much of its own code among the system's libraries.
    of_system = any(
        _SYSTEM_PROGRAM.match(module) and not _INTERPRETER_MODULE.search(module)
        for module in {texts[2] for texts in described}
    )
    return [_role_of(*texts, of_system=of_system) for texts in described]


def _role_of(function: str, file: str, module: str, kind: str, *, of_system: bool) -> Role:
    if kind == "python":
        if _TORCH_FILE.search(file) or _FRAMEWORK_FILE.search(file):
            return Role.DISPATCH
        if _LIBRARY_FILE.search(file):
            return Role.IMPORT if "importlib._bootstrap" in file else Role.LIBRARY
        return Role.PACKAGE if re.search(_PACKAGES, file) else Role.USER
    if operator_of(function):
        return Role.OPERATOR
    name = bare_name(function)
    if _INTERPRETER_MODULE.search(module) or _INTERPRETER_FUNCTION.match(name):
        return Role.INTERPRETER
    if _FRAMEWORK_MODULE.search(module) or _FRAMEWORK_FUNCTION.match(name):
        return Role.DISPATCH
    if _GLUE_MODULE.search(module) or _GLUE_FUNCTION.match(name) or _GLUE_FILE.search(file):
        return Role.GLUE
    installed = not file and re.search(_PACKAGES, module)
    inlined = _LIBRARY_FUNCTION.match(name) or _LIBRARY_HEADER.search(file)
    library = _LIBRARY_MODULE.search(module) or (not of_system and _SYSTEM_MODULE.match(module))
    return Role.LIBRARY if installed or inlined or library else Role.USER


def calls_main(function: str) -> bool:
    """Whether its caller is the program's entry, which a stripped program does not name."""
    return function.startswith("__libc_start_main")


def shown_as(function: str, module: str, role: Role) -> tuple[str, str] | None:
    """The name and kind of a frame that is shown without its own name and place."""
    if role == Role.OPERATOR:
        return operator_of(function), "operator"
    if role == Role.IMPORT:
        return "(import)", "note"
    if role == Role.INTERPRETER:
        return "(interpreter)", "note"
    if role >= Role.LIBRARY and re.search(r"\+0x[0-9a-f]+$", function):
        return module.rpartition("/")[2], "native"
    return None


def operator_of(function: str) -> str:
    """The name by which PyTorch's users know a C++ function, if it is an operator; else ""."""
    if found := _ATEN.match(function):
        return "aten::" + _OVERLOAD.sub(r"\1\2", found[1], count=1)
    if found := _AUTOGRAD_NODE.match(function):
        return found[1]
    if found := _COLLECTIVE.match(function):
        return "c10d::" + found[1]
    return ""


def phase_of(function: str, file: str) -> int:
    """The place in PHASES of what a frame tells about a step of training."""
    name = function.rpartition(".")[2]
    in_torch = found[1] if (found := _TORCH_FILE.search(file)) else ""
    if (
        function.startswith("torch::autograd::Engine::")
        or _AUTOGRAD_NODE.match(function)
        or (in_torch.startswith(("autograd/", "_tensor.py")) and name.endswith("backward"))
    ):
        return PHASES.index("backward")
    if (
        in_torch == "nn/modules/loss.py"
        or (in_torch == "nn/functional.py" and re.search("loss|cross_entropy|kl_div", name))
        or "_loss" in operator_of(function)
    ):
        return PHASES.index("loss")
    if in_torch.startswith("nn/") and name in ("_call_impl", "forward"):
        return PHASES.index("forward")
    if in_torch.startswith("optim/") and name in ("step", "wrapper", "zero_grad"):
        return PHASES.index("optimizer")
    return 0


def bare_name(function: str) -> str:
    """ "ns::f" of "void ns::f<int>(int*) const"."""
    depth, name = 0, ""
    for part in re.split(r"([<>(])", function.replace("(anonymous namespace)::", "")):
        if part == "(" and depth == 0:
            break
        if part in ("<", ">"):
            depth += 1 if part == "<" else -1
        elif depth == 0:
            name += part
    return name.rpartition(" ")[2]
