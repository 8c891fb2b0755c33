"""Finds the changes that importing a whole engine would make to its verifier, and the lazy importer skips."""

import ast
import re
from collections.abc import Callable, Iterator
from contextlib import suppress

from draftaudit.sources.deferral import absolute_name, imports_of
from draftaudit.sources.importer import Importer
from draftaudit.sources.layout import imported_names

# Parsing every file would take seconds.
_SUSPECT = re.compile(rb"^[ \t]*(?:(?!self\b|cls\b)\w+(?:\.\w+)+ *= |setattr\((?!self\b))", re.MULTILINE)


def meddling(importer: Importer, read: Callable[[str], bytes]) -> Iterator[tuple[str, int, str]]:
    """Yield each assignment to a loaded module that was skipped, because its own file never ran.

    Each is given as its file, its line and its target.

    The files searched are those that the loaded ones import, their packages, and what those packages import.
    """
    ran = importer.loaded()
    packages = {".".join(name.split(".")[:end]) for name in ran for end in range(1, name.count(".") + 1)}
    names = packages | importer.pending_names()
    for package in packages:
        if path := importer.path_of(package):
            for written in imported_names(read(path)):
                with suppress(ImportError):
                    name = written.lstrip(".")
                    names.add(absolute_name(name, len(written) - len(name), package))
    for name in sorted(names - ran):
        if (path := importer.path_of(name)) and _SUSPECT.search(code := read(path)):
            package = name if path.endswith("__init__.py") else name.rpartition(".")[0]
            with suppress(SyntaxError, ImportError):
                for line, target in assignments(ast.parse(code), package):
                    owner = target.rpartition(".")[0]
                    if (
                        owner in ran or owner.rpartition(".")[0] in ran - packages
                    ):  # a module, or a class in it
                        yield path, line, target


def assignments(tree: ast.Module, package: str) -> Iterator[tuple[int, str]]:
    """Yield the line and the full dotted target of each assignment to an attribute of an imported name."""
    imported: dict[str, str] = {}
    for statement in _on_import(tree):
        for found in imports_of(statement, package):
            whole = ".".join(filter(None, (found.module, found.attribute)))
            imported[found.name] = found.name if found.binds_top else whole
        match statement:
            case ast.Assign(targets):
                written = [ast.unparse(target) for target in targets if isinstance(target, ast.Attribute)]
            case ast.Expr(ast.Call(ast.Name("setattr"), [owner, ast.Constant(str(attribute)), _])):
                written = [f"{ast.unparse(owner)}.{attribute}"]
            case _:
                written = []
        for base, _, rest in (target.partition(".") for target in written):
            if base in imported:
                yield statement.lineno, f"{imported[base]}.{rest}"


def _on_import(node: ast.AST) -> Iterator[ast.stmt]:
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, ast.FunctionDef | ast.AsyncFunctionDef | ast.expr):
            if isinstance(child, ast.stmt):
                yield child
            yield from _on_import(child)
