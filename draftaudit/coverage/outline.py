"""Divides a file into functions, and each into its statements, its branches and the names that it uses."""

import ast
import textwrap
from collections.abc import Iterator, Set
from dataclasses import dataclass, field

from draftaudit.coverage.hardware import on_one_gpu
from draftaudit.coverage.model import Branch
from draftaudit.drivers.reach import blocks

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)


@dataclass(eq=False)
class Outline:
    """Lists the statements and branches of one function, without those that are set apart."""

    file: str
    name: str
    """The qualified name, such as "Sampler.sample"."""
    line: int
    statements: list[int] = field(default_factory=list)
    branches: dict[int, Branch] = field(default_factory=dict)
    """Each branch, by the line of a `Reach` that shows it to be taken."""
    apart: list[Branch] = field(default_factory=list)
    mentions: set[str] = field(default_factory=set)
    """The names that it reads. An attribute has a leading dot."""


def outlines(file: str, tree: ast.AST, reached: Set[int], prefix: str = "") -> Iterator[Outline]:
    """Yield the outline of each function. Nothing that was `reached` is set apart, whatever its test asks."""
    for node in ast.iter_child_nodes(tree):
        if isinstance(node, _FUNCTIONS) and not _runs_in_the_compiler(node):
            outline = Outline(file, prefix + node.name, node.lineno)
            _Outliner(outline, reached).block(node.body)
            yield outline
        if isinstance(node, (*_FUNCTIONS, ast.ClassDef)):
            yield from outlines(file, node, reached, f"{prefix}{node.name}.")
        elif not isinstance(node, ast.expr):
            yield from outlines(file, node, reached, prefix)


def _runs_in_the_compiler(function: ast.FunctionDef | ast.AsyncFunctionDef) -> bool:
    """Return whether Triton runs the function while it compiles.

    Its cache then decides whether it runs at all.
    """
    return any("constexpr_function" in ast.unparse(decorator) for decorator in function.decorator_list)


class _Outliner:
    def __init__(self, outline: Outline, reached: Set[int]) -> None:
        self._outline, self._reached = outline, reached

    def block(self, body: list[ast.stmt]) -> bool:
        """Outline a list of statements, and return whether control can go on past its end."""
        return all(self._statement(statement) for statement in body if not _is_inert(statement))

    def _statement(self, node: ast.stmt) -> bool:
        if isinstance(node, ast.Raise):
            return False
        self._outline.statements.append(node.lineno)
        if isinstance(node, (*_FUNCTIONS, ast.ClassDef)):
            return True
        self._outline.mentions.update(_mentions(node))
        if isinstance(node, ast.If):
            return self._choice(node)
        for body in blocks(node):
            if way := _way_into(body, node):
                self._way(way, _first_line(body), body, None)
            else:
                self.block(body)
        return not isinstance(node, ast.Return | ast.Break | ast.Continue)

    def _choice(self, node: ast.If) -> bool:
        settled, test = on_one_gpu(node.test), _short(node.test)
        before, goes_on = set(self._outline.branches), False
        ways = {True: (_first_line(node.body), node.body), False: (-node.lineno, node.orelse)}
        for outcome, (sign, body) in ways.items():
            way = Branch(line=node.lineno, way=f"if {test} is {str(outcome).lower()}")
            goes_on |= self._way(way, sign, body, "other hardware" if settled == (not outcome) else None)
        # One way is no choice. A trace of lines can't show the choice of an `if` that is all on one line.
        signs = {sign for sign, _ in ways.values()}
        if not signs <= self._outline.branches.keys() or node.body[0].lineno == node.test.end_lineno:
            for sign in signs - before:
                self._outline.branches.pop(sign, None)
        return goes_on

    def _way(self, way: Branch, sign: int, body: list[ast.stmt], reason: str | None) -> bool:
        reason = reason or ("raises" if body and _fails(body[-1]) else None)
        if reason and sign not in self._reached:
            self._outline.apart.append(way.model_copy(update={"apart": reason}))
            return False
        self._outline.branches.setdefault(sign, way)
        return self.block(body)


def _way_into(body: list[ast.stmt], node: ast.stmt) -> Branch | None:
    """Return the branch that enters this body, if there is one.

    The end of a `for` or `while` is no branch, since every one that is entered gets there.
    """
    match node:
        case ast.For(target, values) if body is node.body:
            return Branch(line=node.lineno, way=f"for {_short(target)} in {_short(values)} runs")
        case ast.While(test) if body is node.body:
            return Branch(line=node.lineno, way=f"while {_short(test)} runs")
        case ast.Match(_, cases):
            pattern = next(case.pattern for case in cases if case.body is body)
            return Branch(line=pattern.lineno, way=f"case {_short(pattern)} matches")
        case ast.Try(_, handlers):
            clauses = (handler for handler in handlers if handler.body is body)
            return next((Branch(line=handler.lineno, way="except catches") for handler in clauses), None)
    return None


def _first_line(body: list[ast.stmt]) -> int:
    return next((statement for statement in body if not _is_inert(statement)), body[0]).lineno


def _is_inert(node: ast.stmt) -> bool:
    """Return whether the statement compiles to nothing, so that no trace can show it."""
    match node:
        case ast.Expr(ast.Constant()) | ast.AnnAssign(value=None) | ast.Global() | ast.Nonlocal():
            return True
    return False


def _fails(node: ast.stmt) -> bool:
    match node:
        case ast.Raise() | ast.Assert(ast.Constant(False)):
            return True
        case ast.Expr(ast.Call(ast.Attribute(_, "static_assert"), [ast.Constant(False), *_])):
            return True
    return False


def _mentions(node: ast.AST) -> Iterator[str]:
    """Yield the names that a statement itself reads, but not those of an assertion or of inner statements."""
    for child in () if isinstance(node, ast.Assert) else ast.iter_child_nodes(node):
        match child:
            case ast.Name(name, ast.Load()):
                yield name
            case ast.Attribute(_, name, ast.Load()):
                yield f".{name}"
        if not isinstance(child, ast.stmt) and child is not getattr(node, "annotation", None):
            yield from _mentions(child)


def _short(node: ast.AST) -> str:
    return textwrap.shorten(ast.unparse(node), 80, placeholder=" ...")
