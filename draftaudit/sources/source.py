"""Gives an adapter an engine's source: checked against its pins, patched, and imported in isolation."""

import base64
import csv
import hashlib
import inspect
import json
import os
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import cached_property
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from draftaudit.cases.parts import Patch
from draftaudit.errors import Misfit, SourceError
from draftaudit.omissions import Omission
from draftaudit.sources.cache import CachedWheel
from draftaudit.sources.importer import Importer
from draftaudit.sources.side_effects import meddling
from draftaudit.sources.trees import Bundle, Folder, Release, Tree, Wheel, is_inside

_MANIFEST = "/manifest"  # no file has this path


class Origin(NamedTuple):
    """Says where a source comes from."""

    tree: Tree
    name: str
    root: Path | None = None
    release: Release | None = None
    entry: str | None = None
    layout: Sequence[Any] | None = None
    """The `Layout` that the entry had on the machine that shipped it."""
    renamed: Sequence[str] | None = None
    """In a fork that has renamed the engine's package: its usual name, and the fork's."""
    plugin_files: Sequence[str] = ()
    """The Python files of a plug-in that lies over the engine."""
    attachments: Mapping[str, bytes] = {}
    """What an adapter had shipped along with the files, by the names that it chose."""

    @property
    def is_published(self) -> bool:
        """Whether the source is a release from the package index, which never changes."""
        return isinstance(self.tree, CachedWheel)

    @classmethod
    def unbundle(cls, shipped: Mapping[str, bytes]) -> "Origin":
        manifest = json.loads(shipped[_MANIFEST])
        root, release = manifest["root"], manifest["release"]
        return cls(
            Bundle(
                {path: file for path, file in shipped.items() if not path.startswith("/")}, manifest["paths"]
            ),
            manifest["name"],
            root and Path(root),
            release and Release(*release),
            manifest["entry"],
            manifest.get("layout"),
            manifest.get("renamed"),
            manifest.get("plugin_files", ()),
            {path[1:]: content for path, content in shipped.items() if path.startswith("/")},
        )


