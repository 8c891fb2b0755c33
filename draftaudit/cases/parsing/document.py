"""Reads a YAML file into dicts, lists and strings that remember their lines.

No scalar but null is given a type here. The key that it belongs to decides what it is, so `no`, `010` and
`0.30` are sound names, and `1e6` is a sound number.
"""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from draftaudit.cases import limits
from draftaudit.errors import InputError

_NULLS = ("", "~", "null", "Null", "NULL")
_TAGS = {f"tag:yaml.org,2002:{name}" for name in ("str", "int", "float", "bool", "seq", "map", "merge")}
_PASTED_SPACE = re.compile(r"^[ -]*+(?:\w++:)?[\xa0\u2007\u202f\u3000]", re.MULTILINE)


class Place(NamedTuple):
    """The file and line at which something stands in a suite."""

    file: Path
    line: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


class Scalar(str):
    """A key or a value as it was written, with its place."""

    place: Place
    quoted: bool = False
    joined: str | None = None
    """The whole number, such as "0,5", if these digits follow other digits and a comma with no space."""


class Items(list[Any]):
    place: Place


class Entries(dict[str, Any]):
    """A mapping that knows its place. Its keys are `Scalar`s."""

    place: Place


def place_of(value: object) -> Place | None:
    return value.place if isinstance(value, Scalar | Items | Entries) else None


def read_document(path: Path) -> Any:
    """Return the one YAML document in a file, with its aliases and merge keys applied."""
    text = _read_text(path)
    try:
        return _DocumentBuilder(
            path, yaml.parse(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))
        ).document()
    except yaml.MarkedYAMLError as error:
        raise _syntax_error(path, text, error) from None


def _read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            content = file.read(limits.FILE_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path}: can't read this file: {error.strerror}. Check the path.") from None
    if len(content) > limits.FILE_BYTES:
        raise InputError(
            f"{path}: the file is over the limit of {limits.FILE_BYTES:,} bytes. "
            "Split it with `include`, or keep a large table in a .npy file."
        )
    encoding = json.detect_encoding(content)  # YAML tells its encodings apart as JSON does
    try:
        text = content.decode(encoding)
    except UnicodeDecodeError as error:
        line = error.object[: error.start].decode(encoding, "replace").count("\n") + 1
        raise InputError(f"{path}:{line}: this isn't UTF-8 or UTF-16 text. Save the file as UTF-8.") from None
    text = re.sub(r"\r\n?", "\n", text)
    if control := yaml.reader.Reader.NON_PRINTABLE.search(text):
        line = text.count("\n", 0, control.start()) + 1
        raise InputError(f"{path}:{line}: YAML doesn't allow the character {control[0]!r}. Remove it.")
    if pasted := _PASTED_SPACE.search(text):
        line = text.count("\n", 0, pasted.start()) + 1
        raise InputError(f"{path}:{line}: YAML takes a no-break space for a letter. Type a plain space.")
    return text


def _syntax_error(path: Path, text: str, error: yaml.MarkedYAMLError) -> InputError:
    lines = text.split("\n")
    line = min(error.problem_mark.line if error.problem_mark else 0, len(lines) - 1)
    if "\t" in lines[line][: (error.problem_mark.column if error.problem_mark else 0) + 1]:
        return InputError(f"{path}:{line + 1}: YAML doesn't allow a tab here. Use spaces.")
    if lines[line].startswith("```"):
        return InputError(
            f"{path}:{line + 1}: this Markdown fence isn't YAML. Remove the lines of backticks."
        )
    context = ""
    if error.context and error.context_mark:
        context = f", {error.context} from line {error.context_mark.line + 1}"
    return InputError(
        f"{path}:{line + 1}: this isn't valid YAML: {error.problem}{context}. "
        "Check the indentation and the brackets, and put quotes around text that holds `: ` or ` #`."
    )


