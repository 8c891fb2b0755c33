"""Defines what a worker and an engine's process say to each other."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from draftaudit.backends.tracing import RandomWord
from draftaudit.cases.engine import LONGEST
from draftaudit.cases.sampling import Parameters
from draftaudit.cases.schema import LogprobsMode, Method
from draftaudit.loop.lines import Lines
from draftaudit.loop.toy import ToyTables


class BootSettings(NamedTuple):
    """Holds the settings that can't change once an engine runs. Cases that agree on them share an engine."""

    speculator: str
    window: int
    method: Method
    sampled: bool  # drafts are sampled, and come with a q. False: they are the draft model's argmax
    vocabulary: int
    dtype: str
    scheduling: str
    logprobs: LogprobsMode
    scarce_memory: bool  # so that requests are preempted
    short_steps: bool  # so that prompts are cut into chunks
    thinking_markers: tuple[tuple[int, ...], ...]
    settings: str  # the case's own arguments for the engine, as JSON
    extra: Any = None  # the adapter's own, which must be hashable
    covers: tuple[str, ...] = ()  # the folders and files whose Python is traced during the boot
    # The rest are the keys of `EngineSpec` with the same names.
    model: str = "toy"
    graphs: bool | None = None
    slots: int | None = None
    token_budget: int | None = None
    memory: int | None = None
    context: int = LONGEST
    prefix_cache: bool | None = None


class EngineRequest(NamedTuple):
    prompt: list[int]
    seed: int | None
    parameters: Parameters
    length: int
    n: int = 1
    stop_strings: tuple[str, ...] = ()  # the reply's text ends before the string, and its tokens with it
    logprobs: int | None = None  # how many of the likeliest tokens to list too
    abort_after: int | None = None  # tokens. Such a request gets no reply
    arrives: int = 0  # the step before which it is sent. An idle engine skips ahead to the next arrival
    continues: int | None = None  # an earlier request, whose prompt and reply go before this `prompt`


class Trace(NamedTuple):
    """Asks for the random words of a workload to be logged, and says which of them to replace."""

    overrides: Mapping[int, Mapping[tuple[str, int], int]] = {}  # by the engine's step, from 0
    everything: int | None = None  # as in `Tracer.tracing`


class Workload(NamedTuple):
    """Holds requests that are served to their end, by an engine that remembers no earlier ones."""

    requests: list[EngineRequest]
    toy: ToyTables | None  # None: the adapter booted with real models
    seed: int  # for the engine's global generators
    trace: Trace | None = None
    covers: tuple[str, ...] = ()  # the folders and files whose Python is traced


class Question(NamedTuple):
    """Asks for a value among a booted engine's objects."""

    path: tuple[Any, ...]


class TokenLogprobs(NamedTuple):
    value: float
    rank: int | None
    top: list[tuple[int, float]]  # the likeliest first


class Step(NamedTuple):
    """Describes one step of the engine."""

    requests: int  # in its batch
    overlaps: bool = False  # it was scheduled while another step was in flight
    replays: int = 0  # of CUDA graphs
    aborts: bool = False  # a request was aborted after it


class Reply(NamedTuple):
    """Holds what one sample of a request got, and what the scheduler did with it."""

    tokens: list[int]
    rounds: list[int]  # how many tokens each step gave the request, before any stop cut them short
    text: str | None = None
    logprobs: list[TokenLogprobs] | None = None
    request: int = 0  # its place in the workload
    prompt: Sequence[int] = ()  # with all that it continues
    steps: Sequence[int] = ()  # for each of the `rounds`, its place in `Replies.steps`
    drafts: Sequence[int] = ()  # for each of the `rounds`, how many drafts it verified
    cached: int = 0  # tokens of the prompt that came from the prefix cache
    preemptions: int = 0
    reused_slot: bool = False


class Replies(NamedTuple):
    replies: list[Reply]  # `n` for each request that wasn't to be aborted, in their order
    steps: list[Step]


class RunningEngine(Protocol):
    def serve(self, workload: Workload) -> Replies:
        """Send the requests as a `Traffic` says, and run the engine's own loop until all have ended."""


class EngineModule(Protocol):
    """Describes the module that an adapter names in `runs_in`. Only the engine's own process imports it."""

    def load(self) -> None:
        """Put the engine's stand-ins in place, and import it. It may start no thread, as a fork follows."""

    def boot(self, settings: BootSettings, folder: Path) -> RunningEngine:
        """Start the engine, or raise `Unsupported`. `folder` is empty, and lasts as long as the engine."""


class Served(NamedTuple):
    """Holds an engine's replies to a workload, and says what it ran to give them."""

    replies: Replies
    files: dict[str, str]  # loaded so far, with their SHA-256 before patches
    kernels: set[str]
    overhead: float  # seconds spent booting and compiling
    cpu_seconds: float  # that the engine's process spent on this workload
    draws: list[list[RandomWord]]  # the random words of each step, if they were traced
    reached: Lines = Lines()
