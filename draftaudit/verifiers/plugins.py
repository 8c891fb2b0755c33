"""Finds the files of a hardware plug-in. All of them are needed, to see what it changes in its engine."""

from pathlib import Path
from typing import NamedTuple

from draftaudit.errors import SourceError
from draftaudit.sources.repository import Revision, check_out, is_git_url
from draftaudit.sources.trees import Folder, Release, Wheel
from draftaudit.sources.unpacking import unpack_file, unpack_release

_NOT_SHIPPED = {"benchmarks", "docs", "examples", "test", "tests", "tools"}


class PluginFiles(NamedTuple):
    name: str
    folder: Folder
    files: list[str]


def open_plugin(text: str) -> PluginFiles:
    """Open a plug-in: NAME==VERSION, git+URL@REVISION, or the absolute path of a checkout or a wheel."""
    name, top = _unpacked(text)
    if (top / "__init__.py").is_file():
        return PluginFiles(name, Folder(top.parent), sorted(Folder(top.parent).python_files(top.name)))
    for folder in map(Folder, (top, top / "src", top / "python")):
        if packages := [one for one in folder.packages() - _NOT_SHIPPED if folder.has(f"{one}/__init__.py")]:
            return PluginFiles(
                name, folder, sorted(file for one in packages for file in folder.python_files(one))
            )
    raise SourceError(f"The plug-in {name} has no folder with an __init__.py. Give the root of its checkout.")


def _unpacked(text: str) -> tuple[str, Path]:
    if is_git_url(text):
        commit = check_out(Revision.parse(text))
        return commit.label, commit.folder
    if not (path := Path(text)).is_absolute():
        release = Release.parse(text)
        return f"{release.name} {release.version}", unpack_release(release).root
    if not path.exists():
        raise SourceError(f"The plug-in's path {path} doesn't exist.")
    return path.name, path if path.is_dir() else unpack_file(Wheel(path).file)
