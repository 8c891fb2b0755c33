"""The adapter for a function of the user's own. docs/own-kernel.md gives its signature."""

import inspect
from collections.abc import Callable, Sequence
from types import ModuleType
from typing import TYPE_CHECKING, Any, NamedTuple, get_args

from draftaudit.cases.fields import Part
from draftaudit.cases.parts import Rule
from draftaudit.errors import SourceError, Unsupported
from draftaudit.sources.source import Source
from draftaudit.verifiers.base import BaseAdapter
from draftaudit.verifiers.traits import Setup

if TYPE_CHECKING:
    from draftaudit.verifiers.protocol import Verifier

VERIFY_ARGUMENTS = (
    *("target_probs", "target_logits", "draft_tokens", "draft_probs", "draft_logits"),
    *("depths", "temperature", "seeds", "positions", "method"),
)
SAMPLER = "sample_draft"
SAMPLER_ARGUMENTS = ("draft_probs", "draft_logits", "temperature", "seeds", "positions", "step")


class Callee(NamedTuple):
    """A function of the user's, and the arguments that it asks for by naming them."""

    name: str
    function: Callable[..., Any]
    parameters: dict[str, inspect.Parameter]
    source: Source
    module: ModuleType

    def takes(self, *names: str) -> bool:
        return any(name in self.parameters for name in names)


class Function(BaseAdapter):
    class Options(Part):
        function: str = "verify"
        """The name of the function in the file."""

    takes = "file"

    def __init__(self, source: Source, options: Options) -> None:
        super().__init__(source, options)
        self._verify = _callee(source, options.function, VERIFY_ARGUMENTS)
        if not (self._verify.takes("draft_tokens") and self._verify.takes("target_probs", "target_logits")):
            raise SourceError(
                f"{self._verify.name} must take `draft_tokens`, and `target_probs` or `target_logits`."
            )
        self._rule: Any = getattr(self._verify.function, "rule", "ratio")
        if self._rule not in get_args(Rule):
            raise SourceError(
                f"{self._verify.name}.rule is {self._rule!r}. Choose from: {', '.join(get_args(Rule))}."
            )
        has_sampler = hasattr(source.module(str(source.entry)), SAMPLER)
        self._sampler = _callee(source, SAMPLER, SAMPLER_ARGUMENTS) if has_sampler else None

    def start(self, setup: Setup) -> "Verifier":
        from draftaudit.verifiers.adapters._function import FunctionVerifier

        verify = self._verify
        if setup.method != "standard" and not verify.takes("method"):
            raise Unsupported(f"{verify.name} takes no `method`, so it is audited as standard verification")
        if setup.has_q and self._rule == "ratio" and not verify.takes("draft_probs", "draft_logits"):
            raise Unsupported(f"{verify.name} takes neither `draft_probs` nor `draft_logits`")
        if (setup.ragged or setup.dead_rows) and not verify.takes("depths"):
            raise Unsupported(f"{verify.name} takes no `depths`, so its window is fixed")
        if setup.engine_noise and not self._sampler:
            raise Unsupported(f"{self.source.entry} has no draft sampler, `{SAMPLER}`")
        return FunctionVerifier(setup, verify, self._sampler, self._rule)


def _callee(source: Source, name: str, offered: Sequence[str]) -> Callee:
    file = str(source.entry)
    module, label = source.module(file), f"{file}:{name}"
    if not hasattr(module, name.partition(".")[0]):
        own = [key for key, value in vars(module).items() if inspect.isfunction(value)]
        raise SourceError(f"{file} has no function {name!r}. It has: {', '.join(own) or 'none'}.")
    function = source.require(file, name)
    if hasattr(function, "arg_names"):
        raise SourceError(f"{label} is a Triton kernel. Name the Python function that launches it.")
    if not callable(function):
        raise SourceError(f"{label} isn't a function.")
    parameters = inspect.signature(function).parameters
    for key, parameter in parameters.items():
        optional = parameter.default is not parameter.empty or parameter.kind.name.startswith("VAR_")
        if key not in offered and not optional:
            raise SourceError(
                f"{label} takes {key!r}, which draftaudit can't supply. "
                f"Give it a default, or choose from: {', '.join(offered)}."
            )
        if key in offered and parameter.kind is parameter.POSITIONAL_ONLY:
            raise SourceError(f"{label} must take {key!r} by name. Remove the `/` from its signature.")
    return Callee(
        label, function, {key: parameters[key] for key in offered if key in parameters}, source, module
    )


ADAPTER = Function
