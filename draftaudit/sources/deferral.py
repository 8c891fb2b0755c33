"""Rewrites a module so that its top-level imports wait until they are used. Line numbers stay as they are."""

import ast
from collections.abc import Callable, Collection, Iterator
from typing import NamedTuple

HOOK = "__defer_import__"


class Import(NamedTuple):
    name: str
    """The global that it binds."""
    module: str
    attribute: str | None
    binds_top: bool
    """`import a.b` binds `a`."""
    line: int
    unused: bool = False


class DeferredImports(NamedTuple):
    imports: list[Import]
    """Each has become a call of `HOOK` with its index."""
    used_by_kernels: set[str]
    only_read: set[str]
    """Those of them that are used for nothing but to read an attribute."""


def defer_imports(tree: ast.Module, package: str, is_engines: Callable[[str], bool]) -> DeferredImports:
    """Change `tree` in place. Imports under `if` or `try`, or in a function, are left to happen there."""
    imports: list[Import] = []
    body: list[ast.stmt] = []
    for statement in tree.body:
        found = list(imports_of(statement, package))
        for one in found:
            call = ast.parse(f"{HOOK}({len(imports)})").body[0]
            body.append(ast.increment_lineno(call, statement.lineno - 1))
            imports.append(one)
        if not found:
            body.append(statement)
    tree.body = body

    used, used_by_kernels, handled = set(), set(), set()
    for statement in body:
        nodes = list(ast.walk(statement))
        used |= _names(nodes)
        read = {
            node.value for node in nodes if isinstance(node, ast.Attribute) and type(node.ctx) is ast.Load
        }
        handled |= _names([node for node in nodes if node not in read])
        for node in nodes:
            if isinstance(node, ast.FunctionDef) and _is_kernel(node):
                used_by_kernels |= _names(nodes)
    _quote_annotations(body, {one.name for one in imports if is_engines(one.module)} - used_by_kernels)
    imports = [one._replace(unused=one.name not in used) for one in imports]
    return DeferredImports(imports, used_by_kernels, used_by_kernels - handled)


def keep_only(tree: ast.Module, names: Collection[str | int]) -> None:
    """Keep only the definitions of these names, the statements at these lines, and all that they lead to."""
    binders: dict[str, list[ast.stmt]] = {}
    for statement in tree.body:
        for name in _bound(statement):
            binders.setdefault(name, []).append(statement)
    kept = {statement for statement in tree.body if statement.lineno in names}
    wanted = ["annotations", *(name for name in names if isinstance(name, str))]  # the first is __future__'s
    wanted += _names([node for statement in kept for node in ast.walk(statement)])
    while wanted:
        for statement in binders.pop(wanted.pop(), ()):
            kept.add(statement)
            wanted += _names(list(ast.walk(statement)))
    tree.body = [statement for statement in tree.body if statement in kept]


def _bound(node: ast.AST) -> Iterator[str]:
    """The globals that a top-level statement may bind."""
    match node:
        case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) | ast.ClassDef(name):
            yield name
        case ast.Name(name, ast.Store()):
            yield name
        case ast.alias(name, alias):
            yield alias or name.partition(".")[0]
        case _:
            for child in ast.iter_child_nodes(node):
                yield from _bound(child)


def imports_of(statement: ast.stmt, package: str) -> Iterator[Import]:
    if isinstance(statement, ast.Import):
        for alias in statement.names:
            name = alias.asname or alias.name.partition(".")[0]
            yield Import(name, alias.name, None, not alias.asname and name != alias.name, statement.lineno)
    elif isinstance(statement, ast.ImportFrom):
        module = absolute_name(statement.module or "", statement.level, package)
        if module != "__future__" and statement.names[0].name != "*":
            for alias in statement.names:
                home, attribute = (module, alias.name) if module else (alias.name, None)
                yield Import(alias.asname or alias.name, home, attribute, False, statement.lineno)


def absolute_name(name: str, level: int, package: str) -> str:
    """The source's root counts as a package, named "", so that the files in it can import each other."""
    parents = package.split(".") if package and level else []
    if level > len(parents) + 1:
        raise ImportError("attempted relative import beyond the root of the source")
    return ".".join(filter(None, [*parents[: len(parents) + 1 - level], name]))


def _names(nodes: list[ast.AST]) -> set[str]:
    return {node.id for node in nodes if isinstance(node, ast.Name)}


def _is_kernel(function: ast.FunctionDef) -> bool:
    return any("jit" in text or "constexpr" in text for text in map(ast.unparse, function.decorator_list))


def _quote_annotations(body: list[ast.stmt], names: set[str]) -> None:
    """Turn the annotations that mention these names into strings, since a type is no reason to import."""

    def quoted(annotation: ast.expr) -> ast.expr:
        if names.isdisjoint(_names(list(ast.walk(annotation)))):
            return annotation
        return ast.copy_location(ast.Constant(ast.unparse(annotation)), annotation)

    for statement in body:
        if isinstance(statement, ast.ClassDef):
            _quote_annotations(statement.body, names)
        elif isinstance(statement, ast.AnnAssign):
            statement.annotation = quoted(statement.annotation)
        elif isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef):
            statement.returns = statement.returns and quoted(statement.returns)
            for argument in ast.iter_child_nodes(statement.args):
                if isinstance(argument, ast.arg) and argument.annotation:
                    argument.annotation = quoted(argument.annotation)
