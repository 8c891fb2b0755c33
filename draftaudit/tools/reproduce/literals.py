"""Writes the values that an engine was given as Python expressions, with the helpers of the template."""

import builtins
import dataclasses
import enum
import inspect
import json
import logging
import math
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from types import CodeType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from draftaudit.backends.pretend_gpu import engine_device
from draftaudit.errors import Misfit
from draftaudit.tools.reproduce.expressions import Bracketed, Expression, laid_out, prefixed
from draftaudit.verifiers.standins import Given

_MOST_NUMBERS, _DEEPEST = 2048, 12
_LIBRARIES = sys.stdlib_module_names | {"numpy", "torch", "triton"}


class Inexpressible(Exception):
    """Raised when a value can't be written as Python. The message names it."""


@dataclasses.dataclass
class LiteralWriter:
    module_of: Callable[[Any], str | None]
    """The name of the engine's module that defines a class or a function, if one does."""
    mentioned: set[str]
    """The names on the engine's lines that ran. Its objects lose their other attributes."""
    answers: Mapping[CodeType, list[Any]]
    """What the adapter's own functions returned to the engine."""
    seed: int | None = None
    late: bool = False
    """Name the engine's things in a way that imports them only when the expression is evaluated."""
    imports: set[tuple[str, str]] = dataclasses.field(default_factory=set)
    """Modules, each with a name in it, or with "" to import the module itself."""
    tables: list[Tensor] = dataclasses.field(default_factory=list)
    """The tensors of floats that have been written."""
    _depth: int = 0

    def write(self, value: Any, name: str = "") -> Expression:
        """Write a value. Only the `name` of its argument tells where a tensor would be on a GPU."""
        self._depth += 1
        try:
            if self._depth > _DEEPEST:
                raise Inexpressible("objects that refer to each other")
            return self._write(value, name)
        finally:
            self._depth -= 1

    def keywords(self, values: Mapping[str, Any], optional: bool = False) -> list[Expression]:
        """Write keyword arguments. If they are `optional`, those that can't be written are left out."""
        written = []
        for name, value in values.items():
            try:
                written.append(prefixed(f"{name}=", self.write(value, name)))
            except Inexpressible:
                if not optional:
                    raise
        return written

    def named(self, thing: Any) -> str:
        """Write the name of a class or a function, of the engine or of a library."""
        module, name = self.module_of(thing), getattr(thing, "__qualname__", "<")
        library = getattr(thing, "__module__", None) or ""
        if "<" in name or not (module or library.partition(".")[0] in _LIBRARIES):
            raise Inexpressible(name)
        if getattr(builtins, name, None) is thing or thing is SimpleNamespace:
            return name
        if getattr(torch, short := name.rpartition(".")[2], None) is thing:
            return f"torch.{short}"
        if module and self.late:
            return f'resolve_name("{module}:{name}")'
        self.imports.add((module or library, name.partition(".")[0]))
        return name

    def _write(self, value: Any, name: str) -> Expression:
        match value:
            case _ if value is engine_device("cpu") or isinstance(value, torch.device):
                return "DEVICE"
            case enum.Enum():
                return f"{self.named(type(value))}.{value.name}"
            case np.generic():
                return self._write(value.item(), name)
            case None | bool() | int() | float():
                return self._number(value)
            case str():
                return json.dumps(value)
            case torch.dtype():
                return str(value)
            case Tensor():
                return self._tensor(value.detach(), on_host="cpu" in name or "host" in name)
            case np.ndarray() if value.dtype.kind in "bif":
                return Bracketed("np.array(", [self._numbers(value), f"np.{value.dtype.type.__name__}"], ")")
            case tuple() if hasattr(value, "_asdict") and self.module_of(type(value)):
                return Bracketed(f"{self.named(type(value))}(", self.keywords(value._asdict()), ")")
            case list() | tuple():
                opening, closing = "[]" if isinstance(value, list) else "()"
                return Bracketed(opening, [self.write(item, name) for item in value], closing)
            case set() | frozenset():
                return Bracketed("set([", sorted(laid_out(self.write(item)) for item in value), "])")
            case dict():
                pairs = [prefixed(f"{laid_out(self.write(k))}: ", self.write(v)) for k, v in value.items()]
                return Bracketed("{", pairs, "}")
            case ModuleType() if value.__name__.partition(".")[0] in _LIBRARIES:
                self.imports.add((value.__name__, ""))
                return value.__name__
            case logging.Logger() | logging.LoggerAdapter():
                return "Mock()"
            case type() if issubclass(value, logging.LoggerAdapter):
                return "Mock()"
            case partial() if value.func is bool:
                return f"lambda: {value()}"
            case partial():
                items = [*map(self.write, (value.func, *value.args)), *self.keywords(value.keywords)]
                return Bracketed("partial(", items, ")")
            case type():
                return self.named(value)
            case _ if inspect.ismethod(value) and self.module_of(value.__func__):
                owner = self.write(value.__self__)
                assert isinstance(owner, Bracketed)
                return owner._replace(closing=f"{owner.closing}.{value.__name__}")
            case _ if inspect.isroutine(value):
                return self._function(value)
        return self._object(value)

    def _object(self, value: Any) -> Expression:
        owner = next(filter(self.module_of, type(value).__mro__), None)
        attributes = dict(getattr(value, "__dict__", {}))
        slots = (slot for base in type(value).__mro__ for slot in getattr(base, "__slots__", ()))
        for slot in slots:
            with suppress(AttributeError, Misfit):  # An adapter may have no value for it.
                attributes[slot] = getattr(value, slot)
        if isinstance(value, Given):
            attributes = {
                name: held for name, held in attributes.items() if name not in ("_what", "_lacking")
            }
        if isinstance(value, torch.nn.Module):
            attributes = {
                name: held for name, held in attributes.items() if name not in vars(torch.nn.Module())
            }
            attributes |= value._modules | value._buffers
        if owner and dataclasses.is_dataclass(owner):  # its fields may be read without being named
            kept = {name: held for name, held in attributes.items() if not _is_default(owner, name, held)}
        elif owner:
            kept = {name: held for name, held in attributes.items() if name in self.mentioned}
        elif isinstance(value, Given | SimpleNamespace):
            kept = attributes
        elif type(value).__module__.startswith("draftaudit."):
            kept = {
                name: getattr(value, name)
                for name in dir(value)
                if name in self.mentioned and name[:2] != "__"
            }
        else:
            raise Inexpressible(f"an object of the class {type(value).__name__}")
        items = self.keywords(kept, optional=True)
        return (
            Bracketed("make(", [self.named(owner), *items], ")")
            if owner
            else Bracketed("SimpleNamespace(", items, ")")
        )

    def _function(self, function: Any) -> Expression:
        """Write a function. One of the adapter's becomes its answer, if that is constant and no tensor."""
        if self.module_of(function) or not (function.__module__ or "").startswith("draftaudit."):
            return self.named(function)
        answers = self.answers.get(function.__code__, [])
        if not answers and function.__name__ == "<lambda>":
            parameters = inspect.signature(function).parameters.values()
            answers = [function()] if all(one.default is not one.empty for one in parameters) else []
        written = [self.write(answer) for answer in answers]
        if len(set(map(laid_out, written))) != 1 or "tensor(" in laid_out(written[0]):
            raise Inexpressible(f"the adapter's {function.__qualname__}")
        if inspect.iscoroutinefunction(function):
            return Bracketed("AsyncMock(", [prefixed("return_value=", written[0])], ")")
        return prefixed("lambda *_, **__: ", written[0])

    def _tensor(self, value: Tensor, on_host: bool) -> Expression:
        floats = value.is_floating_point()
        if floats and value.ndim:
            self.tables.append(value.clone())
        numbers = (value.float() if floats and value.dtype != torch.float64 else value).numpy()
        items = [self._numbers(numbers), str(value.dtype)]
        if on_host:
            items.append('"cpu"')
        if value.is_contiguous() or 0 in value.stride():
            return Bracketed("tensor(", items, ")")
        return Bracketed("strided(", [Bracketed("tensor(", items, ")"), str(value.stride())], ")")

    def _numbers(self, array: np.ndarray) -> Expression:
        if array.ndim == 0:
            return self._number(float(str(array)) if array.dtype.kind == "f" else array.item())
        if array.size == 0:
            return f"np.zeros({array.shape})"
        if array.size > 8 and len(np.unique(array)) == 1:
            return f"np.full({array.shape}, {laid_out(self._numbers(np.asarray(array.flat[0])))})"
        if array.size > _MOST_NUMBERS:
            raise Inexpressible(f"a tensor of {array.size:,} numbers")
        return Bracketed("[", [self._numbers(np.asarray(row)) for row in array], "]")

    def _number(self, value: float | None) -> str:
        if isinstance(value, float) and not math.isfinite(value):
            return f"math.{value}".replace("math.-", "-math.")
        return "seed" if self.seed is not None and value == self.seed else repr(value)


def _is_default(owner: Any, name: str, value: Any) -> bool:
    default = getattr(owner, name, dataclasses.MISSING)
    return type(value) is type(default) and isinstance(value, int | float | str | None) and value == default
