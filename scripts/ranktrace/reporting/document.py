"""The HTML file: the sources in `page/`, and the blocks of data.

Text from a trace is only ever in the blocks, which are base64, so none of it can become markup.
"""

from __future__ import annotations

import base64
import hashlib
import re
from collections.abc import Mapping
from functools import cache
from pathlib import Path

_PAGE = Path(__file__).with_name("page")
_STYLE = re.compile(r'<link rel="stylesheet" href="([\w-]+\.css)">')
_IMPORT = re.compile(r'^import (\{[^}]*\}) from "\./([\w-]+\.js)";$', re.MULTILINE)
_EXPORT = re.compile(r"^export ((?:async )?(?:function|class|const) (\w+))", re.MULTILINE)


def _script(name: str, modules: dict[str, str]) -> dict[str, str]:
    """Add a module after those that it imports. To share one script, each becomes a function."""
    if name not in modules:
        source = (_PAGE / name).read_text(encoding="utf-8")
        for _, needed in _IMPORT.findall(source):
            _script(needed, modules)
        exported = ", ".join(found[1] for found in _EXPORT.findall(source))
        body = _EXPORT.sub(r"\1", _IMPORT.sub(r'const \1 = modules["\2"];', source))
        modules[name] = f'modules["{name}"] = (() => {{\n{body}return {{ {exported} }};\n}})();\n'
    return modules


def _digest(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


@cache
def _frame() -> tuple[bytes, bytes]:
    """What stands before the data, and after it."""
    script = "\nconst modules = {};\n" + "".join(_script("main.js", {}).values())
    page = (_PAGE / "index.html").read_text(encoding="utf-8")
    sheets = {found[0]: _PAGE / found[1] for found in _STYLE.finditer(page)}
    style = "".join("\n" + path.read_text(encoding="utf-8") for path in sheets.values())
    policy = f"default-src 'none'; img-src data:; script-src {_digest(script)}; "
    policy += f"style-src {_digest(style)}"
    head = f'<meta http-equiv="Content-Security-Policy" content="{policy}">\n<style>{style}</style>'
    page = page.replace("\n".join(sheets), head)
    before, after = page.split('<script type="module" src="main.js"></script>')
    return before.encode(), f'<script type="module">{script}</script>{after}'.encode()


def document(blocks: Mapping[str, bytes]) -> bytes:
    """The whole file."""
    before, after = _frame()
    element = b'<script type="application/octet-stream" id="block-%s">%s</script>\n'
    data = (element % (name.encode(), base64.b64encode(block)) for name, block in blocks.items())
    return b"".join([before, *data, after])


def room(blocks: Mapping[str, bytes], page_bytes: int) -> int:
    """How many bytes more blocks may have in all, before base64, in a file of that size."""
    return (page_bytes - len(document(blocks)) - 2000) * 3 // 4
