"""Turns a round into the arguments that a user's function names, and its answer into an outcome."""

import inspect
import re
import traceback
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from types import ModuleType
from typing import Any, NamedTuple, get_args

import torch
from torch import Tensor

from draftaudit.backends.swallowed import despite_except
from draftaudit.cases.parts import Rule
from draftaudit.engines.function import Function
from draftaudit.engines.function.extensions import loading_extensions
from draftaudit.errors import ContractBreach, SourceError, Unsupported
from draftaudit.rounds import Outcome, Requests, Round
from draftaudit.sources.source import Source
from draftaudit.verifiers.base import VERSION_1
from draftaudit.verifiers.shared import (
    APPLIED,
    apply_sampling,
    kept_generators,
    left_alone,
    parameters_in_use,
    parents_of,
    reseed,
)
from draftaudit.verifiers.traits import Setup, Traits

Offers = Mapping[str, Callable[[], Any]]
"""How to make each argument. Only those that the function names are made."""


VERIFY_ARGUMENTS = (
    *("target_probs", "target_logits", "draft_tokens", "draft_probs", "draft_logits"),
    *("depths", "temperature", "seeds", "positions", "method", "parents", "siblings"),
)


SAMPLER = "sample_draft"


SAMPLER_ARGUMENTS = ("draft_probs", "draft_logits", "temperature", "seeds", "positions", "step")


class Callee(NamedTuple):
    """Holds a function of the user's, and the arguments that it asks for by naming them."""

    name: str
    function: Callable[..., Any]
    parameters: dict[str, inspect.Parameter]
    source: Source
    module: ModuleType

    def takes(self, *names: str) -> bool:
        return any(name in self.parameters for name in names)


class FunctionAdapter(Function):
    # `start` narrows these by the signature, and says what to add to it.
    supported_features = VERSION_1 | APPLIED | {"trees", "sampled_siblings"}

    def __init__(self, source: Source, options: Function.Options) -> None:
        super().__init__(source, options)
        with loading_extensions(source), despite_except():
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

    def start(self, setup: Setup) -> "FunctionVerifier":
        verify = self._verify
        if setup.method != "standard" and not verify.takes("method"):
            message = f"{verify.name} takes no `method`, so it is audited as standard verification"
            raise Unsupported(message, feature="block")
        if setup.has_q and self._rule == "ratio" and not verify.takes("draft_probs", "draft_logits"):
            message = f"{verify.name} takes neither `draft_probs` nor `draft_logits`"
            raise Unsupported(message, feature="sampled_drafts")
        if setup.siblings and not verify.takes("parents"):
            raise Unsupported(f"{verify.name} takes no `parents`, so it is audited on chains")
        if setup.siblings and setup.has_q and self._rule == "ratio" and not verify.takes("siblings"):
            raise Unsupported(f"{verify.name} takes no `siblings`, so it isn't told how they were sampled")
        if (setup.ragged or setup.dead_rows) and not verify.takes("depths"):
            raise Unsupported(f"{verify.name} takes no `depths`, so its window is fixed", feature="ragged")
        if setup.engine_noise and not self._sampler:
            raise Unsupported(
                f"{self.source.entry} has no draft sampler, `{SAMPLER}`", feature="engine_noise"
            )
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


