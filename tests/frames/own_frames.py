"""own_frames.py CALLER: an MPI call from each kind of place, with the witness in the same line."""

import asyncio
import atexit
import contextlib
import ctypes
import functools
import signal
import sys
import threading

from witness import save, see

caller = ctypes.CDLL(sys.argv[1])
barrier = caller.barrier


def functions():
    def decorated(function):
        @functools.wraps(function)
        def wrapper():
            return function()

        return wrapper

    @decorated
    def inner():
        barrier(see("functions"))

    class Body:
        barrier(see("functions"))

    inner()
    [barrier(see("functions")) for _ in range(2)]
    (lambda: barrier(see("functions")))()
    ctypes.PyDLL(sys.argv[1]).barrier(see("functions"))  # this keeps the GIL


def generators():
    def inner():
        try:
            yield barrier(see("generators"))
            yield barrier(see("generators"))
        except KeyError:
            yield barrier(see("thrown"))

    def outer():
        yield from inner()

    generator = outer()
    next(generator)
    for _ in generator:
        break
    generator.throw(KeyError())
    sum(barrier(see("generators")) for _ in range(2))


async def coroutines():
    async def numbers():
        yield barrier(see("coroutines"))

    async def task():
        barrier(see("coroutines"))
        await asyncio.sleep(0)
        async for _ in numbers():
            barrier(see("coroutines"))

    await asyncio.gather(task(), task())
    await task()


def threads():
    turn = threading.Lock()

    def work(depth):
        if depth:
            work(depth - 1)
        for _ in range(5):
            with turn:
                barrier(see("threads"))

    started = [threading.Thread(target=work, args=(depth,)) for depth in range(4)]
    for thread in started:
        thread.start()
    for thread in started:
        thread.join()


def through_c():
    def called_back():
        innermost()

    def innermost():
        barrier(see("callback"))

    caller.call_back(ctypes.CFUNCTYPE(None)(called_back))
    sorted([1], key=lambda _: barrier(see("through C")))
    signal.signal(signal.SIGUSR1, lambda *_: barrier(see("through C")))
    signal.raise_signal(signal.SIGUSR1)


def exceptions():
    class Guard(contextlib.AbstractContextManager):
        def __exit__(self, *_):
            barrier(see("exceptions"))
            return True

        def __del__(self):
            barrier(see("exceptions"))

    with Guard():
        try:
            raise KeyError
        finally:
            barrier(see("exceptions"))


def specialised():
    """The interpreter rewrites code that is hot, and runs these calls without C in between."""

    class Thing:
        def __init__(self):
            barrier(see("specialised"))

        def __getitem__(self, _):
            return barrier(see("specialised"))

        @property
        def value(self):
            return barrier(see("specialised"))

    for _ in range(70):
        thing = Thing()
        thing[thing.value]


def under_a_tracer():
    def tracer(frame, *_):
        if frame.f_code is see.__code__:
            return None
        barrier(see("tracer"))
        return tracer

    def watched():
        barrier(see("tracer"))

    sys.settrace(tracer)
    watched()
    sys.settrace(None)


def run(source, file):
    code = compile(source, file, "exec")
    exec(code, {"barrier": barrier, "see": see})
    return id(code)


def reused_addresses():
    addresses = set()
    for i in range(100):
        source = "pass" + "\n" * (1 + i % 7) + "barrier(see('reused'))"
        addresses.add(run(source, f"made-{i // 14}.py"))
    assert len(addresses) < 50


def names():
    for name in "größe", "函数", "\U00020000":
        run(f"def {name}():\n barrier(see('names'))\n{name}()", f"/{name}/\N{SNAKE}.py")
    run("barrier(see('names'))", "not-utf-8-\udcff.py")


def long_code():
    call = "barrier(see('long code'))\n"
    run(call + "\n" * 70000 + call + f"x = [{'see, ' * 3000}]; " + call, "long.py")
    if sys.version_info >= (3, 11):
        code = compile(call, "no-lines.py", "exec").replace(co_linetable=b"")
        exec(code, {"barrier": barrier, "see": see})


def recurse(label, depth):
    if depth:
        return recurse(label, depth - 1)
    return barrier(see(label))


def at_exit():
    barrier(see("at exit"))
    save()
    caller.end()


caller.begin()
atexit.register(at_exit)
functions()
generators()
asyncio.run(coroutines())
threads()
through_c()
exceptions()
specialised()
under_a_tracer()
reused_addresses()
names()
long_code()
recurse("recursion", 30)
recurse("too deep", 900)
