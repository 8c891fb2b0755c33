"""Lists the mutants of a Python file: one small edit each, to one of the chosen statements."""

import ast
import copy
import itertools
from collections.abc import Iterator, Mapping, Set
from typing import NamedTuple, TypeVar

from draftaudit.cases.parts import Patch
from draftaudit.drivers.reach import blocks

Node = TypeVar("Node", bound=ast.AST)


def _both_ways(*pairs: tuple) -> dict:
    return {old: new for pair in pairs for old, new in (pair, pair[::-1])}


_OPERATORS: Mapping[type, type] = {
    **_both_ways((ast.Add, ast.Sub), (ast.Mult, ast.Div), (ast.LShift, ast.RShift), (ast.BitAnd, ast.BitOr)),
    **_both_ways((ast.And, ast.Or), (ast.Eq, ast.NotEq), (ast.Is, ast.IsNot), (ast.In, ast.NotIn)),
    **_both_ways((ast.Lt, ast.GtE), (ast.Gt, ast.LtE), (ast.FloorDiv, ast.Mod)),
    ast.BitXor: ast.BitAnd,
}
_BOUNDARIES: Mapping[type, type] = _both_ways((ast.Lt, ast.LtE), (ast.Gt, ast.GtE))
_FUNCTIONS: Mapping[str, str] = {
    **_both_ways(("max", "min"), ("maximum", "minimum"), ("argmax", "argmin"), ("amax", "amin")),
    **_both_ways(("any", "all"), ("softmax", "log_softmax")),
    "exp": "exp2",
    "log": "log2",
    "log1p": "log",
    "sum": "max",
    "cumsum": "cumprod",
}
# An edit to one of these can change only whether the code raises, or what it says.
_INERT = (ast.Assert, ast.Raise, ast.JoinedStr)


class Mutant(NamedTuple):
    line: int
    column: int
    before: str
    after: str
    function: str
    statement: int
    """The first line of the statement that is edited."""
    patch: Patch

    @property
    def name(self) -> str:
        """A name that no other mutant has, such as "kernel.py:12:8 a + b -> a"."""
        return f"{self.patch.file}:{self.line}:{self.column} {self.before} -> {self.after}"


def mutants(path: str, text: str, lines: Set[int]) -> list[Mutant]:
    """Return the mutants of the statements that begin on these lines. Each is valid Python."""
    source = _Text(text)
    found = {}
    for function in _functions(ast.parse(source.content)):
        for statement in _chosen(function.body, lines):
            for node, new in _edits(statement):
                before, after = ast.unparse(node), ast.unparse(new)
                find, replace = source.replacing(node, after)
                patch = Patch(file=path, find=find, replace=replace)
                place = node.lineno, node.col_offset + 1
                mutant = Mutant(*place, before, after, function.name, statement.lineno, patch)
                found[mutant.name] = mutant
    return [mutant for mutant in found.values() if mutant.before != mutant.after]


def _functions(tree: ast.AST) -> Iterator[ast.FunctionDef]:
    return (node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef))


def _chosen(body: list[ast.stmt], lines: Set[int]) -> Iterator[ast.stmt]:
    for statement in body:
        if not isinstance(statement, ast.FunctionDef):
            if statement.lineno in lines:
                yield statement
            for block in blocks(statement):
                yield from _chosen(block, lines)


def _edits(statement: ast.stmt) -> Iterator[tuple[ast.expr | ast.stmt, ast.AST]]:
    """Yield each node of the statement itself, not of those nested in it, with what may take its place."""
    match statement:
        case ast.AugAssign(op=operator):
            yield statement, ast.Pass()
            if type(operator) in _OPERATORS:
                yield statement, _with(statement, op=_OPERATORS[type(operator)]())
        case ast.Expr(ast.Call()) | ast.Return(None) | ast.Break() | ast.Continue():
            yield statement, ast.Pass()
        case ast.If(test) if not isinstance(test, ast.Compare | ast.UnaryOp):
            yield test, ast.UnaryOp(ast.Not(), test)
    for node in _expressions(statement):
        for new in _variants(node):
            yield node, new


def _expressions(node: ast.AST) -> Iterator[ast.expr]:
    if not isinstance(node, _INERT):
        for child in ast.iter_child_nodes(node):
            is_annotation = child is getattr(node, "annotation", None)
            if not is_annotation and not isinstance(child, ast.stmt | ast.pattern):
                if isinstance(child, ast.expr):
                    yield child
                yield from _expressions(child)


def _variants(node: ast.expr) -> Iterator[ast.expr]:
    match node:
        case ast.BinOp(left, operator, right):
            yield left
            if isinstance(operator, ast.BitAnd | ast.BitOr):
                yield right
            if type(operator) in _OPERATORS:
                yield _with(node, op=_OPERATORS[type(operator)]())
        case ast.BoolOp(connective, terms):
            yield _with(node, op=_OPERATORS[type(connective)]())
            for kept in itertools.combinations(terms, len(terms) - 1):
                yield _with(node, values=list(kept)) if len(kept) > 1 else kept[0]
        case ast.Compare(_, [comparison], _):
            for table in (_OPERATORS, _BOUNDARIES):
                if type(comparison) in table:
                    yield _with(node, ops=[table[type(comparison)]()])
        case ast.UnaryOp(_, operand):
            yield operand
        case ast.IfExp(_, body, otherwise):
            yield from (body, otherwise)
        case ast.Constant(bool(value)):
            yield ast.Constant(not value)
        case ast.Constant(int(number) | float(number)):
            yield ast.Constant(number + 1)
            if number == 1:
                yield ast.Constant(number - 1)
        case ast.Call(ast.Name("float"), [ast.Constant("inf" | "-inf")]):
            yield ast.Constant(0.0)
        case ast.Call(ast.Name(name)) if name in ("max", "min", "any", "all"):
            yield _with(node, func=ast.Name(_FUNCTIONS[name]))
        case ast.Call(ast.Attribute(owner, name)) if name in _FUNCTIONS:
            yield _with(node, func=ast.Attribute(owner, _FUNCTIONS[name]))
        case ast.Call(ast.Attribute(_, "where"), [_, chosen, otherwise]):
            yield from (chosen, otherwise)


def _with(node: Node, **fields: object) -> Node:
    changed = copy.copy(node)
    vars(changed).update(fields)
    return changed


class _Text:
    """Holds a file in bytes, which is how `ast` counts columns, with the line ends that a patch sees."""

    def __init__(self, text: str) -> None:
        self.content = text.removeprefix("\ufeff").replace("\r\n", "\n").encode()
        self._starts = [0, *itertools.accumulate(map(len, self.content.splitlines(keepends=True)))]

    def replacing(self, node: ast.expr | ast.stmt, new: str) -> tuple[str, str]:
        """Return the node's lines before and after the edit, with enough around them to be unique."""
        content, starts = self.content, self._starts
        first, last = node.lineno - 1, node.end_lineno or node.lineno
        begin, end = starts[first] + node.col_offset, starts[last - 1] + (node.end_col_offset or 0)
        while content.find(anchor := content[starts[first] : starts[last]]) != content.rfind(anchor):
            first, last = max(first - 1, 0), min(last + 1, len(starts) - 1)
        # No later line moves, or the kernels below would have to be translated again.
        breaks = "\n" * ((node.end_lineno or node.lineno) - node.lineno)
        new = new + breaks if isinstance(node, ast.stmt) else f"({new}{breaks})"
        edited = content[starts[first] : begin] + new.encode() + content[end : starts[last]]
        return anchor.decode(), edited.decode()
