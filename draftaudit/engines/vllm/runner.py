"""Makes the V2 runner's request state and samplers for a batch, in the way that the runner itself does.

The engine is booted twice, with sizes and modes that all differ. A value on which both boots agree is a
constant. One that follows a size or a mode is given the batch's own. For any other, the engine is booted with
the batch's own settings.
"""

import json
import pkgutil
from collections.abc import Mapping
from functools import partial
from typing import Any, NamedTuple

import torch

from draftaudit.backends.pretend_gpu import engine_device
from draftaudit.cases.schema import LogprobsMode
from draftaudit.engines.vllm import RunnerOptions, samples_drafts
from draftaudit.engines.vllm.answers import ARGUMENTS, MODULE, Q_CACHE, Answer, ObjectPath, RunnerAnswers
from draftaudit.engines.vllm.settings import method_name, rejection_methods
from draftaudit.errors import Misfit
from draftaudit.loop.messages import BootSettings
from draftaudit.loop.processes import WontBoot
from draftaudit.sources.source import Source
from draftaudit.verifiers.standins import Given


class Shape(NamedTuple):
    """Holds the sizes and modes of an engine that serves one setup."""

    slots: int
    vocabulary: int
    window: int
    context: int
    method: str
    """The release's own word."""
    sampled: bool
    logprobs: LogprobsMode
    dtype: str
    thinking_markers: tuple[tuple[int, ...], ...] = ()
    arguments: tuple[tuple[str, Any], ...] = ()
    """Further arguments of the engine, by name."""

    @property
    def tokens(self) -> int:
        """The most tokens in one step."""
        return max(self.slots * (self.window + 1), self.context)

    def quantities(self) -> tuple[object, ...]:
        """Return the values that the runner is likely to derive from these."""
        slots, window = self.slots, self.window
        return (
            *(slots, self.vocabulary, self.context, self.tokens, window, window + 1, slots * window),
            *(self.method, "probabilistic" if self.sampled else "greedy"),
            *(f"{self.logprobs}_logprobs", getattr(torch, self.dtype), *map(list, self.thinking_markers)),
        )


