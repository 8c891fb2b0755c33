"""Reads the settings that a release of vLLM declares, and tells which of them no standard case sets."""

import ast
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from draftaudit.cases.sampling import THINKING
from draftaudit.errors import SourceError, Unsupported
from draftaudit.omissions import Omission
from draftaudit.sources.source import Source

_HOMES = {
    "SpeculativeConfig": ("vllm/config/speculative", "vllm/config"),
    "SamplingParams": ("vllm/sampling_params",),
}
_SAMPLING = "vllm/v1/worker/gpu/sample"
_LATER_FEATURES = {
    "thinking_budget": THINKING,
    "logprob_token_ids": ("chosen_logprobs",),
    "raw_logits": ("raw_logits",),
}
_NOT_AT_FIRST = {
    "enable_trace_replay": ("sampling_params", "trace_decode_token_ids is not supported with speculative"),
    "return_sampling_mask": ("config/vllm", "distribution replay does not support speculative"),
    "watermark_config": ("config/vllm", "deduplication is not supported with speculative"),
}
"""The arguments that came in without support for speculation, and where and how such a release says so."""


class Field(NamedTuple):
    """Describes a field of one of the engine's classes of settings, as its source declares it."""

    default: Any
    """None unless it is a literal."""
    choices: tuple[str, ...]
    """The words that its annotation allows."""


def declared(source: Source, owner: str) -> dict[str, Field]:
    """Return the fields of `SpeculativeConfig` or `SamplingParams`. The file is parsed, and not run."""
    paths = (home + end for home in _HOMES[owner] for end in (".py", "/__init__.py"))
    path = next(filter(source.has, paths), None)
    return _fields(source.read(path), path, owner) if path else {}


def rejection_methods(source: Source) -> tuple[str, ...]:
    """Return the values that `rejection_sample_method` may have.

    If they have moved out of sight, the usual ones are taken to be there, and their cases will tell.
    """
    fields = declared(source, "SpeculativeConfig")
    field = fields.get("rejection_sample_method")
    if fields and not field:
        return ("standard",)
    return field.choices if field and field.choices else ("standard", "block")


def method_name(methods: Collection[str], method: str, sampled: bool) -> str:
    """Return a release's word for a case's `method`. Early ones have a word for each kind of drafts."""
    if method == "standard" and "strict" in methods:
        return "probabilistic" if sampled else "strict"
    return method


def features_lacking(source: Source) -> set[str]:
    """Return the features of a case that this release's V2 runner doesn't have.

    A request's field may be older than the runner's support of it, so the sampler's code is asked. If that
    has moved, the feature is taken to be there, and its cases will tell.
    """
    lacking = set()
    if "block" not in rejection_methods(source):
        lacking |= {"block", "dead_rows"}  # the marker for dead rows came in with block verification
    if source.has(sampler := f"{_SAMPLING}/sampler.py"):
        for module, features in _LATER_FEATURES.items():
            if not source.has(f"{_SAMPLING}/{module}.py") and module.encode() not in source.original(sampler):
                lacking.update(features)
    return lacking


def require_arguments(source: Source, names: Iterable[str]) -> None:
    """Raise `Unsupported` if one of these arguments is too new for the release to speculate with."""
    for name in (name for name in names if name in _NOT_AT_FIRST):
        module, refusal = _NOT_AT_FIRST[name]
        if name not in _text(source, "engine/arg_utils") or refusal in _text(source, module):
            raise Unsupported(f"{source.label} doesn't fully support `{name}` with speculation")


def _text(source: Source, module: str) -> str:
    path = f"vllm/{module}.py"
    return source.original(path).decode(errors="replace") if source.has(path) else ""


def is_known(field: str) -> bool:
    """Return whether draftaudit knows this field of `SpeculativeConfig` from some release."""
    return any(field in names for names in _catalogue()["SpeculativeConfig"].values())


def is_harmless(field: str) -> bool:
    """Return whether this field of `SpeculativeConfig` only says which draft model to load, and where."""
    return field in _catalogue()["SpeculativeConfig"]["harmless"]


def unaudited(source: Source) -> Iterator[Omission]:
    """Name the settings and methods of a release that may bear on its output, and that no case sets."""
    new, old = [], []
    for owner, catalogue in _catalogue().items():
        for name in _settings(declared(source, owner)):
            if name in catalogue["unaudited"]:
                old.append(name)
            elif name not in catalogue["audited"] and name not in catalogue["harmless"]:
                new.append(name)
    remedy = "A suite can set a field of speculative_config in a verifier's options, or in `engine.settings`."
    if new:
        what = f"{source.label} has settings that are new to draftaudit, and aren't audited: {_list(new)}."
        yield Omission(kind="setting", cause="unsupported", what=what, remedy=remedy)
    if old:
        what = f"No standard case sets these settings of vLLM: {_list(old)}."
        yield Omission(kind="layer", cause="unsupported", what=what, remedy=remedy)


def _list(names: Iterable[str]) -> str:
    return ", ".join(sorted(names))


def _settings(fields: dict[str, Field]) -> Iterator[str]:
    """Yield each public field, and FIELD=WORD for each way of drafting or verifying."""
    for name, field in fields.items():
        if not name.startswith("_"):
            yield name
            if name.endswith("method"):  # MODEL_mtp only names a model's architecture
                yield from (f"{name}={word}" for word in field.choices if not word.endswith("_mtp"))


@cache
def _catalogue() -> dict[str, dict[str, list[str]]]:
    return yaml.safe_load(Path(__file__).with_suffix(".yaml").read_text())


@lru_cache(maxsize=8)
def _fields(text: str, path: str, owner: str) -> dict[str, Field]:
    try:
        module = ast.parse(text).body
    except SyntaxError as error:
        raise SourceError(f"Can't read {path}:{error.lineno}: {error.msg}") from None
    aliases = {ast.unparse(node.targets[0]): node.value for node in module if isinstance(node, ast.Assign)}
    body = next((node.body for node in module if isinstance(node, ast.ClassDef) and node.name == owner), [])
    return {
        ast.unparse(node.target): Field(_literal(node.value), tuple(_words(node.annotation, aliases)))
        for node in body
        if isinstance(node, ast.AnnAssign)
    }


def _words(annotation: ast.expr, aliases: dict[str, ast.expr]) -> Iterator[str]:
    for node in ast.walk(annotation):
        if isinstance(node, ast.Name) and node.id in aliases:
            yield from _words(aliases[node.id], aliases)
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            yield node.value


def _literal(value: ast.expr | None) -> Any:
    if isinstance(value, ast.Call):
        value = next((keyword.value for keyword in value.keywords if keyword.arg == "default"), None)
    with suppress(ValueError):
        return value and ast.literal_eval(value)
    return None
