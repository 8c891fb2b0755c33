"""Python expressions as trees of text, laid out to fit a line."""

from collections.abc import Iterable
from typing import NamedTuple

WIDTH = 110


class Bracketed(NamedTuple):
    opening: str
    items: "list[Expression]"
    closing: str


Expression = str | Bracketed


def prefixed(prefix: str, expression: Expression) -> Expression:
    if isinstance(expression, str):
        return prefix + expression
    return expression._replace(opening=prefix + expression.opening)


def laid_out(expression: Expression, indent: int | None = None) -> str:
    """On one line if it fits, or if no `indent` is given. Otherwise each item has a line."""
    if isinstance(expression, str):
        return expression
    opening, items, closing = expression
    lone = "," if len(items) == 1 and closing == ")" and opening[-2:] in ("(", "=(", " (") else ""
    flat = f"{opening}{', '.join(map(laid_out, items))}{lone}{closing}"
    if indent is None or indent + len(flat) < WIDTH:
        return flat
    lines = "".join(f"{' ' * (indent + 4)}{laid_out(item, indent + 4)},\n" for item in items)
    return f"{opening}\n{lines}{' ' * indent}{closing}"


def import_lines(imports: Iterable[tuple[str, str]]) -> list[str]:
    names: dict[str, list[str]] = {}
    for module, name in sorted(imports):
        names.setdefault(module, []).append(name)
    plain = [f"import {module}" for module, listed in names.items() if "" in listed]
    wanted = {module: ", ".join(filter(None, listed)) for module, listed in names.items()}
    return plain + [f"from {module} import {listed}" for module, listed in wanted.items() if listed]
