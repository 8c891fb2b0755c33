"""A server's launch line, as pasted from a script. It is read, and never run."""

import re
import shlex
from collections.abc import Iterator
from typing import NamedTuple

from draftaudit.cases.parsing.mistakes import shown
from draftaudit.errors import InputError

# What a shell would see outside quotes.
_SYNTAX = re.compile(
    r"""(?P<joined>\\[ \t]*\r?\n|\r?\n(?=\s*--)|(?<!\S)\#.*|\ufeff|(?:\d|&)?>>?&?\s*[^\s;&|]+)"""
    r"""|'[^']*'|"(?:\\.|[^"\\])*"|\\."""
    r"""|(?P<end>[;&|\n]+)|(?P<input><\S*)"""
)
_END = "\0"
_VARIABLE = re.compile(r"(?:--env=|-e)?([A-Z_][A-Z0-9_]*)=(.*)", re.DOTALL)
_SECRET = re.compile(r"(?i:[\w-]*(key|secret|password|hf[-_]token))|\S*_TOKEN")


class LaunchLine(NamedTuple):
    commands: list[list[str]]
    """The words of each, with keys and tokens blanked. Comments and redirections are dropped."""

    @classmethod
    def parse(cls, text: str) -> "LaunchLine":
        try:
            commands = [shlex.split(part) for part in _SYNTAX.sub(_plain, text).split(_END)]
        except ValueError as error:
            raise InputError(f"--serve: {str(error).lower()}. Quote the line as a shell would.") from None
        return cls([list(_blanked(words)) for words in commands if words])

    def __str__(self) -> str:
        return "; ".join(map(shlex.join, self.commands))

    @property
    def environment(self) -> dict[str, str]:
        """Wherever they are set: before the program, by `export`, or for a container."""
        assignments = (_VARIABLE.fullmatch(word) for words in self.commands for word in words)
        return {found[1]: found[2] for found in assignments if found}

    def after(self, *programs: str) -> list[str]:
        """The arguments of the first of these that the line starts. Each is a pattern for some words."""
        for program in programs:
            for words in self.commands:
                for end in range(1, len(words) + 1):
                    if re.search(rf"(^|[ /])({program})$", " ".join(words[:end])):
                        return words[end:]
        raise InputError(
            f"--serve: {shown(str(self))} doesn't start this engine's server. "
            f"Give the whole line, as in `{programs[0]} ...`."
        )


def _plain(found: re.Match) -> str:
    if found["input"]:
        raise InputError(f"--serve: {shown(found[0])} reads a file in a shell. Put a value in its place.")
    return " " if found["joined"] else _END if found["end"] else found[0]


def _blanked(words: list[str]) -> Iterator[str]:
    """A flag may take several secrets."""
    hiding = False
    for word in words:
        name, equals, _ = word.rpartition("=") if word.startswith("--env=") else word.partition("=")
        if word.startswith("-"):
            hiding = bool(_SECRET.fullmatch(word))
        if equals and _SECRET.fullmatch(name):
            yield f"{name}=hidden"
        else:
            yield "hidden" if hiding and not word.startswith("-") else word