class FunctionVerifier:
    def __init__(self, setup: Setup, verify: Callee, sampler: Callee | None, rule: Rule) -> None:
        self._setup, self._verify, self._sampler = setup, verify, sampler
        self._greedy = any(parameters.temperature == 0 for parameters in setup.mix)
        shape = (setup.slots * setup.engine_q, setup.window, setup.vocabulary)
        self._drafted_from = torch.zeros(shape, device=setup.device)
        applied_by = dict.fromkeys(parameters_in_use(setup), "draftaudit")
        if "temperature" in applied_by and verify.takes("temperature") and verify.takes("target_logits"):
            applied_by["temperature"] = verify.name
        # Every worker would replay the same stream. Seeding for each call would hide a generator that sticks.
        reseed(kept_generators(vars(verify.module).values()))
        self.traits = Traits(
            keyed=verify.takes("seeds") and getattr(verify.function, "keyed", True),
            rule=rule,
            slow=getattr(verify.function, "slow", False),
            applied_by=applied_by,
            not_run=(f"the code that calls {verify.name} in production",),
        )

    def draft(self, requests: Requests, logits: Tensor, step: int) -> Tensor:
        sampler = self._sampler
        assert sampler, "the adapter refuses engine noise without a sampler"
        if self._setup.engine_q:
            self._drafted_from[requests.slot, step] = logits.float()
        tempered = partial(self._tempered, logits, requests)
        offers = {
            "draft_probs": lambda: tempered().softmax(-1),
            "draft_logits": logits.float if sampler.takes("temperature") else tempered,
            "step": lambda: step,
        }
        return _integers(self._call(sampler, requests, offers), requests.seed, sampler, "the drafts")

    def verify(self, round: Round) -> Outcome:
        verify, requests = self._verify, round.requests
        if self._setup.engine_q:
            round = round._replace(draft_logits=self._drafted_from[requests.slot])
        # A function that is told the temperature divides its logits by it.
        raw = verify.takes("temperature")
        offers: dict[str, Callable[[], Any]] = {
            "target_probs": lambda: self._argmax_if_greedy(apply_sampling(round), requests).softmax(-1),
            "target_logits": lambda: (
                apply_sampling(round, temperature=False)
                if raw
                else self._argmax_if_greedy(apply_sampling(round), requests)
            ),
            "draft_tokens": lambda: round.draft_tokens,
            "draft_probs": lambda: self._draft_logits(round, raw=False).softmax(-1),
            "draft_logits": lambda: self._draft_logits(round, raw),
            "depths": lambda: round.window.depth,
            "method": lambda: self._setup.method,
            "parents": lambda: parents_of(round),
            "siblings": lambda: self._setup.siblings or "with-replacement",
        }
        for name in ("draft_probs", "draft_logits"):
            if round.draft_logits is None and verify.takes(name) and verify.parameters[name].default is None:
                offers[name] = lambda: None

        try:
            answer = self._call(verify, requests, offers)
        except NotImplementedError as error:
            if not self._declines_method(error, requests, offers):
                raise
            raise Unsupported(f"{verify.name} says: {str(error) or 'not implemented'}") from error
        tokens, counts = answer if isinstance(answer, tuple) and len(answer) == 2 else (answer, None)
        tokens = _integers(tokens, round.target_logits[..., 0], verify, "tokens")
        if counts is None:
            return Outcome(tokens, (tokens != -1).sum(1))
        return Outcome(tokens, _integers(counts, requests.seed, verify, "counts"))

    def _call(self, callee: Callee, requests: Requests, offers: Offers) -> Any:
        offers = {
            "temperature": lambda: requests.sampling.temperature,
            "seeds": lambda: requests.seed,
            "positions": lambda: requests.start,
            **offers,
        }
        arguments = {name: _own_copy(offers[name]()) for name in callee.parameters}
        with left_alone(self._setup, arguments), callee.source.running(), loading_extensions(callee.source):
            return callee.function(**arguments)

    def _declines_method(self, error: NotImplementedError, requests: Requests, offers: Offers) -> bool:
        """Return whether the function lacks the case's method: it raised, and it plays the other method."""
        verify, raiser = self._verify, traceback.extract_tb(error.__traceback__)[-1]
        # torch raises it too, for a dtype that an op lacks.
        is_own = verify.source.relative(raiser.filename) and re.search(r"\braise\b", raiser.line or "")
        if not (is_own and verify.takes("method")):
            return False
        other = "block" if self._setup.method == "standard" else "standard"
        try:
            self._call(verify, requests, {**offers, "method": lambda: other})
        except NotImplementedError:
            return False
        return True

    def _draft_logits(self, round: Round, raw: bool) -> Tensor:
        if round.draft_logits is None:
            return _only(round.draft_tokens.clamp(min=0), self._setup.vocabulary)
        return round.draft_logits.float() if raw else self._tempered(round.draft_logits, round.requests)

    def _tempered(self, logits: Tensor, requests: Requests) -> Tensor:
        temperature = _by_request(requests.sampling.temperature, logits)
        return self._argmax_if_greedy(logits.float() / temperature.masked_fill(temperature == 0, 1), requests)

    def _argmax_if_greedy(self, logits: Tensor, requests: Requests) -> Tensor:
        if not self._greedy:
            return logits
        greedy = _by_request(requests.sampling.temperature == 0, logits)
        return torch.where(greedy, _only(logits.argmax(-1), logits.shape[-1]), logits)


def _only(tokens: Tensor, vocabulary: int) -> Tensor:
    """Return the logits [..., V] that allow nothing but `tokens` [...]."""
    logits = torch.full((*tokens.shape, vocabulary), -torch.inf, device=tokens.device)
    return logits.scatter_(-1, tokens[..., None], 0.0)


def _by_request(values: Tensor, logits: Tensor) -> Tensor:
    return values.view(-1, *[1] * (logits.ndim - 1))


def _own_copy(value: Any) -> Any:
    return value.clone(memory_format=torch.contiguous_format) if isinstance(value, Tensor) else value


def _integers(value: Any, like: Tensor, callee: Callee, what: str) -> Tensor:
    """Return the answer as an int64 tensor, with the shape and the device of `like`."""
    shape = like.shape
    wanted = f"{callee.name} must return {what} as integers of shape {list(shape)}"
    try:
        tensor = torch.as_tensor(value, device=like.device)
    except (TypeError, ValueError, RuntimeError):
        raise ContractBreach(
            f"{wanted}, but returned {type(value).__name__}", code="contract.shape"
        ) from None
    if tensor.shape != shape or tensor.is_floating_point():
        raise ContractBreach(
            f"{wanted}, but returned {tensor.dtype} of shape {list(tensor.shape)}", code="contract.shape"
        )
    return tensor.long()
