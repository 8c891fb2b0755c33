"""Defines a case and a suite once they are loaded: names resolved, defaults applied, and all frozen."""

from dataclasses import dataclass, field
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self, get_args

from pydantic import BeforeValidator, Field, TypeAdapter, create_model, model_validator

from draftaudit.cases import limits
from draftaudit.cases.drafters import ScheduledWindow
from draftaudit.cases.engine import SHRUNK_TOKENS, EngineSpec
from draftaudit.cases.fields import (
    Integer,
    Name,
    NoDecimalCommas,
    Number,
    Part,
    Positive,
    Some,
    Token,
    Tokens,
    by_kind,
    listed,
)
from draftaudit.cases.parsing.document import Place
from draftaudit.cases.parsing.mistakes import Mistake
from draftaudit.cases.parts import (
    FixedProposal,
    ProposalSpec,
    TargetSpec,
    VerifierSpec,
    WindowSpec,
    from_integer,
)
from draftaudit.cases.sampling import NamesTokens, Parameters, history_read, notes_on
from draftaudit.cases.trees import TreeProposal
from draftaudit.omissions import Omission
from draftaudit.registry import CheckName

Method = Literal["standard", "block"]
LogprobsMode = Literal["raw", "processed"]
TopLogprobs = int | tuple[int, ...] | None
"""What a request wants with each logprob: that many of the likeliest tokens, or these. None: no logprobs."""
Probe = Literal["forced-draws", "zero-q", "equal-q", "nan-row", "empty-row", "replay"]
PROBES: tuple[Probe, ...] = get_args(Probe)

Trials = Annotated[Positive, Field(le=limits.TRIALS)]
TargetKey = Annotated[TargetSpec, by_kind(TargetSpec, "markov")]
ProposalKey = Annotated[ProposalSpec, by_kind(ProposalSpec)]
WindowKey = Annotated[WindowSpec, by_kind(WindowSpec, "fixed"), BeforeValidator(from_integer)]


_YES, _NO = ("true", "yes", "on"), ("false", "no", "off")


