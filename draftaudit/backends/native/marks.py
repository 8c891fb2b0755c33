"""Marks each straight run of a kernel's statements, so that a launch leaves a record of the lines it ran.

The marks go in before Triton's front end, which drops them with the branches that a constexpr rules out. They
have a side effect, so no later pass turns a marked `if` into a select. In C, each is one store.
"""

import ast
import functools
from collections import defaultdict
from collections.abc import Set

from draftaudit.backends import triton_api
from draftaudit.backends.native.ir import Op, Value, handovers, walk
from draftaudit.backends.native.parser import parse, unquote
from draftaudit.backends.tracing import Frame

_PREFIX = "draftaudit reached "
_COMPOUND = (ast.If, ast.For, ast.While, ast.With)
_WITH_EFFECT = {"tt.store", "tt.atomic_rmw", "tt.atomic_cas", "tt.assert", "cf.cond_br"}


def marked_kernel(launch: triton_api.Launch) -> Op:
    """Return the kernel's IR with marks. It gets none if they would make it read what a GPU doesn't."""

    def lowered(edit: triton_api.Edit | None) -> Op:
        return parse(launch.lower(edit=edit).text)

    kernel = lowered(_insert)
    # The lanes of a combiner go every way at once, so its marks move to the start of the kernel.
    combining = (op for op in walk(kernel) if op.name in ("tt.reduce", "tt.scan"))
    if moved := [inner for op in combining for inner in walk(op) if lines_of(inner)]:
        kernel = lowered(functools.partial(_insert, without={unquote(op.attributes["code"]) for op in moved}))
        kernel.regions[0][0].ops[:0] = moved
    return lowered(None) if _has_idle_load(kernel) else kernel


def lines_of(op: Op) -> tuple[Frame, ...]:
    """Return the lines that a launch has reached if it passes this op. An op that is no mark has none."""
    text = unquote(op.attributes["code"]) if op.name == "tt.elementwise_inline_asm" else ""
    lines = text.removeprefix(_PREFIX).split() if text.startswith(_PREFIX) else []
    return tuple(Frame(op.frames[0].file, int(line)) for line in lines)


def _insert(function: ast.FunctionDef, first_line: int, without: Set[str] = frozenset()) -> None:
    def mark(place: ast.stmt, lines: list[int]) -> list[ast.stmt]:
        text = _PREFIX + " ".join(map(str, lines))
        return [] if text in without else [ast.copy_location(triton_api.Assembly(text), place)]

    def marked(body: list[ast.stmt]) -> list[ast.stmt]:
        result: list[ast.stmt] = []
        run: list[ast.stmt] = []
        for statement in body:
            run.append(statement)
            if isinstance(statement, (*_COMPOUND, ast.Return)) or statement is body[-1]:
                result += [*mark(run[0], [first_line + one.lineno - 1 for one in run]), *run]
                run = []
            if isinstance(statement, _COMPOUND):
                statement.body = marked(statement.body)
            if isinstance(statement, ast.If):
                refusal = mark(statement, [-(first_line + statement.lineno - 1)])
                statement.orelse = [*refusal, *marked(statement.orelse)]
        return result

    function.body = marked(function.body)


def _has_idle_load(kernel: Op) -> bool:
    """Return whether a load serves only to choose between marks. A GPU would never make that load."""
    needs: dict[Op | Value, list[Op | Value]] = defaultdict(list)
    for value, heir in handovers(kernel):
        needs[heir].append(value)
    for op in walk(kernel):
        match op.name:
            case "scf.for":
                needs[op] += op.operands[:3]
            case "scf.while":
                needs[op] += op.regions[0][0].ops[-1].operands[:1]
            case name if name != "tt.call":
                needs[op] += op.operands
        for result in op.results:
            needs[result].append(op)
        for inner in walk(op):
            needs[inner].append(op)

    needed: set[Op | Value] = set()
    pending: list[Op | Value] = [op for op in walk(kernel) if op.name in _WITH_EFFECT]
    while pending:
        if (thing := pending.pop()) not in needed:
            needed.add(thing)
            pending += needs[thing]
    return any(op.name == "tt.load" and op not in needed for op in walk(kernel))
