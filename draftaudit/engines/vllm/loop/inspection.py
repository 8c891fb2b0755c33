"""Boots vLLM until its model runner has loaded, and answers questions on the objects that the runner made.

It is an `EngineModule`, so only vLLM's own process imports it. `runner.py` asks the questions.
"""

import dataclasses
import enum
import functools
import inspect
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from types import CodeType, SimpleNamespace
from typing import Any

import torch

from draftaudit.engines.vllm.answers import ARGUMENTS, MODULE, PARTS, USUAL, Answer, Function, ObjectPath
from draftaudit.engines.vllm.loop import RUNNER, platform
from draftaudit.loop.messages import BootSettings, Question
from draftaudit.sources import whole_engine

load = functools.partial(platform.load_with, platform.V2_RUNNER)

_AHEAD = 3  # levels of attributes that come along with an object, to spare later questions
_called: dict[int, CodeType] = {}


class _RunnerLoaded(BaseException):
    """Ends the boot, since nothing after that point makes a sampler."""


def boot(settings: BootSettings, folder: Path) -> "InspectedRunner":
    from vllm.v1.worker.gpu import model_runner

    sys.settrace(_note_call)
    arguments: dict[int, dict[str, Any]] = {}
    for owner in list(vars(model_runner).values()):
        if isinstance(owner, type) and owner.__module__.startswith("vllm.") and "__init__" in vars(owner):
            _record_arguments(owner, arguments)
    load_model = model_runner.GPUModelRunner.load_model

    def load_and_stop(runner: Any, *args: Any, **kwargs: Any) -> None:
        load_model(runner, *args, **kwargs)
        raise _RunnerLoaded(runner)

    model_runner.GPUModelRunner.load_model = load_and_stop
    os.environ[RUNNER] = "1"
    try:
        platform.boot(settings._replace(graphs=False), folder)
    except _RunnerLoaded as loaded:
        return InspectedRunner(loaded.args[0], model_runner, arguments)
    raise RuntimeError("the engine started without its V2 model runner")


def _note_call(frame: Any, event: str, argument: object) -> None:
    _called[id(frame.f_code)] = frame.f_code  # by its id, as the hash of a code object is slow


def _record_arguments(owner: Any, arguments: dict[int, dict[str, Any]]) -> None:
    """Have the class note, by the id of each object, the arguments with which it was made."""
    original = owner.__init__

    @functools.wraps(original)
    def recording(self: object, *args: Any, **kwargs: Any) -> None:
        original(self, *args, **kwargs)
        call = inspect.signature(original).bind(self, *args, **kwargs)
        named = dict(list(call.arguments.items())[1:])
        for name, parameter in call.signature.parameters.items():
            if parameter.kind is parameter.VAR_KEYWORD:
                named |= named.pop(name, {})
        arguments[id(self)] = named

    owner.__init__ = recording


class InspectedRunner:
    """Describes the objects of a loaded model runner as plain data."""

    def __init__(self, runner: Any, module: Any, arguments: dict[int, dict[str, Any]]) -> None:
        self._runner, self._module, self._arguments = runner, module, arguments

    def answer(self, question: Question) -> tuple[dict[ObjectPath, Answer], dict[str, str], set[Function]]:
        """Describe the value at a path, with its attributes if it holds settings.

        Also return the files that have been loaded and the functions that have been called.
        """
        answers: dict[ObjectPath, Answer] = {}
        for path in (question.path, *USUAL):
            try:
                value = functools.reduce(self._step, path, self._runner)
            except AttributeError:
                answers[path] = Answer("absent")
            else:
                answers.update(self._described(path, value, _AHEAD))
        codes = list(_called.values())
        _called.clear()
        called = {(code.co_filename, code.co_qualname.partition(".<locals>")[0]) for code in codes}
        return answers, whole_engine.loaded, called

    def _step(self, owner: Any, step: Any) -> Any:
        if step == MODULE:
            return self._module
        if step == ARGUMENTS:
            if id(owner) not in self._arguments:
                raise AttributeError(step)
            return SimpleNamespace(**self._arguments[id(owner)])
        if isinstance(step, str):
            return getattr(owner, step)
        args, kwargs = step
        return owner(*args, **dict(kwargs))

    def _described(self, path: ObjectPath, value: Any, depth: int) -> Iterator[tuple[ObjectPath, Answer]]:
        answer = self._describe(value, is_root=len(path) == 1)
        yield path, answer
        if answer.kind == "object" and depth:
            for name, attribute in getattr(value, "__dict__", {}).items():
                yield from self._described((*path, name), attribute, depth - 1)

    def _describe(self, value: Any, is_root: bool) -> Answer:
        owner = type(value)
        if isinstance(value, enum.Enum):
            return Answer("named", (owner.__module__, f"{owner.__qualname__}.{value.name}"))
        if _is_plain(value):
            return Answer("value", value)
        if isinstance(value, torch.device):
            return Answer("device")
        if inspect.ismethod(value):
            return Answer("method")
        if isinstance(value, type) or inspect.isfunction(value):
            return Answer("named", (value.__module__, value.__qualname__))
        holds_settings = dataclasses.is_dataclass(owner) or owner.__name__.endswith("Config")
        if is_root or holds_settings or owner is SimpleNamespace:
            return Answer("object", tuple(vars(value)) if owner is SimpleNamespace else owner.__name__)
        if part := next((name for name in PARTS if getattr(self._runner, name, None) is value), None):
            return Answer("part", part)
        return Answer("opaque", owner.__name__)


def _is_plain(value: Any) -> bool:
    """Return whether a value means the same in a process that hasn't imported the engine."""
    if type(value) in (list, tuple, set, frozenset):
        return all(map(_is_plain, value))
    if type(value) is dict:
        return all(map(_is_plain, value.items()))
    return type(value) in (type(None), bool, int, float, str, torch.dtype)
