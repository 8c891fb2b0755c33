"""Defines a case's `engine` key: the settings of an engine's own loop, and the events that it must have."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from draftaudit.cases.fields import FreeForm, Part, Positive, Token, listed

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
EVENT = "event "
"""A tally counts each awaited event in a table whose name begins so."""
NO_SPECULATOR = "none"
LONGEST = 256
"""The most tokens in a context. A toy keeps positions in the KV cache, and bfloat16 is exact this far."""


class EngineSpec(Part):
    speculator: str | None = None
    """The adapter's speculator to use, by default its first; or `none`."""
    scheduling: Literal["default", "sync", "async"] = "default"
    model: Literal["toy", "dense", "sliding", "mamba2", "hybrid"] = "toy"
    """The target: the case's table, or a real architecture that is shrunk to two layers."""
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
    stop_strings: tuple[Annotated[tuple[Token, ...], Field(min_length=1)], ...] = ()
    """The strings that end a reply, each as the tokens that spell it."""
    verifies: bool = True
    """Whether the engine must verify drafts. A prefill instance may run its drafter and verify none."""
    settings: FreeForm = {}
    """The engine's own arguments, by their names."""
