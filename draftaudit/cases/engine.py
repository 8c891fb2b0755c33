"""Defines a case's `engine` key: the settings of an engine's own loop, and the events that it must have."""

import json
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self, get_args

from pydantic import BeforeValidator, Field, create_model, model_validator

from draftaudit.cases.fields import FreeForm, Part, Positive, Token, listed
from draftaudit.cases.parsing.mistakes import Mistake, unknown
from draftaudit.cases.sampling import Parameters

EngineEvent = Literal[
    "reused-slot",
    "preemption",
    "chunked-prefill",
    "cached-prefix",
    "overlap",
    "abort",
    "length-in-round",
    "stop-in-round",
    "stop-string-in-round",
    "min-tokens-in-round",
    "budget-in-round",
    "late-arrival",
    "lone-request",
    "sat-out",
    "no-drafts",
    "one-token-prompt",
    "one-token-tail",
    "full-context",
    "graph-replay",
]
OF_PROMPTS = ("one-token-prompt", "one-token-tail", "full-context")
"""The events that only generated requests meet, since the counted trials all have prompts of one length."""
EVENT = "event "
"""A tally counts each awaited event in a table whose name begins so."""
NO_SPECULATOR = "none"
LONGEST = 256
"""The most tokens in a context. A toy keeps positions in the KV cache, and bfloat16 is exact this far."""
ModelName = Literal["toy", "dense", "sliding", "mamba2", "hybrid"]
SHRUNK_TOKENS = 32
"""The size of a shrunk model's vocabulary."""


StopStrings = tuple[Annotated[tuple[Token, ...], Field(min_length=1)], ...]
_OF_A_REQUEST = [name for name in Parameters._fields if name != "thinking_markers"]  # those are the model's

if TYPE_CHECKING:
    RequestKeys = Part
else:
    RequestKeys = create_model(
        "RequestKeys",
        __base__=Part,
        **{
            name: (Parameters.__annotations__[name], Parameters._field_defaults[name])
            for name in _OF_A_REQUEST
        },
    )


class RequestSpec(RequestKeys):
    """Describes one request of a scenario that a suite spells out."""

    prompt: Annotated[tuple[Token, ...], Field(min_length=1, max_length=LONGEST)]
    max_tokens: Annotated[Positive, Field(le=LONGEST)]
    seed: Annotated[Token, Field(lt=2**62)] | None = None
    n: Annotated[Positive, Field(le=64)] = 1
    stop_strings: StopStrings = ()
    logprobs: Token | None = None
    """How many of the likeliest tokens to list with each logprob."""
    arrives: Token = 0
    """The step before which it is sent. An idle engine skips ahead to the next arrival."""
    continues: Token | None = None
    """The place of an earlier request, from 0, whose prompt and reply go before this prompt."""
    abort_after: Positive | None = None
    """It is aborted once it has this many tokens."""

    @property
    def parameters(self) -> Parameters:
        return Parameters(**{name: getattr(self, name) for name in _OF_A_REQUEST})


def _names_a_model(written: Any) -> Any:
    if isinstance(written, dict):
        if not isinstance(written.get("model_type"), str):
            raise Mistake("a model's config needs its `model_type`. Paste in all of its config.json.")
    elif str(written).lower() not in get_args(ModelName):
        raise Mistake(unknown("model", str(written), get_args(ModelName)))
    return written


class EngineSpec(Part):
    speculator: str | None = None
    """The adapter's speculator to use, by default its first; or `none`."""
    scheduling: Literal["default", "sync", "async"] = "default"
    model: Annotated[ModelName | FreeForm, BeforeValidator(_names_a_model)] = "toy"
    """The target: the case's table, or a real architecture to shrink, by name or as its config.json."""
    shortest_prompt: Annotated[Positive, Field(le=16)] = 1
    """The fewest tokens in a prompt that is generated for a shrunk model."""
    graphs: bool | None = None
    """Whether the engine captures CUDA graphs. By default it does as it would in production."""
    slots: Annotated[Positive, Field(le=1024)] | None = None
    """The most requests that run at once."""
    token_budget: Annotated[Positive, Field(le=2**16)] | None = None
    """The most tokens in one step."""
    memory: Annotated[Positive, Field(le=2**18)] | None = None
    """How many tokens the KV cache holds. By default there is room for all."""
    context: Annotated[Positive, Field(ge=32, le=LONGEST)] = LONGEST
    """The most tokens in a request's prompt and reply together."""
    prefix_cache: bool | None = None
    """Whether requests share the blocks of a common prefix. By default it is the engine's choice."""
    events: Annotated[tuple[EngineEvent, ...], BeforeValidator(listed)] = ()
    """The engine is set up to bring these about. If one never happens, the case is inconclusive."""
    n: Annotated[Positive, Field(le=64)] = 1
    """Trials that each request asks for."""
    stop_strings: StopStrings = ()
    """The strings that end a reply, each as the tokens that spell it."""
    verifies: bool = True
    """Whether the engine must verify drafts. A prefill instance may run its drafter and verify none."""
    scenario: Token | None = None
    """A seed that draws the settings which the case leaves out. Requests' features are then drawn too."""
    traffic: Annotated[Token, Field(le=64)] | None = None
    """How many pairs of workloads are generated for a toy. By default two with a `scenario`, or else one."""
    requests: Annotated[tuple[RequestSpec, ...], Field(max_length=1024)] = ()
    """The requests of a scenario to replay, in place of generated ones."""
    seed: Annotated[Token, Field(lt=2**32)] = 0
    """The seed of the engine's own generators, while it serves those requests."""
    traced: bool = False
    """Whether the samplers' Python is traced for the coverage, which is slow. Their kernels always are."""
    settings: FreeForm = {}
    """The engine's own arguments, by their names."""

    @model_validator(mode="after")
    def _has_the_traffic_that_it_needs(self) -> Self:
        if self.traffic == 0 and (self.requests or self.model != "toy" or set(self.events) & set(OF_PROMPTS)):
            raise Mistake("these requests, events or this model need traffic. Leave this key out.", "traffic")
        return self

    @property
    def architecture(self) -> str:
        """The `model` as a string, which is its name or the JSON of its config."""
        return self.model if isinstance(self.model, str) else json.dumps(self.model, sort_keys=True)
