"""Puts a script together from a counterexample and the engine's calls."""

import ast
import json
import re
import textwrap
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

import jinja2

from draftaudit.tools.reproduce.expressions import WIDTH, Bracketed, Expression, import_lines, laid_out

_TEMPLATE = Path(__file__).with_name("template.py.jinja")


class StandIn(NamedTuple):
    module: str
    name: str
    expression: Expression
    """The stand-in, written as an item of a dict."""
    imports: set[tuple[str, str]]


class Script(NamedTuple):
    """Holds the values that fill the template of a reproducer script."""

    function: str
    """The engine's function that the script calls."""
    values: dict[str, object]
    stand_ins: list[StandIn]
    is_slow: bool
    """Whether it would take many minutes on Triton's interpreter."""

    def without(self, unused: Collection[tuple[str, str]]) -> "Script":
        return self._replace(stand_ins=[one for one in self.stand_ins if one[:2] not in unused])

    def text(self, **changes: object) -> str:
        by_module: dict[str, list[Expression]] = {}
        for one in self.stand_ins:
            by_module.setdefault(one.module, []).append(one.expression)
        table: list[Expression] = [
            Bracketed(f"{json.dumps(module)}: {{", items, "}") for module, items in by_module.items()
        ]
        template = jinja2.Template(_TEMPLATE.read_text(), trim_blocks=True, keep_trailing_newline=True)
        text = template.render(
            self.values | changes,
            stand_ins=laid_out(Bracketed("return {", table, "}"), 4).removeprefix("return "),
            stand_in_imports=import_lines(set().union(*(one.imports for one in self.stand_ins))),
        )
        return _trimmed(text)


def docstring(*paragraphs: str, indent: int = 0) -> str:
    """Return the inside of a docstring. Whatever a case or a file is named, it stays text."""
    safe = (ascii(paragraph)[1:-1].replace("\\'", "'").replace('"', "'") for paragraph in paragraphs)
    wrapped = (
        textwrap.fill(one, WIDTH - 3 - indent, break_long_words=False, break_on_hyphens=False) for one in safe
    )
    return textwrap.indent("\n\n".join(wrapped), " " * indent).lstrip()


def _trimmed(text: str) -> str:
    """Return the script without the helpers and imports that nothing uses."""
    while True:
        tree, lines = ast.parse(text), text.split("\n")
        used = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
        for node in reversed(tree.body):
            if isinstance(node, ast.FunctionDef) and node.name not in used:
                del lines[node.lineno - 1 : (node.end_lineno or 0) + 2]
            elif isinstance(node, ast.Import | ast.ImportFrom):
                node.names = [one for one in node.names if (one.asname or one.name.partition(".")[0]) in used]
                lines[node.lineno - 1 : node.lineno] = [ast.unparse(node)] if node.names else []
        if (shorter := re.sub(r"\n{4,}", "\n\n\n", "\n".join(lines))) == text:
            return text
        text = shorter