class _DocumentBuilder:
    """Builds values as the parser's events come, so that a limit stops it at once."""

    def __init__(self, path: Path, events: Iterator[Any]) -> None:
        self.path = path
        self.events = events
        self.anchors: dict[str, tuple[Any, int, int]] = {}  # the value, its size and its height
        self.size = 0
        self.deepest = 0
        self.digits: Any = None  # the last event, if it was a plain scalar that ends in a digit

    def document(self) -> Any:
        value, found = None, False
        for event in self.events:
            if isinstance(event, yaml.DocumentStartEvent):
                start = next(self.events)
                if (content := self.value(start, 0)) is None:
                    continue
                if found:
                    raise self.refuse(event, "a second YAML document starts here. Remove the `---`.")
                value, found = content, True
        return value

    def place(self, event: Any) -> Place:
        return Place(self.path, event.start_mark.line + 1)

    def refuse(self, event: Any, message: str) -> InputError:
        return InputError(f"{self.place(event)}: {message}")

    def count(self, event: Any, size: int, depth: int) -> None:
        self.size += size
        self.deepest = max(self.deepest, depth)
        if self.size > limits.VALUES:
            raise self.refuse(
                event,
                f"with its aliases expanded, the file is over the limit of {limits.VALUES:,} values. "
                "Name a part once and refer to it by that name.",
            )
        if depth > limits.NESTING:
            raise self.refuse(event, f"the nesting is over the limit of {limits.NESTING} levels. Flatten it.")

    def value(self, event: Any, depth: int) -> Any:
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self.anchors:
                raise self.refuse(
                    event, f"*{event.anchor} refers to nothing. Finish an &{event.anchor} above it."
                )
            value, size, height = self.anchors[event.anchor]
            self.count(event, size, depth + height)
            return value
        if event.tag not in (None, "!") and event.tag not in _TAGS:
            raise self.refuse(event, f"a suite can't use the tag {event.tag!r}. Remove it.")
        before, outer, self.deepest = self.size, self.deepest, 0
        # A long string counts as many values, or aliases of it could fill the memory.
        self.count(event, 1 + len(getattr(event, "value", "")) // 64, depth)
        if isinstance(event, yaml.ScalarEvent):
            value = self.scalar(event)
        else:
            value = (self.items if isinstance(event, yaml.SequenceStartEvent) else self.entries)(depth + 1)
            value.place = self.place(event)
        if event.anchor:
            self.anchors[event.anchor] = value, self.size - before, self.deepest - depth
        self.deepest = max(self.deepest, outer)
        return value

    def scalar(self, event: Any) -> Scalar | None:
        quoted = bool(event.style) or event.tag == "tag:yaml.org,2002:str"
        previous, self.digits = self.digits, None
        if not quoted and event.value in _NULLS:
            return None
        scalar = Scalar(event.value)
        scalar.place = self.place(event)
        if quoted:
            scalar.quoted = True
        elif scalar[-1].isdigit():
            self.digits = event
            if previous and scalar.isdigit() and event.start_mark.index == previous.end_mark.index + 1:
                scalar.joined = f"{previous.value},{scalar}"
        return scalar

    def items(self, depth: int) -> Items:
        items = Items()
        while not isinstance(event := next(self.events), yaml.SequenceEndEvent):
            items.append(self.value(event, depth))
        return items

    def entries(self, depth: int) -> Entries:
        own: dict[str, Any] = {}
        lines: dict[str, int] = {}
        merged = Entries()
        while not isinstance(event := next(self.events), yaml.MappingEndEvent):
            key = self.value(event, depth)
            if not isinstance(key, Scalar):
                raise self.refuse(event, "a key must be text. Put quotes around it.")
            value = self.value(next(self.events), depth)
            if key.joined and value is None and own:
                raise self.refuse(event, f"{next(reversed(own))}: {comma_advice(key.joined)}.")
            if key in lines:
                raise self.refuse(event, f"duplicate key {key!r}, first on line {lines[key]}. Remove one.")
            lines[key] = key.place.line
            if key != "<<" or key.quoted:
                own[key] = value
                continue
            for source in value if isinstance(value, list) else [value]:
                if not isinstance(source, Entries):
                    raise self.refuse(event, "`<<` takes a mapping or a list of them, as in `<<: *base`.")
                merged.update({name: item for name, item in source.items() if name not in merged})
        return Entries({name: item for name, item in merged.items() if name not in own} | own)


def comma_advice(written: str) -> str:
    """Return advice on how to write a number that has a comma in it."""
    if re.fullmatch(r"[1-9]\d{0,2}(,\d{3})+", written):
        return f"{written} has a comma in it. Group digits with underscores, as in 1_000_000"
    return f"{written} has a decimal comma. Write {written.replace(',', '.')}"
