"""Rewrites a module so that its top-level imports wait until they are used. Line numbers stay as they are."""

import ast
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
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
    used_by_fields: set[str]
    """The names in the annotations of the classes' fields."""


def defer_imports(tree: ast.Module, package: str, is_engines: Callable[[str], bool]) -> DeferredImports:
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
        nodes = list(ast.walk(statement))
        used |= _names(nodes)
        read = {
            node.value for node in nodes if isinstance(node, ast.Attribute) and type(node.ctx) is ast.Load
        }
        handled |= _names([node for node in nodes if node not in read])
        for node in nodes:
            if isinstance(node, ast.FunctionDef) and _is_kernel(node):
                used_by_kernels |= _names(nodes)
    members = (member for one in body if isinstance(one, ast.ClassDef) for member in one.body)
    fields = [member.annotation for member in members if isinstance(member, ast.AnnAssign)]
    used_by_fields = _names([node for field in fields for node in ast.walk(field)])
    _quote_annotations(body, {one.name for one in imports if is_engines(one.module)} - used_by_kernels)
    imports = [one._replace(unused=one.name not in used) for one in imports]
    return DeferredImports(imports, used_by_kernels, used_by_kernels - handled, used_by_fields)


class Excerpts:
    """Hands out a module's top-level statements as they are needed, each at most once."""

    def __init__(self, tree: ast.Module, package: str) -> None:
        self._statements = tree.body
        self._taken: set[ast.stmt] = set()
        self._binders: dict[str, list[ast.stmt]] = {}
        for statement in tree.body:
            for name in _bound(statement):
                self._binders.setdefault(name, []).append(statement)
        stars = (one for one in self._binders.get("*", ()) if isinstance(one, ast.ImportFrom))
        self.starred = [absolute_name(one.module or "", one.level, package) for one in stars]
        """The modules from which this one imports every name."""

    def offers(self, name: str) -> bool:
        """Return whether a statement that hasn't been handed out binds this name."""
        return not self._taken.issuperset(self._binders.get(name, ()))

    @contextmanager
    def taking(self, names: Collection[str | int]) -> Iterator[ast.Module]:
        """Give the definitions of these names, the statements at these lines, and all that they lead to.

        If the block fails, the statements are put back, so that the next request for them fails too.
        """
        kept: set[ast.stmt] = set()
        wanted = [statement for statement in self._statements if statement.lineno in names]
        wanted += [statement for name in names for statement in self._binders.get(str(name), ())]
        while wanted:
            if (statement := wanted.pop()) not in kept and statement not in self._taken:
                kept.add(statement)
                used = _names(list(ast.walk(statement)))
                wanted += [binder for name in used for binder in self._binders.get(name, ())]
        self._taken |= kept
        future = self._binders.get("annotations", ())
        try:
            yield ast.Module([one for one in self._statements if one in kept or one in future], [])
        except BaseException:
            self._taken -= kept
            raise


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
