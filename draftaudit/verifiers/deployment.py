"""What an adapter makes of a server's launch line."""

import json
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, Literal, NamedTuple

from draftaudit.cases import limits
from draftaudit.cases.parsing.mistakes import shown
from draftaudit.cases.schema import Method
from draftaudit.errors import InputError

DraftKind = Literal["fixed", "sampled", "beam", "ngram"]

_BEARS_ON_SAMPLING = re.compile(
    r"(^|_)(sampl\w*|logits?_process\w*|gumbel|accept\w*|simulate_acc|watermark|trace_replay)(_|$)"
    r"(?<!low_watermark)(?<!high_watermark)",
    re.IGNORECASE,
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

    def mapping(self, name: str) -> dict[str, Any]:
        if not isinstance(value := self.given.get(name, {}), dict):
            raise InputError(
                f"--serve: --{name.replace('_', '-')} isn't a JSON object. Put it in single quotes."
            )
        return dict(value)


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
    optional: bool = False  # the release may lack it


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


def size(settings: Mapping[str, Any], name: str, usual: int) -> int:
    """`usual` stands for a size that only a checkpoint could give."""
    value = settings.get(name) or usual
    if not isinstance(value, int) or not 0 < value <= limits.WINDOW:
        raise InputError(f"--serve: {name} is {shown(value)}. Give a number from 1 to {limits.WINDOW}.")
    return value


def logits_dtype(written: object) -> str:
    """Most models that leave it to their checkpoint are in bfloat16."""
    names = {"half": "float16", "float16": "float16", "float": "float32", "float32": "float32"}
    return names.get(str(written), "bfloat16")


def _decoded(word: str) -> Any:
    with suppress(ValueError):
        return json.loads(word)
    return word
