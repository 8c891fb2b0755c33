"""Chooses the code that an audit should reach: the functions that it entered, and all that they can call.

Calls are followed by name, within the files that the adapter loaded. A name that could mean several functions
brings in all of them, so the scope errs on the large side.
"""

import ast
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import lru_cache

from draftaudit.coverage.model import Coverage, FunctionCoverage
from draftaudit.coverage.outline import Outline, outlines
from draftaudit.drivers.reach import Reach, combined

# An object's use calls these without naming them.
_IMPLICIT = {".__init__", ".__post_init__", ".__call__", ".forward"}
_parse = lru_cache(maxsize=128)(ast.parse)  # patched copies of a source share most of its files


def measure(label: str, texts: Mapping[str, str], reach: Reach, further: Reach | None = None) -> Coverage:
    """Measure the coverage of one source. `texts` has each loaded Python file, as patched.

    The `further` lines count as reached too, but bring no code into the scope.
    """
    functions, everything = [], combined([reach, further or {}])
    for outline in in_scope(texts, reach):
        reached = set(everything.get(outline.file, ()))
        functions.append(
            FunctionCoverage(
                file=outline.file,
                name=outline.name,
                line=outline.line,
                lines=len(set(outline.statements)),
                branches=len(outline.branches),
                unreached_lines=tuple(sorted(set(outline.statements) - reached)),
                unreached_branches=tuple(
                    way for sign, way in outline.branches.items() if sign not in reached
                ),
                apart=tuple(outline.apart),
            )
        )
    return Coverage(label=label, functions=tuple(functions))


def in_scope(texts: Mapping[str, str], reach: Reach) -> list[Outline]:
    files = {}
    for path, text in sorted(texts.items()):
        with suppress(SyntaxError, ValueError):  # the engine couldn't import it either
            files[path] = _LoadedFile(path, _parse(text.removeprefix("\ufeff")), set(reach.get(path, ())))
    everything = [outline for file in files.values() for outline in file.outlines]
    chosen = {o for o in everything if not files[o.file].reached.isdisjoint(o.statements)}
    while more := set(_called(chosen, files)) - chosen:
        chosen |= more
    return [outline for outline in everything if outline in chosen and outline.statements]


class _LoadedFile:
    def __init__(self, path: str, tree: ast.Module, reached: set[int]) -> None:
        self.reached = reached
        self.outlines = list(outlines(path, tree, reached))
        self.stem = path.removesuffix(".py").removesuffix("/__init__").rpartition("/")[2]
        self.classes: set[str] = set()
        self.imported: dict[str, str] = {}
        """The original of each name that an import binds."""
        for node in ast.walk(tree):
            if isinstance(node, ast.ClassDef):
                self.classes.add(node.name)
            elif isinstance(node, ast.alias):
                original = node.name.rpartition(".")[2]
                self.imported[node.asname or original] = original


def _called(chosen: set[Outline], files: Mapping[str, _LoadedFile]) -> Iterator[Outline]:
    """Yield the functions that the chosen ones may call.

    A method counts if its name is used anywhere in the scope, and its class is too.
    """
    local: dict[str, set[str]] = defaultdict(set)
    imported, attributes = set(), set(_IMPLICIT)
    for outline in chosen:
        local[outline.file] |= outline.mentions | set(outline.name.split(".")[:-1])
        origins = files[outline.file].imported
        imported |= {origins[name] for name in outline.mentions if name in origins}
        attributes |= {name for name in outline.mentions if name.startswith(".")}
    for path, file in files.items():
        through_module = {name[1:] for name in attributes} if file.stem in imported else set()
        named = local[path] | imported | through_module
        for outline in file.outlines:
            *owners, name = outline.name.split(".")
            is_method = bool(owners) and owners[-1] in file.classes
            if named.issuperset(owners) and (f".{name}" in attributes if is_method else name in named):
                yield outline
