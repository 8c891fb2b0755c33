"""A server's launch line, and what an adapter makes of it. The line is read, and never run."""

import json
import re
import shlex
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import takewhile
from typing import Any, Literal, NamedTuple

from draftaudit.cases.parsing.mistakes import shown
from draftaudit.cases.schema import Method
from draftaudit.errors import InputError

DraftKind = Literal["fixed", "sampled", "beam", "ngram"]

_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=.*", re.DOTALL)
_SHELL = re.compile(r"\d?[<>|&;].*")
_SECRET = re.compile(r"(?i)[\w-]*(key|secret|password|(hf|hub|access|auth)[-_]token)")
_BEARS_ON_SAMPLING = re.compile(
    r"(^|_)(sampl\w*|logits?_process\w*|gumbel|accept\w*|simulate_acc|threshold|watermark|trace_replay)(_|$)"
    r"(?<!low_watermark)(?<!high_watermark)",
    re.IGNORECASE,
)


class LaunchLine(NamedTuple):
    environment: dict[str, str]
    words: list[str]

    @classmethod
    def parse(cls, command: str) -> "LaunchLine":
        """It may be pasted from a script, with comments and a redirection. Keys and tokens are blanked."""
        joined = re.sub(r"\\[ \t]*\r?\n|(?m:^\s*#.*)", " ", command.replace("\ufeff", ""))
        try:
            words = shlex.split(joined)
        except ValueError as error:
            raise InputError(f"--serve: {str(error).lower()}. Quote the line as a shell would.") from None
        words = list(takewhile(lambda word: not _SHELL.fullmatch(word), words))
        words = list(map(_blanked, ["", *words], words))
        start = list(takewhile(lambda word: not word.startswith("--"), words))
        assigned = dict(word.split("=", 1) for word in start if _ASSIGNMENT.fullmatch(word))
        return cls(assigned, words)

    def after(self, *programs: str) -> list[str]:
        """The arguments of the first of these that the line starts. Each is a pattern for some words."""
        for end in range(1, len(self.words) + 1):
            if any(re.search(rf"(^|[ /])({program})$", " ".join(self.words[:end])) for program in programs):
                return self.words[end:]
        raise InputError(
            f"--serve: {shown(' '.join(self.words))} doesn't start this engine's server. "
            f"Give the whole line, as in `{programs[0]} ...`."
        )


class ParsedSettings(NamedTuple):
    """By the engine's own names, with underscores."""

    given: dict[str, Any]
    """Those that the line sets."""
    resolved: list[dict[str, Any]]
    """With the engine's defaults and adjustments, once for each kind of model. Empty if it couldn't tell."""
    obstacle: str | None = None
    """Why it couldn't."""

    @classmethod
    def as_written(cls, words: Sequence[str], obstacle: str) -> "ParsedSettings":
        """For a release whose own parser can't be run."""
        given: dict[str, Any] = {}
        for word, following in zip(words, [*words[1:], "--"], strict=True):
            if word.startswith("--"):
                flag, equals, value = word[2:].partition("=")
                name, _, field = flag.replace("-", "_").partition(".")
                value = _decoded(value if equals else "true" if following.startswith("--") else following)
                given[name] = given.get(name, {}) | {field: value} if field else value
        return cls(given, [], obstacle)


class ServingPath(NamedTuple):
    """One way in which a deployment verifies its drafts."""

    adapter: str
    options: dict[str, Any]
    method: Method
    drafts: DraftKind
    window: int
    tree: tuple[int, int] = (1, 1)  # its width and depth
    varying: Literal["ragged", "capped"] | None = None
    seeded_options: Mapping[str, Any] = {}  # further options, for a request that brings a seed
    takes_seeds: bool = True
    own_drafts: bool = True  # the adapter can run the draft sampler


class Deployment(NamedTuple):
    paths: list[ServingPath]
    """Several, where the choice depends on the model, which isn't read."""
    settings: list[str]
    """Those that shaped the audit, in the engine's own words."""
    doubts: list[str]
    notes: list[str]
    defaults: Mapping[str, Any]
    """Sampling fields that the server gives every request."""
    dtype: str
    logprobs: str


def unhonoured(names: Collection[str], honoured: Collection[str]) -> Iterator[str]:
    """A fork's settings can't be listed, so any whose name speaks of sampling is in doubt."""
    for name in names:
        if name not in honoured and _BEARS_ON_SAMPLING.search(name):
            yield f"the server's {name} may change what is sampled, and the audit can't honour it."


def reading_notes(parsed: ParsedSettings, label: str) -> list[str]:
    if parsed.resolved:
        return []
    return [f"The settings are taken as written, since {label} couldn't resolve them here: {parsed.obstacle}"]


def logits_dtype(written: object) -> str:
    """Most models that leave it to their checkpoint are in bfloat16."""
    names = {"half": "float16", "float16": "float16", "float": "float32", "float32": "float32"}
    return names.get(str(written), "bfloat16")


def _blanked(before: str, word: str) -> str:
    name, equals, _ = word.partition("=")
    if equals and _SECRET.fullmatch(name):
        return f"{name}=hidden"
    return "hidden" if before.startswith("--") and _SECRET.fullmatch(before) and word[:1] != "-" else word


def _decoded(word: str) -> Any:
    with suppress(ValueError):
        return json.loads(word)
    return word
