"""Imports a whole engine from a folder that is never written to, checking and patching each file."""

import hashlib
import linecache
import marshal
import sys
from collections.abc import Callable
from importlib.machinery import EXTENSION_SUFFIXES, ExtensionFileLoader, FileFinder, SourceFileLoader
from importlib.util import MAGIC_NUMBER, decode_source
from pathlib import Path
from types import CodeType

from draftaudit import storage
from draftaudit.errors import SourceError
from draftaudit.sources.trees import Folder
from draftaudit.sources.unpacking import EngineCode

loaded: dict[str, str] = {}
"""The SHA-256 of each of the engine's files that has run, before patches."""
_importable: list[EngineCode] = []


def make_importable(code: EngineCode) -> None:
    """Let `import` find this code for the rest of the process. An engine may add a plug-in's code too."""

    class Loader(SourceFileLoader):
        def get_code(self, fullname: str) -> CodeType:
            return _compiled(self.path, _content(code, Path(self.path)))

    finder: Callable = FileFinder.path_hook((Loader, [".py"]), (ExtensionFileLoader, EXTENSION_SUFFIXES))

    def hook(folder: str) -> FileFinder:
        # A checkout may hold a virtual environment, whose packages aren't the engine's.
        if not Path(folder).is_relative_to(code.root) or "site-packages" in folder[len(str(code.root)) :]:
            raise ImportError
        return finder(folder)

    sys.path_hooks.insert(0, hook)
    sys.path_importer_cache.clear()
    sys.path.insert(0, str(code.root))
    _importable.append(code)


class EngineFiles(Folder):
    """Reads the engine's files that aren't imported, such as C++, checked and patched like the rest."""

    def __init__(self) -> None:
        super().__init__(_importable[0].root)

    def read(self, path: str) -> bytes:
        return _content(_importable[0], self.root / path)


def _content(code: EngineCode, file: Path) -> bytes:
    path, content = file.relative_to(code.root).as_posix(), file.read_bytes()
    loaded[path] = hashlib.sha256(content).hexdigest()
    if code.digests and code.digests.get(path) != loaded[path]:
        raise SourceError(f"{file} differs from its wheel, so it wasn't run. Delete {code.root}.")
    if path in code.patched:
        content = code.patched[path]
        # Triton reads a kernel's text from here. An entry with no time is never refreshed from the disk.
        lines = decode_source(content).splitlines(keepends=True)
        linecache.cache[str(file)] = (len(content), None, lines, str(file))
    return content


def _compiled(filename: str, content: bytes) -> CodeType:
    """Compile a module, or take its bytecode from the cache."""
    key = hashlib.sha256(b"\0".join((MAGIC_NUMBER, filename.encode(), content))).hexdigest()
    file = storage.cache_folder("bytecode") / key[:40]
    if bytecode := storage.read_checked(file):
        return marshal.loads(bytecode)
    code = compile(content, filename, "exec", dont_inherit=True)
    storage.write_checked(file, marshal.dumps(code))
    return code
