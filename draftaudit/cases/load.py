"""Loads a suite: follows its includes, resolves names, applies defaults and checks every case."""

import itertools
import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from draftaudit.cases import limits
from draftaudit.cases.consistency import check_case
from draftaudit.cases.fields import Part, same_name
from draftaudit.cases.parsing.document import Place, place_of, read_document
from draftaudit.cases.parsing.mistakes import Mistake, explained, shown, unknown
from draftaudit.cases.parsing.numbers import NUMBER
from draftaudit.cases.parts import VerifierSpec
from draftaudit.cases.schema import Case, Suite
from draftaudit.cases.suite_file import BUILTIN, SECTIONS, Include, SuiteFile, builtin_file, read_part
from draftaudit.errors import InputError

BATTERY = f"{BUILTIN}battery"


def load_suite(path: str | os.PathLike[str], verifier: VerifierSpec | None = None) -> Suite:
    """Read the suite at `path`, which may be `builtin:NAME`. `verifier` replaces that of every case.

    Whatever is wrong with it raises an `InputError` that gives the file, the line, the key and the fix.
    """
    return read_suite(path, verifier).suite


class Inclusion(NamedTuple):
    """Records how a suite includes the standard battery."""

    prefix: str
    keys: frozenset[str]
    """The case keys that the includes set."""


class WrittenSuite(NamedTuple):
    suite: Suite
    battery: dict[str, Inclusion]
    """The cases that the standard battery brought, by name."""


def read_suite(path: str | os.PathLike[str], verifier: VerifierSpec | None = None) -> WrittenSuite:
    try:
        file = builtin_file(str(path), "audits") if str(path).startswith(BUILTIN) else Path(path)
    except Mistake as mistake:
        raise InputError(str(mistake)) from None
    loader = _Loader()
    root = loader.read(file, ())
    entries = list(itertools.islice(loader.entries(root, _Imposed(verifier)), limits.CASES + 1))
    if len(entries) > limits.CASES:
        last, index, _ = entries[-1]
        place = last.content.cases[index].place
        raise InputError(f"{place}: the suite is over the limit of {limits.CASES:,} cases. Split it.")
    cases: dict[str, tuple[Case, Place]] = {}
    battery = {}
    for holder, index, imposed in entries:
        case, place = loader.case(holder, index, imposed), holder.content.cases[index].place
        if (name := case.name) in cases:
            first = cases[name][1]
            fix = "Give one include a `prefix`." if first == place else "Rename one."
            raise InputError(f"{place}: name: duplicate case name {shown(name)}, first at {first}. {fix}")
        cases[name] = case, place
        if imposed.battery is not None:
            battery[name] = imposed.battery
    suite = Suite(
        path=file,
        alpha=root.content.alpha,
        cases=tuple(case for case, _ in cases.values()),
        places={case.name: place for case, place in cases.values()},
        notes=tuple(dict.fromkeys(loader.notes)),
    )
    return WrittenSuite(suite, battery)


@dataclass(eq=False)
class _File:
    """Holds a suite file and the files that it includes."""

    content: SuiteFile
    is_battery: bool
    includes: list[tuple[Include, "_File"]] = field(default_factory=list)
    named: dict[tuple[str, str], list[tuple[Part, Place]]] = field(default_factory=dict)
    """The parts by role and name: the file's own, or else each one that an include brings."""


class _Imposed(NamedTuple):
    """Holds what the includes that led to a file do to its cases. The outermost include wins."""

    verifier: Part | None
    prefix: str = ""
    settings: tuple[dict[str, Any], ...] = ()
    battery: Inclusion | None = None
    """How the battery was included, if the file is part of it."""

    def within(self, include: Include, verifier: Part | None) -> "_Imposed":
        settings = (include.set, *self.settings) if include.set else self.settings
        return _Imposed(self.verifier or verifier, self.prefix + include.prefix, settings, self.battery)


