"""Defines what an adapter makes of a server's launch line, and judges the settings that it can't honour."""

import functools
import json
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, NamedTuple

import yaml

from draftaudit.cases import limits
from draftaudit.cases.schema import Method
from draftaudit.errors import InputError, Unsupported
from draftaudit.models.shrunk.architectures import has_mtp_head, kind_of, shrink, written
from draftaudit.verifiers.engine_text import EngineText
from draftaudit.verifiers.served_model import CONFIG, GENERATION_CONFIG, is_plain, read_model, why_no_config
from draftaudit.verifiers.shell import UNKNOWN

DraftKind = Literal["fixed", "sampled", "beam", "ngram"]
Endpoint = Literal["chat", "completions", "native"]

_NAMED_FOR_SAMPLING = re.compile(
    r"(^|_)(sampl\w*|logits?_process\w*|gumbel|accept\w*|simulate_acc|watermark|trace_replay)(_|$)"
    r"(?<!low_watermark)(?<!high_watermark)",
    re.IGNORECASE,
)
_NAMES_CODE = re.compile(r"(_cls|_class|_plugins?|_hooks)$|^additional_config$|_package$", re.IGNORECASE)
_DTYPES = {"half": "float16", "float": "float32"} | {n: n for n in ("float16", "bfloat16", "float32")}


class ParsedSettings(NamedTuple):
    """Holds a line's settings by the engine's own names, with underscores."""

    given: dict[str, Any]
    """Those that the line sets. A value that isn't known is the mark of `shell.unknown`."""
    resolved: list[dict[str, Any]]
    """With the engine's defaults and adjustments, once for each kind of model. Empty if it couldn't tell."""
    obstacle: str | None = None
    """Why it couldn't."""
    has_real_models: bool = False
    """Whether they were resolved with the configs of the line's own models, and not with stand-ins."""

    @classmethod
    def as_written(cls, words: Sequence[str], obstacle: str | None = None) -> "ParsedSettings":
        """Read the flags without the engine's parser. A first word that is no flag is the `model`."""
        given: dict[str, Any] = {"model": words[0]} if words and not words[0].startswith("-") else {}
        for word, following in zip(words, [*words[1:], "--"], strict=False):
            if not word.startswith("--"):
                continue
            flag, equals, value = word[2:].partition("=")
            if not equals:
                value = "true" if re.match(r"--?[a-zA-Z]|--$", following) else following
            name, _, field = flag.replace("-", "_").partition(".")
            if not field:
                given[name] = _decoded(value)
            else:
                given[name] = cls(given, []).mapping(name) | {field: _decoded(value)}
        return cls(given, [], obstacle)

    def mapping(self, name: str) -> dict[str, Any]:
        if not isinstance(value := self.given.get(name, {}), dict):
            message = f"--serve: {flag_of(name)} isn't a JSON object. Put it in single quotes."
            raise InputError(message, code="input.serve.not-json", setting=name)
        return dict(value)


class ServedLoop(NamedTuple):
    """Says how the engine's own loop is booted to cache, schedule and speculate as a deployment does."""

    adapter: str
    engine: dict[str, Any]
    """The keys of a case's `engine`, but for its `model`."""


class ServingPath(NamedTuple):
    """Describes one way in which a deployment verifies its drafts."""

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
    loop: ServedLoop | None = None


class Deployment(NamedTuple):
    """Describes one server. It holds nothing of the user's text but the settings that shape the audit."""

    paths: list[ServingPath]
    """Several, where the choice depends on what isn't known of the model."""
    settings: list[str]
    """Those that shaped the audit, in the engine's own words."""
    doubts: list[str]
    notes: list[str]
    defaults: Mapping[Endpoint, Mapping[str, Any]]
    """The sampling fields that each of the server's endpoints gives a request."""
    dtype: str
    logprobs: str
    line: str
    """A launch line that gives the same cases."""
    model: dict[str, Any] | str | None = None
    """The `engine.model` that stands for the server's model, if its config.json was read."""
    substitutions: Sequence[str] = ()
    """Sentences on what the audit of model state runs in place of what the server has."""


class Launch(NamedTuple):
    """Holds the servers of a text that speculate, and what couldn't be told of the text as a whole."""

    deployments: list[Deployment]
    doubts: list[str]
    notes: list[str]