class BootedRunner:
    """Knows the parts of the runner from the engine's own boot. Raises `WontBoot` if there is none."""

    def __init__(self, source: Source, options: RunnerOptions) -> None:
        self._source, self._options = source, options
        self._answers, methods = RunnerAnswers(source), rejection_methods(source)
        first = Shape(61, 96, 3, 230, method_name(methods, "standard", True), True, "raw", "float32")
        method = "block" if "block" in methods else method_name(methods, "standard", False)
        second = Shape(1031, 50_000, 7, 4500, method, False, "processed", "bfloat16")
        self._references = self._as_chosen(first), self._as_chosen(second)
        self._booted_with, self._overlaid = options.speculative_config, {}
        self._boots: dict[Shape, BootSettings] = {}
        self.fields_read: set[str] = set()
        """The fields of `speculative_config` that the engine's code has read here."""
        try:
            self.part_class("sampler")
        except WontBoot:
            if not self._booted_with:
                raise
            # Such a field may be for another speculator than the one that is booted.
            self._booted_with, self._overlaid = {}, options.speculative_config
            self._references, self._boots = (first, second), {}
            self.part_class("sampler")
        self._answers.count_as_loaded()

    def part_class(self, part: str) -> Any:
        """Return the class of one of `PARTS`."""
        return self.value((part, "__class__"), self._references[0])

    def imported(self, name: str) -> Any:
        """Return a function or a class that the runner's module imports, wherever it is defined."""
        return self.value((MODULE, name), self._references[0])

    def q_cache_class(self) -> Any:
        """Return the class in which a speculator keeps q, or None if it keeps a plain tensor."""
        match self._ask(Q_CACHE, self._references[0])[0]:
            case Answer("named", (module, name)) if module.startswith("vllm."):
                return self._source.require(module, name)
        return None

    def arguments(self, part: str, shape: Shape, device: str, parts: Mapping[str, Any]) -> dict[str, Any]:
        """Return the arguments with which the runner makes a part. `parts` are those made already."""
        arguments = {}
        for name in self._expect(self._resolved((part, ARGUMENTS), shape), (part,)).detail:
            answer = self._resolved(path := (part, ARGUMENTS, name), shape)
            is_at_hand = answer.kind == "part" and answer.detail in parts
            arguments[name] = parts[answer.detail] if is_at_hand else self.value(path, shape, device)
        return arguments

    def speculator_attribute(self, name: str, shape: Shape) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        self._resolved(("speculator",), shape)  # which brings all its attributes in one answer
        return self.attribute(("speculator", name), shape, "cpu")

    def attribute(self, path: ObjectPath, shape: Shape, device: str) -> Any:
        """Return a value, or raise `AttributeError` as the engine's own object would."""
        if self._resolved(path[:-1], shape) == Answer("object", "SpeculativeConfig"):
            self.fields_read.add(path[-1])
            if path[-1] in self._overlaid:
                return self._overlaid[path[-1]]
        if self._resolved(path, shape).kind == "absent":
            raise AttributeError(f"{_spelt(path[:-1])} has no attribute {path[-1]!r}")
        return self.value(path, shape, device)

    def value(self, path: ObjectPath, shape: Shape, device: str = "cpu") -> Any:
        match self._expect(self._resolved(path, shape), path):
            case Answer("value", value):
                return value
            case Answer("device"):
                return engine_device(device)
            case Answer("named", (module, name)) if self._source.has(f"{module.partition('.')[0]}/"):
                return self._source.require(module, name)
            case Answer("named", (module, name)):
                return pkgutil.resolve_name(f"{module}:{name}")
            case Answer("method"):
                return partial(self._call, path, shape, device)
            case Answer("object", name):
                return _Settings(name, partial(self.attribute, shape=shape, device=device), path)
        raise Misfit(f"The engine uses {_spelt(path)}, which only its own loop can make.")

    def _call(self, path: ObjectPath, shape: Shape, device: str, /, *args: Any, **kwargs: Any) -> Any:
        if not all(isinstance(value, int | float | str | None) for value in (*args, *kwargs.values())):
            raise Misfit(f"The engine calls {_spelt(path)} with objects that only its own loop can make.")
        return self.value((*path, (args, tuple(kwargs.items()))), shape, device)

    def _expect(self, answer: Answer, path: ObjectPath) -> Answer:
        if answer.kind == "absent":
            raise Misfit(f"The model runner of {self._source.label} has no {_spelt(path)}.")
        return answer

    def _resolved(self, path: ObjectPath, shape: Shape) -> Answer:
        first, second = (reference._replace(arguments=shape.arguments) for reference in self._references)
        if shape.thinking_markers:
            first = first._replace(thinking_markers=((1,), (2, 3)))
            second = second._replace(thinking_markers=((4, 5), (6,)))
        one, other = self._ask(path, first, second)
        if one == other:
            return one
        for in_first, in_second, own in zip(*map(Shape.quantities, (first, second, shape)), strict=True):
            if (one, other) == (Answer("value", in_first), Answer("value", in_second)):
                return Answer("value", own)
        return self._ask(path, shape)[0]

    def _as_chosen(self, shape: Shape) -> Shape:
        """Return the shape with what the user's `speculative_config` settles."""
        chosen = self._options.speculative_config
        sampled = samples_drafts(chosen)
        return shape._replace(
            window=chosen.get("num_speculative_tokens", shape.window),
            method=chosen.get("rejection_sample_method", shape.method),
            sampled=shape.sampled if sampled is None else sampled,
        )

    def _ask(self, path: ObjectPath, *shapes: Shape) -> list[Answer]:
        self._boots |= {shape: self._boot_settings(shape) for shape in shapes if shape not in self._boots}
        return self._answers.ask(path, *(self._boots[shape] for shape in shapes))

    def _boot_settings(self, shape: Shape) -> BootSettings:
        arguments = {
            "max_num_seqs": shape.slots,
            "max_model_len": shape.context,
            "max_num_batched_tokens": shape.tokens,
            "speculative_config": {"rejection_sample_method": shape.method} | self._booted_with,
            **dict(shape.arguments),
        }
        if self._options.fp64_noise:
            arguments["use_fp64_gumbel"] = True
        return BootSettings(
            speculator="eagle",  # which every release has
            window=shape.window,
            method="standard",
            sampled=shape.sampled,
            vocabulary=shape.vocabulary,
            dtype=shape.dtype,
            scheduling="default",
            logprobs=shape.logprobs,
            scarce_memory=False,
            short_steps=False,
            thinking_markers=shape.thinking_markers,
            settings=json.dumps(arguments, sort_keys=True),
        )


class _Settings(Given):
    """Stands for one of the booted engine's configs, and has each attribute from there."""

    def __init__(self, what: str, fetch: Any, path: ObjectPath) -> None:
        super().__init__(what, _fetch=fetch, _path=path)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return vars(self).setdefault(name, self._fetch((*self._path, name)))


def _spelt(path: ObjectPath) -> str:
    steps = (
        f".{step}" if isinstance(step, str) else "()" for step in path if step not in (ARGUMENTS, MODULE)
    )
    return "".join(steps).lstrip(".")