class Source:
    def __init__(
        self, origin: Origin, pins: Sequence[Mapping[str, str]] = (), patches: Sequence[Patch] = ()
    ) -> None:
        self.label = origin.name + (", patched" if patches else "")
        self.root = origin.root
        """The folder that paths are relative to, if the source is one on this machine."""
        self.entry = origin.entry
        """The path of the file that the user named, if the source is one Python file."""
        self.files: dict[str, str] = {}
        """The SHA-256 of each file loaded so far, before patches."""
        self.patched: dict[str, str] = {}
        """The SHA-256 of each patched file, after them."""
        self.notes: list[str] = []
        self.omissions: list[Omission] = []
        """What the adapter leaves out or substitutes in every case of this source."""
        self.attachments: dict[str, Callable[[], bytes]] = {}
        """What to ship along with the files, by name. It arrives as `origin.attachments`."""
        self.origin = origin
        self._pins = pins
        self._originals: dict[str, bytes] = {}
        self._edited: dict[str, bytes] = {}
        self._seen: set[str] = set()
        self._importer = Importer(self._has, self._load, origin.root)
        for number, patch in enumerate(patches, 1):
            self._apply(patch, number)

    def spelt(self, name: str) -> str:
        """Return a path or a module's name as a renamed fork spells it.

        The other methods take either spelling.
        """
        if not self.origin.renamed:
            return name
        usual, own = self.origin.renamed
        return re.sub(rf"^{usual}(?=$|[./])", own, name)

    def has(self, path: str) -> bool:
        """Return whether the source has this file. Nothing is fetched."""
        return self._has(self.spelt(path))

    def _has(self, path: str) -> bool:
        below = re.sub(r"^(\.\./)+", "", path) if self.entry else path  # one file may import from above it
        found = is_inside(below.removesuffix("/")) and self.origin.tree.has(path)
        if found:
            self._seen.add(path)
        return found

    def read(self, path: str) -> str:
        """Return a file's text, with its patches. The file then counts as loaded."""
        return self._load(self.spelt(path)).decode(errors="replace")

    def digest(self, path: str) -> str:
        """Return a file's SHA-256, before patches. The file doesn't count as loaded."""
        return _sha256(self.original(path))

    def identity(self) -> str:
        """Return a hash of the code that has been loaded so far."""
        return digest_of(self.files)

    def running(self) -> AbstractContextManager[None]:
        """Return a context in which the source's code can import the rest of the source."""
        return nullcontext()

    def module(self, name: str) -> ModuleType:
        """Import a module of the source, by its dotted name or, for a `.py` file, by its path."""
        name = self.spelt(name)
        if name.endswith(".py") and self.has(name):
            return self._importer.load(name.removesuffix(".py").replace(".", "_").replace("/", "."), name)
        if not self._importer.path_of(name):
            raise Misfit(f"{self.label} has no module {name}: there is no file {name.replace('.', '/')}.py.")
        return self._importer.load(name)

    def require(self, module: str, name: str, *parameters: str) -> Any:
        """Return the function, class or `Class.method` of that name.

        Raise `Misfit` unless it takes these parameters.

        The files that a function needs are loaded now, so that they are pinned, patched and shipped with it.
        """
        thing: Any = self.module(module)
        file = self._importer.path_of(self.spelt(module)) or module
        for part in name.split("."):
            if not hasattr(thing, part):
                raise Misfit(f"{self.label} isn't as the adapter expects: {file} has no {name}.")
            thing = getattr(thing, part)
        if parameters and (absent := [p for p in parameters if p not in inspect.signature(thing).parameters]):
            raise Misfit(
                f"{self.label} isn't as the adapter expects: "
                f"in {file}, {name} doesn't take {', '.join(absent)}."
            )
        self._importer.follow(thing)
        return thing

    def follow(self, owner: type) -> None:
        """Load now the files that the methods of a class need."""
        for member in vars(owner).values():
            self._importer.follow(getattr(member, "__func__", member))

    def stand_in(self, module: str, /, **attributes: Any) -> None:
        """Give the engine these in place of a module's own. Call it before the code that uses them is loaded.

        The real module runs only if the engine asks it for some other name.
        """
        if self.origin.renamed:  # such a fork tends to rename its environment variables too
            usual, own = map(str.upper, self.origin.renamed)
            attributes |= {name.replace(usual, own): value for name, value in attributes.items()}
        self._importer.stand_in(self.spelt(module), attributes)

    @property
    def stand_ins(self) -> Mapping[str, Mapping[str, Any]]:
        """The names that `stand_in` has supplied, by module."""
        return self._importer.stand_ins

    def excerpt(self, module: str, *names: str | int) -> None:
        """Have this module run only the definitions of these names, and those that they use.

        It is for a module that does things on import, such as registering compiled operators. A number
        stands for the top-level statement that begins on that line. Any other definition runs when its name
        is first asked for.
        """
        self._importer.excerpts.setdefault(self.spelt(module), set()).update(names)

    def exposed(self) -> AbstractContextManager[None]:
        """Keep the source's modules in `sys.modules` for a while, for code that reads annotations.

        `typing` and msgspec look there. Import such classes inside the block too.
        """
        return self._importer.exposed()

    def relative(self, filename: str) -> str | None:
        """Return the path in the source for a file name in a traceback, or None if it isn't the engine's."""
        return filename if filename in self.files else self._importer.paths.get(filename)

    def path_of(self, file: str) -> str:
        """Return the path in the source of a file on this machine, as the source's own code names it."""
        return os.path.relpath(file, self.root)

    def check_patches(self) -> None:
        """Raise `SourceError` unless every patched file has been loaded, so that no patch passes unseen."""
        for path in self.patched:
            if path not in self._in_use():
                raise SourceError(
                    f"The patch on {path} would change nothing, because the adapter doesn't load that file. "
                    f"It loads {', '.join(sorted(self.files))}."
                )
            if failure := self._importer.failure(path):
                raise SourceError(str(failure))

    def check_side_effects(self) -> None:
        """Raise `SourceError` if a file that was never needed alters one that ran."""
        if not isinstance(self.origin.tree, Folder | Wheel):  # those files would have to be fetched
            return
        for path, line, target in meddling(self._importer, self.as_patched):
            raise SourceError(
                f"{path}:{line} sets {target} when it is imported. The audit doesn't run that file, and "
                "would miss the change. Make it in the module itself, or import that file from there."
            )

    def bundle(self) -> dict[str, bytes]:
        """Return all that `loading.load` needs on a machine with neither the network nor the checkout."""
        pinned = {path for pin in self._pins for path in pin if self.has(path)}
        spare, extras = self._shipment()
        files = {path: self.original(path) for path in {*self._originals, *pinned, *spare}}
        files |= {f"/{name}": content() for name, content in self.attachments.items()}
        root = self.root and str(self.root)
        manifest = self.origin._asdict() | {"tree": None, "attachments": None, "root": root} | extras
        return files | {_MANIFEST: json.dumps(manifest | {"paths": sorted(self._seen)}).encode()}

    def _shipment(self) -> tuple[set[str], dict[str, Any]]:
        """Return the files that a bundle may need, and further keys for its manifest."""
        return self._importer.pending_paths(), {}

    def _in_use(self) -> set[str]:
        return set(self.files)

    def as_patched(self, path: str) -> bytes:
        return self._edited.get(self.spelt(path)) or self.original(path)

    def original(self, path: str) -> bytes:
        """Return a file as it was published, checked against its pins. It doesn't count as loaded."""
        path = self.spelt(path)
        if path not in self._originals:
            if not self.has(path):
                raise Misfit(f"{self.origin.name} has no file {path}.")
            content = self.origin.tree.read(path)
            found = _sha256(content)
            for pin in self._pins_with(path):
                if pin[path].lower() != found:
                    raise SourceError(
                        f"{path} of {self.origin.name} differs from its pin, so it wasn't run: "
                        f"its SHA-256 is {found}, and the pin says {pin[path]}."
                    )
            self._originals[path] = content
        return self._originals[path]

    @cached_property
    def record(self) -> str | None:
        """The path of a wheel's RECORD. It has the hash of each file, so pinning it pins them all."""
        paths = (f"{folder}/RECORD" for folder in sorted(self.origin.tree.packages()))
        return next((path for path in paths if path.endswith(".dist-info/RECORD") and self.has(path)), None)

    @cached_property
    def recorded_digests(self) -> dict[str, str]:
        """The SHA-256 of each of a wheel's files, by its RECORD."""
        rows = csv.reader(self.original(self.record).decode().splitlines()) if self.record else ()
        return {
            path: base64.urlsafe_b64decode(digest.removeprefix("sha256=") + "==").hex()
            for path, digest, _ in filter(None, rows)
            if digest.startswith("sha256=")
        }

    def _pins_with(self, path: str) -> list[Mapping[str, str]]:
        """Return the pins that have this file. If none lists it, a RECORD that is pinned may."""
        if (pins := [pin for pin in self._pins if path in pin]) or path in self.origin.plugin_files:
            return pins
        has_record = any(self._pins) and any(self.record in pin for pin in self._pins)
        return [self.recorded_digests] if has_record and path in self.recorded_digests else []

    def _load(self, path: str) -> bytes:
        original = self.original(path)
        if path not in self.files:
            self.files[path] = _sha256(original)
            if any(self._pins) and not (path in self.origin.plugin_files or self._pins_with(path)):
                self.notes.append(f"The pin doesn't cover {path}.")
        return self._edited.get(path, original)

    def _apply(self, patch: Patch, number: int) -> None:
        if not self._has(patch.file):
            raise SourceError(
                f"Patch {number} names {patch.file!r}, which isn't a file of {self.origin.name}. "
                "Give its path from the root of the source, with forward slashes."
            )
        content = self._edited.get(patch.file, self.original(patch.file))
        # A checkout may have Windows line ends, and an anchor from YAML never does.
        text, find, replace = (
            part.replace(b"\r\n", b"\n") for part in (content, patch.find.encode(), patch.replace.encode())
        )
        first = text.find(find)
        if first < 0 or first != text.rfind(find):
            problem = "doesn't occur" if first < 0 else f"occurs {max(2, text.count(find))} times"
            raise SourceError(
                f"Patch {number}: {patch.find!r} {problem} in {patch.file} of {self.origin.name}. "
                "`find` must occur exactly once."
            )
        self._edited[patch.file] = text.replace(find, replace)
        self.patched[patch.file] = _sha256(self._edited[patch.file])


def digest_of(digests: Mapping[str, str]) -> str:
    return _sha256(json.dumps(digests, sort_keys=True).encode())


def _sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
