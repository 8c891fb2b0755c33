"""Finds where a user's Python file stands among its packages, and which modules it names. Nothing is run."""

import os
import re
import sys
from collections.abc import Iterator
from importlib.machinery import PathFinder
from pathlib import Path
from typing import NamedTuple

_MARKERS = (".git", "pyproject.toml", "setup.py")
# It may match too much, as in a docstring, but it is many times quicker than parsing a large project.
_IMPORT = re.compile(
    rb"(?:^|[:;])[ \t]*(?:from[ \t]+([\w.]+)[ \t]+)?import\b[ \t]*(\([^)]*\)|(?:\\\r?\n|[^\n#;])*)",
    re.MULTILINE,
)
_IMPORT_CALL = re.compile(rb"(?:import_module|__import__)\(\s*[\"']([\w.]+)[\"']")


class Layout(NamedTuple):
    """Says how a user's file is imported. Its folders are relative to the file's own."""

    module: str
    """The file's dotted name."""
    first: list[str]
    """Searched before the interpreter's own path."""
    last: list[str]


def layout_of(file: Path) -> Layout:
    """Return how Python would run the file: with `-m` if it is in a package, and otherwise by its path."""
    folder, here = file.parent, Path.cwd()
    above = [folder, *folder.parents]
    marked = next((one for one in above if any((one / marker).exists() for marker in _MARKERS)), None)
    roots = [one for one in above if one in (here, marked)]
    roots = [one for root in roots for one in (root, root / "src") if one.is_dir()]
    top = _top(file, [one for one in above if one in roots])
    parts = [*folder.relative_to(top).parts, file.stem.replace(".", "_")]
    first = dict.fromkeys(os.path.relpath(one, folder) for one in (top, *roots))
    return Layout(".".join(parts).removesuffix(".__init__"), list(first), ["."])


def _top(file: Path, roots: list[Path]) -> Path:
    """Return the folder that holds the file's outermost package.

    `roots` are the projects' roots above it, the nearest first.
    """
    above, names = list(file.parents), list(imported_names(file.read_bytes()))
    packages = [(folder / "__init__.py").is_file() for folder in above[:-1]] + [False]
    highest = above.index(roots[-1]) if roots else 0
    # A folder with no __init__.py is a package too: inside another, or if the file imports as if it were.
    depth = packages.index(False, next((n for n in range(highest) if packages[n]), 0))
    dots = max((len(name) - len(name.lstrip(".")) for name in names), default=0)
    if dots > depth:
        depth = next((n for n in map(above.index, roots) if n >= dots), min(dots, len(above) - 1))
    for name in sorted(
        {name.partition(".")[0] for name in names} & {folder.name for folder in above[depth:highest]}
    ):
        if not _is_module(name, above[depth]):
            depth = max(depth, [folder.name for folder in above].index(name) + 1)
    return above[depth]


def _is_module(name: str, top: Path) -> bool:
    """Return whether an installed module has this name already.

    A folder of kernels may be called "triton".
    """
    if (top / name).is_dir() or (top / f"{name}.py").is_file():
        return True
    spec = PathFinder.find_spec(name)
    return name in sys.stdlib_module_names or bool(spec and spec.origin)


def imported_names(code: bytes) -> Iterator[str]:
    """Yield every dotted name that the code's imports may stand for. A relative one keeps its dots."""
    yield from (name.decode() for name in _IMPORT_CALL.findall(code))
    for home, listed in _IMPORT.findall(code):
        names = [
            name.decode() for name in re.findall(rb"\w+(?:\.\w+)*", re.sub(rb"#.*|\bas\s+\w+", b"", listed))
        ]
        if home := home.decode():
            yield home
        yield from (f"{home}{'.' * (home[-1:] not in ('', '.'))}{name}" for name in names)
