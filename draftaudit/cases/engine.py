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
]
EVENT = "event "
"""A tally counts each awaited event in a table whose name begins so."""
NO_SPECULATOR = "none"


class EngineSpec(Part):
    speculator: str | None = None
    """The adapter's speculator to use, by default its first; or `none`."""
    scheduling: Literal["default", "sync", "async"] = "default"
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
