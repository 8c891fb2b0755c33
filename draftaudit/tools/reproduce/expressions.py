"""Holds Python expressions as trees of text, and lays them out to fit a line."""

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
    """Write an expression on one line if it fits or has no `indent`, and else with a line for each item."""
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
    """Write the statements that import these names from these modules. A module may be given as ./PATH."""
    names: dict[str, list[str]] = {}
    lines = []
    for module, name in sorted(imports):
        if module.startswith("./"):
            lines.append(f"{name} = from_file({module[2:]!a}).{name}")
        elif name:
            names.setdefault(module, []).append(name)
        else:
            lines.append(f"import {module}")
    return lines + [f"from {module} import {', '.join(listed)}" for module, listed in names.items()]