@functools.cache
def catalogue(file: Path) -> dict[str, list[str]]:
    """Read an engine's lists of the settings that are `honoured` by the audit, or `harmless` to it."""
    return yaml.safe_load(file.read_text())


def doubted(settings: Mapping[str, Any], known: Mapping[str, list[str]], text: EngineText) -> Iterator[str]:
    """Yield a doubt for each flag or variable that may change what is sampled, and isn't honoured."""
    for name, value in settings.items():
        marks = UNKNOWN.search(value) if isinstance(value, str) else None
        if marks and name in known["honoured"]:
            raise unexpanded(marks[1])
        if {name, f"{name}={value}"} & {*known["honoured"], *known["harmless"]}:
            continue
        if _NAMES_CODE.search(name):
            yield f"the server's {name} brings in code or settings that the audit can't judge."
        elif text.sampling_reads(name) or _NAMED_FOR_SAMPLING.search(name):
            yield f"the server's {name} may change what is sampled, and the audit can't honour it."


def unexpanded(what: str) -> InputError:
    return InputError(
        f"--serve: {what} has no known value, and may change what is audited. Put the value in its place, "
        "or set it on an earlier line.",
        code="input.serve.unexpanded",
        name=what,
    )


def served_architecture(name: str, revision: str | None) -> tuple[dict[str, Any] | str | None, list[str]]:
    """Return the `engine.model` for a served model, and the doubt if its architecture can't be told."""
    if not (files := read_model(name, revision)) or not files.config:
        return None, [
            f"the model's {CONFIG} can't be read: {why_no_config(name, revision)}. It gives the architecture "
            f"and the dtype. Name as the model a folder that holds its {CONFIG} and {GENERATION_CONFIG}."
        ]
    try:
        return shrink(files.config), []
    except Unsupported as error:
        nearest = kind_of(json.dumps(files.config))
        return nearest, [
            f"the standard {nearest} model was audited as a guess, because {error}. No code of a model's own "
            f"is run. Upgrade transformers, or name as the model a folder with a like model's {CONFIG}."
        ]


def state_speculator(name: str | None, model: dict[str, Any] | str | None) -> tuple[str, list[str]]:
    """Return the speculator for a shrunk model, and a sentence if it isn't the server's, which is `name`."""
    config = written(model) if isinstance(model, str) else model
    if name and (name != "mtp" or not config or has_mtp_head(config)):
        return name, []
    return "eagle", [
        "Model state was audited with an EAGLE head, as the server's drafter has no shrunk copy."
    ]


def size(settings: Mapping[str, Any], name: str, usual: int) -> int:
    """Return a setting that is a count. `usual` stands for one that only a checkpoint could give."""
    value = settings.get(name) or usual
    if not isinstance(value, int) or not 0 < value <= limits.WINDOW:
        message = f"--serve: {name} won't do. Give a number from 1 to {limits.WINDOW}."
        raise InputError(message, code="input.serve.size", setting=name)
    return value


def logits_dtype(flag: object, of_model: str | None, for_float32: str) -> str:
    """Return the dtype that a flag sets, or else the model's. An engine serves float32 weights in 16 bits."""
    if chosen := _DTYPES.get(str(flag)):
        return chosen
    return of_model if of_model in ("float16", "bfloat16") else for_float32


def flag_of(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def written_line(start: str, flags: Mapping[str, Any], environment: Mapping[str, str]) -> str:
    """Write a launch line with these flags. Those whose value is None, False or empty are left out."""
    words = []
    for name, value in flags.items():
        if value is True:
            words.append(flag_of(name))
        elif value is not False and value not in (None, {}):
            words += [flag_of(name), value if isinstance(value, str) else json.dumps(value)]
    variables = (f"{name}={shlex.quote(value)}" for name, value in environment.items())
    return " ".join([*variables, start, shlex.join(words)])


def shown_name(model: object) -> str:
    """Return a model's name as a report may show it."""
    return model if isinstance(model, str) and is_plain(model) else "/unknown/model"


def _decoded(word: str) -> Any:
    with suppress(ValueError, RecursionError):
        return json.loads(word)
    return word
