"""Lets a traced program write down its stacks as the interpreter itself sees them."""

import json
import sys

seen = []


def text(name):
    """As a trace holds it."""
    return name.encode(errors="surrogateescape").decode(errors="backslashreplace")


def see(label, value=None):
    """Notes the caller's stack, outermost frame first. Returns the value, so that it can stand in
    the line of a call."""
    frames, frame = [], sys._getframe(1)
    while frame:
        code = frame.f_code
        name = getattr(code, "co_qualname", code.co_name)
        frames.append([text(name), text(code.co_filename), frame.f_lineno or 0])
        frame = frame.f_back
    seen.append([label, frames[::-1]])
    return value


def save():
    with open("witnessed.json", "w") as file:
        json.dump(seen, file)
