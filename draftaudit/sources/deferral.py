"""Rewrites a module so that its top-level imports wait until they are used. Line numbers stay as they are."""

import ast
from collections.abc import Callable, Iterator
from types import CodeType
from typing import NamedTuple

from cachetools import LRUCache

HOOK = "__defer_import__"


class Import(NamedTuple):
    name: str
    """The global that it binds."""
    module: str
    attribute: str | None
    binds_top: bool
    """Whether it is like `import a.b`, which binds `a`."""
    line: int
    unused: bool = False


class DeferredImports(NamedTuple):
    imports: list[Import]
    """The imports that wait. Each has become a call of `HOOK` with its index."""
    used_by_kernels: set[str]
    only_read: set[str]
    """The names that kernels use, and that are used only to read an attribute."""
    used_by_fields: set[str]
    """The names in the annotations of the classes' fields."""


_compiled: LRUCache[tuple[str, str, str], tuple[list[bool], CodeType, DeferredImports]] = LRUCache(1024)


def compile_deferred(
    text: str, filename: str, package: str, is_engines: Callable[[str], bool]
) -> tuple[CodeType, DeferredImports]:
    """Compile a module with its imports put off. The result is kept, as a run loads a release many times."""

    def owners(deferred: DeferredImports) -> list[bool]:
        return [is_engines(found.module) for found in deferred.imports]

    known = _compiled.get(key := (text, filename, package))
    if not known or known[0] != owners(known[2]):
        tree = ast.parse(text, filename)
        deferred = _defer_imports(tree, package, is_engines)
        known = _compiled[key] = (
            owners(deferred),
            compile(tree, filename, "exec", dont_inherit=True),
            deferred,
        )
    return known[1:]


def _defer_imports(tree: ast.Module, package: str, is_engines: Callable[[str], bool]) -> DeferredImports:
    """Replace the imports in `tree` by calls of `HOOK`. Those under `try`, or in a function, stay."""
    imports: list[Import] = []

    def deferring(statements: list[ast.stmt]) -> list[ast.stmt]:
        block: list[ast.stmt] = []
        for statement in statements:
            if isinstance(statement, ast.If):
                branches = deferring(statement.body), deferring(statement.orelse)
                statement = ast.copy_location(ast.If(statement.test, *branches), statement)
            found = list(imports_of(statement, package))
            for one in found:
                call = ast.parse(f"{HOOK}({len(imports)})").body[0]
                block.append(ast.increment_lineno(call, statement.lineno - 1))
                imports.append(one)
            if not found:
                block.append(statement)
        return block

    body = tree.body = deferring(tree.body)

    used, used_by_kernels, handled = set(), set(), set()
    for statement in body:
        nodes = _nodes(statement)
        names = {node.id for node in nodes if type(node) is ast.Name}
        used |= names
        read = {node.value for node in nodes if type(node) is ast.Attribute and type(node.ctx) is ast.Load}
        handled |= {node.id for node in nodes if type(node) is ast.Name and node not in read}
        if any(_is_kernel(node) for node in nodes if type(node) is ast.FunctionDef):
            used_by_kernels |= names
    members = (member for one in body if isinstance(one, ast.ClassDef) for member in one.body)
    fields = [member.annotation for member in members if isinstance(member, ast.AnnAssign)]
    used_by_fields = names_in(*fields)
    _quote_annotations(body, {one.name for one in imports if is_engines(one.module)} - used_by_kernels)
    imports = [one._replace(unused=one.name not in used) for one in imports]
    return DeferredImports(imports, used_by_kernels, used_by_kernels - handled, used_by_fields)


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
    """Resolve a relative import. The source's root is a package named "", so its files can import others."""
    parents = package.split(".") if package and level else []
    if level > len(parents) + 1:
        raise ImportError("attempted relative import beyond the root of the source")
    return ".".join(filter(None, [*parents[: len(parents) + 1 - level], name]))


def _nodes(*roots: ast.AST) -> list[ast.AST]:
    """List the nodes of these trees. `ast.walk` is several times slower, and took most of a load's time."""
    nodes = list(roots)
    for node in nodes:
        if type(node) not in (ast.Name, ast.Constant):
            for value in vars(node).values():
                if type(value) is list:
                    nodes += [item for item in value if isinstance(item, ast.AST)]
                elif isinstance(value, ast.AST):
                    nodes.append(value)
    return nodes


def names_in(*roots: ast.AST) -> set[str]:
    return {node.id for node in _nodes(*roots) if type(node) is ast.Name}


def _is_kernel(function: ast.FunctionDef) -> bool:
    return any("jit" in text or "constexpr" in text for text in map(ast.unparse, function.decorator_list))


def _quote_annotations(body: list[ast.stmt], names: set[str]) -> None:
    """Turn the annotations that mention these names into strings, since a type is no reason to import."""

    def quoted(annotation: ast.expr) -> ast.expr:
        if names.isdisjoint(names_in(annotation)):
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