class _Loader:
    def __init__(self) -> None:
        self.files: dict[str, _File] = {}
        self.battery = os.path.realpath(builtin_file(BATTERY, "audits"))
        self.notes: list[str] = []
        self.parts: dict[tuple[str, int], Part] = {}  # by role and id, so that a default is read once
        self.visited: set[tuple[object, ...]] = set()

    def read(self, path: Path, chain: tuple[str, ...]) -> _File:
        """Read a file and all that it includes, each once. `chain` holds the files that led to it."""
        real = os.path.realpath(path)
        if real in self.files:
            return self.files[real]
        document = read_document(path)
        with explained(document, Place(path, 1)):
            file = _File(SuiteFile.model_validate(document), real == self.battery)
        chain = (*chain, real)
        for include in file.content.include:
            with explained(None, include.place, "include"):
                if str(include.path) in chain:
                    loop = [*chain[chain.index(str(include.path)) :], str(include.path)]
                    names = " -> ".join(Path(step).name for step in loop)
                    raise Mistake(f"the includes form a cycle: {names}. Remove one of them.")
                if len(chain) > limits.INCLUDE_DEPTH:
                    raise Mistake(f"includes nest over the limit of {limits.INCLUDE_DEPTH}. Flatten them.")
            file.includes.append((include, included := self.read(include.path, chain)))
            for key, parts in included.named.items():
                known = file.named.setdefault(key, [])
                known += [new for new in parts if all(new[0] != old for old, _ in known)]
        self.name_parts(file, path)
        self.files[real] = file
        return file

    def name_parts(self, file: _File, path: Path) -> None:
        for role, section in SECTIONS.items():
            for name, written in getattr(file.content, section).items():
                place = place_of(name) or Place(path, 1)
                with explained(written, place, section, name):
                    part = read_part(role, written, self.notes)
                for other, where in file.named.get((role, same_name(name)), ()):
                    if other != part:
                        self.notes.append(
                            f"{place}: in this file, {role} {shown(name)} hides that of {where}"
                        )
                file.named[role, same_name(name)] = [(part, place)]

    def entries(self, file: _File, imposed: _Imposed) -> Iterator[tuple[_File, int, _Imposed]]:
        """Yield the cases of a file's includes, then its own. Two includes that are alike bring them once."""
        visit = (file, id(imposed.verifier), imposed.prefix, *map(id, imposed.settings))
        if visit in self.visited:
            return
        self.visited.add(visit)
        if file.is_battery:
            keys = frozenset(key for settings in imposed.settings for key in settings)
            imposed = imposed._replace(battery=Inclusion(imposed.prefix, keys))
        for include, included in file.includes:
            with explained(None, include.place, "include"):
                if len(self.visited) > limits.INCLUDES:
                    raise Mistake(f"the suite is over the limit of {limits.INCLUDES:,} includes. Split it.")
            own = None
            if include.verifier is not None:
                with explained(include.verifier, include.place, "include", "verifier"):
                    own = self.part(file, "verifier", include.verifier)
            yield from self.entries(included, imposed.within(include, own))
        for index in range(len(file.content.cases)):
            yield file, index, imposed

    def case(self, file: _File, index: int, imposed: _Imposed) -> Case:
        entry = file.content.cases[index]
        written: dict[str, Any] = {}
        for layer in (file.content.defaults, entry, *imposed.settings):  # a key keeps the place that won
            written = {key: value for key, value in written.items() if key not in layer} | layer
        name = written.get("name")
        label = ("cases", name if isinstance(name, str) and name.strip() else index)
        resolved: dict[str, Any] = dict(written)
        if imposed.prefix and isinstance(name, str):
            resolved["name"] = imposed.prefix + name
        for role in SECTIONS:
            if role == "verifier" and imposed.verifier:
                resolved[role] = imposed.verifier
            elif role in written:
                key_place = place_of(next(key for key in written if key == role)) or entry.place
                with explained(written[role], key_place, *label, role):
                    resolved[role] = self.part(file, role, written[role])
        with explained(written, entry.place, *label):
            case = Case.model_validate(resolved, context=self.notes)
            check_case(case)
            return case

    def part(self, file: _File, role: str, written: Any) -> Part:
        """Return the verifier, target, proposal or window that a name or an inline mapping stands for."""
        if isinstance(written, str):
            key = role, same_name(written)
            # A file of cases may count on the suite that includes it for its names.
            root = next(reversed(self.files.values()))
            if parts := file.named.get(key) or root.named.get(key):
                if len(parts) > 1:
                    raise Mistake(f"{shown(written)} is both {parts[0][1]} and {parts[1][1]}. Rename one.")
                return parts[0][0]
            if role != "window" or not NUMBER.fullmatch(written):
                raise Mistake(unknown(role, written, [name for kind, name in root.named if kind == role]))
        if (role, id(written)) not in self.parts:
            self.parts[role, id(written)] = read_part(role, written, self.notes)
        return self.parts[role, id(written)]