def _probes(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return value
    word = str(value).lower()
    return PROBES if word in (*_YES, "all") else () if word in _NO else [value]


def _paired(value: Any) -> Any:
    word = str(value).lower()
    return "auto" if word in _YES else False if word in _NO else value


def _names_its_checks(expect: Any) -> Any:
    if isinstance(expect, str) and expect.lower() == "fail":
        raise Mistake("name the checks that must fail, as in `expect: {fail: [law]}`.")
    return expect


class Prompt(Part):
    """Gives the last token of the prompt, and its position. The tokens before it are the same token."""

    token: Token = 0
    position: Annotated[Token, Field(le=limits.POSITION)] = 37


class Vocabulary(Part):
    """Places the toy in a larger vocabulary. Every other token has logit -inf."""

    size: Tokens
    ids: tuple[Token, ...] | None = None
    """The id of each of the toy's tokens, ascending. By default they straddle tile boundaries."""

    @model_validator(mode="after")
    def _ids_fit(self) -> Self:
        if any(low >= high for low, high in pairwise((*(self.ids or ()), self.size))):
            raise Mistake(f"the ids must ascend, and stay below the size, {self.size}. Correct them.", "ids")
        return self


class SteppedSeeds(Part):
    """Gives trial i the seed first + i * step."""

    first: Integer = 0
    step: Integer = 1


class Expectation(Part):
    """Makes a case a negative control: every check named must fail."""

    fail: Some[CheckName]


def _top_logprobs(value: Any) -> TopLogprobs:
    """Validate a count or a list of tokens by its shape, so that an error is about the form meant."""
    if isinstance(value, list | tuple):
        return tuple(dict.fromkeys(TypeAdapter(Some[Token]).validate_python(value)))
    return None if value is None else TypeAdapter(Token).validate_python(value)


def _sampling_key(name: str) -> Any:
    """Return the type and default of a sampling key, which takes one value or one for each kind."""
    off, value = Parameters._field_defaults[name], Parameters.__annotations__[name]
    one_or_many = BeforeValidator(
        partial(listed, depth=sum(note.lists for note in notes_on(name, NamesTokens)))
    )
    mix = Annotated[tuple[value, ...], Field(min_length=1, max_length=limits.MIX), one_or_many]  # type: ignore[valid-type]
    return Annotated[mix, NoDecimalCommas] if isinstance(off, float) else mix, (off,)


if TYPE_CHECKING:
    SamplingKeys = Part
else:
    SamplingKeys = create_model(
        "SamplingKeys", __base__=Part, **{name: _sampling_key(name) for name in Parameters._fields}
    )


_DRAFTS = {"fixed": {"kind": "fixed", "next": [0]}, "sampled": {"kind": "power", "power": 1}}
"""What stands for a toy's table of drafts with a shrunk model, whose drafter is greedy or samples."""
_OF_A_SHRUNK_MODEL = {"target": {"kind": "zipf", "tokens": SHRUNK_TOKENS}, "logprobs": "raw", "trials": 4}
"""The target only gives the number of tokens, and the trials only show that the engine serves."""


class Case(SamplingKeys):
    name: Name
    verifier: VerifierSpec
    target: TargetKey
    proposal: ProposalKey
    window: WindowKey
    method: Method = "standard"
    length: Annotated[Positive, Field(le=limits.LENGTH)] = 4
    """How many tokens of each trial count for the law."""
    prompt: Prompt = Prompt()

    dtype: Literal["float32", "float16", "bfloat16"] = "float32"
    logit_shift: Annotated[Number, Field(ge=-1e6, le=1e6)] = 0.0
    """A constant added to the raw logits of the target and of a table proposal."""
    vocabulary: Vocabulary | None = None
    q_padding: Annotated[Token, Field(le=limits.VOCABULARY)] = 0
    """Extra columns in each row of the verifier's q cache."""
    q_lacks: Token = 0
    """How many of the target's last tokens the draft model lacks. The engine then gets a narrower q."""
    logit_padding: Annotated[Token, Field(le=limits.VOCABULARY)] = 0
    """Extra columns in each row of the tensor that the target's logits are a slice of."""
    logprobs: LogprobsMode | None = None
    """Ask for the tokens' log-probabilities, before or after the sampling parameters, and check them."""
    top_logprobs: Annotated[
        Some[Annotated[TopLogprobs, BeforeValidator(_top_logprobs)]], Field(max_length=limits.MIX)
    ] = (2,)
    """What each trial in turn asks for."""
    seeds: Literal["random", "each-round", "none"] | SteppedSeeds = "random"
    batch: Annotated[Positive, Field(le=limits.BATCH)] | None = None
    """Requests in one call of the verifier. By default, as many as suit the backend."""
    autotune: Positive | None = None
    """Which configuration of `@triton.autotune` to take, from 1. By default each gets a case of its own."""
    engine: EngineSpec | None = None
    """The settings for an adapter that runs the engine's own loop."""

    trials: Trials | Literal["auto"] = "auto"
    max_trials: Trials = 100_000_000
    """The number of trials at which `trials: auto` gives up."""
    calls: Annotated[Positive, Field(le=limits.CALLS)] | None = None
    """How many small calls the `calls` check makes. By default 128 to 4,096, as the trials grow."""
    tolerance: Annotated[Number, Field(gt=0, le=1)] = 0.05
    """The largest bias bound that still passes."""
    paired: Annotated[
        Literal["auto", False] | Annotated[Number, Field(gt=0, le=1)], BeforeValidator(_paired)
    ] = "auto"
    """Pair the verifier with an exact sampler where possible; or never; or until this bound is reached."""
    paired_tolerance: Annotated[Number, Field(gt=0, le=1)] | None = None
    """A paired bound at which `trials: auto` stops and passes, though `bias_bound` is above `tolerance`."""
    studies: Literal["always", "new-paths"] = "always"
    """With `new-paths`, the case isn't replayed and inspected if earlier cases were, on the same code."""
    quick: bool = False
    """Whether `--quick` runs the case."""
    probes: Annotated[tuple[Probe, ...], BeforeValidator(_probes)] = ()
    optional: bool = False
    """Leave the case out, and say so, if the verifier doesn't support it."""
    adapt: bool = False
    """Switch off the features that the verifier lacks, and run with the rest."""
    expect: Annotated[Literal["pass"] | Expectation, BeforeValidator(_names_its_checks)] = "pass"

    @model_validator(mode="before")
    @classmethod
    def _suits_a_shrunk_model(cls, keys: Any) -> Any:
        """Fill in the keys that a shrunk model has no use for. Its `proposal` says only how drafts come."""
        engine = keys.get("engine") if isinstance(keys, dict) else None
        model = engine.get("model", "toy") if isinstance(engine, dict) else getattr(engine, "model", "toy")
        if str(model).lower() == "toy":
            return keys
        has_delta_rule = "linear_attention" in str(model) or str(model).lower() == "hybrid"
        dtype = "float16" if has_delta_rule else "float32"  # engines have its kernels only in 16 bits
        proposal = keys.get("proposal", _DRAFTS["fixed"])
        kind = proposal.get("kind") if isinstance(proposal, dict) else getattr(proposal, "kind", None)
        drafts = {"proposal": _DRAFTS.get(str(kind), proposal)}
        return {"window": 3, "dtype": dtype} | keys | drafts | _OF_A_SHRUNK_MODEL

    @model_validator(mode="after")
    def _lists_agree(self) -> Self:
        lengths = {name: len(getattr(self, name)) for name in Parameters._fields}
        longest = max(lengths, key=lambda name: lengths[name])
        for name, length in lengths.items():
            if length not in (1, lengths[longest]):
                message = f"this list has {length} values and {longest} has {lengths[longest]}."
                raise Mistake(f"{message} Give one value for each kind of request, or one for all.", name)
        return self

    @property
    def mix(self) -> tuple[Parameters, ...]:
        """The sampling parameters of each kind of request. Trial i is of kind i modulo their number."""
        columns = [getattr(self, name) for name in Parameters._fields]
        kinds = max(len(column) for column in columns)
        return tuple(Parameters(*(column[k % len(column)] for column in columns)) for k in range(kinds))

    @property
    def wanted_logprobs(self) -> tuple[TopLogprobs, ...]:
        """The logprobs that trials ask for, in turn. No count exceeds the number of the target's tokens."""
        tops = self.top_logprobs if self.logprobs else (None,)
        return tuple(min(top, self.target.tokens) if isinstance(top, int) else top for top in tops)

    @property
    def mode(self) -> str:
        drafts = "greedy" if self.greedy else "sampled drafts" if self.has_q else "fixed drafts"
        return f"{'tree' if self.is_tree else self.method} verification, {drafts}"

    @property
    def is_shrunk(self) -> bool:
        """Whether the target is a shrunk model. Such a case has no exact law."""
        return bool(self.engine and self.engine.model != "toy")

    @property
    def is_tree(self) -> bool:
        return isinstance(self.proposal, TreeProposal)

    @property
    def group(self) -> int:
        """The number of consecutive trials that share a window budget, and so depend on each other."""
        return self.window.group if isinstance(self.window, ScheduledWindow) else 1

    @property
    def vocabulary_size(self) -> int:
        return self.vocabulary.size if self.vocabulary else self.target.tokens

    @property
    def greedy(self) -> bool:
        return not any(kind.temperature for kind in self.mix)

    @property
    def penalised(self) -> bool:
        return history_read(self.mix).counts > 0

    @property
    def has_q(self) -> bool:
        if isinstance(self.proposal, TreeProposal):
            return getattr(self.proposal, "siblings", "top") != "top"
        return not (isinstance(self.proposal, FixedProposal) or getattr(self.proposal, "greedy", False))

    @property
    def engine_noise(self) -> bool:
        return getattr(self.proposal, "noise", None) == "engine"


@dataclass(frozen=True)
class Suite:
    path: Path
    alpha: float
    cases: tuple[Case, ...]
    places: dict[str, Place]
    """Where each case was written, by its name."""
    notes: tuple[str, ...] = ()
    """What the loader mended, such as rows that missed 1 by rounding."""
    omissions: tuple[Omission, ...] = ()
    """What is already known not to be audited, such as a server's setting that can't be honoured."""
    battery: frozenset[str] = frozenset()
    """The names of the battery's cases that have their shipped sizes, which the planner may reduce."""
    extra: frozenset[str] = frozenset()
    """The names of the cases that came with the battery but have a slower driver. Some flags drop them."""
    vetted: frozenset[str] = frozenset()
    """The names of the cases that are just as they were shipped, so that their laws need no validation."""
    command: tuple[str, ...] = ()
    """The words after the program's name that run this suite. By default, its path."""
    commits: dict[str, str] = field(default_factory=dict)
    """Each git source that has been looked up, and the same named by its commit."""
