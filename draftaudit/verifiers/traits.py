"""Defines what draftaudit and an adapter tell each other before the first round. It doesn't import torch."""

from dataclasses import dataclass, field

from draftaudit.cases.parts import Rule
from draftaudit.cases.sampling import Parameters
from draftaudit.cases.schema import LogprobsMode, Method, TopLogprobs
from draftaudit.cases.trees import Siblings
from draftaudit.omissions import Omission


@dataclass(frozen=True)
class Setup:
    """Tells an adapter what a chunk's rounds will look like."""

    method: Method
    vocabulary: int
    window: int  # K
    slots: int
    device: str
    dtype: str  # of the logits: "float32", "float16" or "bfloat16"
    mix: tuple[Parameters, ...]  # each kind of request's sampling parameters, with tokens as vocabulary ids
    has_q: bool  # False: drafts are deterministic, and `draft_logits` is None
    engine_noise: bool = False  # drafts are drawn by `Verifier.draft`
    engine_q: bool = False  # verify against the q that `Verifier.draft` kept, and ignore `draft_logits`
    ragged: bool = False  # `rows` may be less than K, and 0 too
    dead_rows: bool = False  # `depth` may be less than `rows`
    capped: bool = False  # windows come with a `cap`
    q_padding: int = 0  # extra columns to give each row of the q cache
    careful: bool = False  # a small inspection: check that the engine leaves its inputs alone
    logit_padding: int = 0  # give the engine its logits as a slice of rows that are this much wider
    logprobs: LogprobsMode | None = None
    top_logprobs: tuple[TopLogprobs, ...] = (None,)  # with tokens as vocabulary ids. See `wants`
    seeded: bool = True  # False: requests carry no seed, so `Requests.seed` must be ignored
    greedy_ties: bool = False  # a greedy request meets equal logits, and must take the lowest id
    prompt_length: int = 38  # all of its tokens are the same
    length: int = 4  # a request leaves once it has generated this many tokens
    siblings: Siblings | None = None  # how a tree's siblings were chosen. None: the drafts are a chain
    tree_depth: int = 0  # the most drafts on one path of a tree
    corpus: tuple[tuple[int, ...], ...] = ()  # texts, in ids, for the engine's own n-gram drafter
    q_vocabulary: int | None = None  # the draft model has only the ids below this. Slice q to that width

    def wants(self, trial: int) -> TopLogprobs:
        return self.top_logprobs[trial % len(self.top_logprobs)]

    def most_logprobs(self, trials: list[int]) -> int | None:
        """Return how many of the likeliest tokens these trials want listed at most, or None for no list."""
        return max((top for top in map(self.wants, trials) if isinstance(top, int)), default=None)


@dataclass(frozen=True)
class Traits:
    """Holds what a verifier says of itself, for one `Setup`."""

    keyed: bool
    """Its randomness is a function of the request's seed. False: it reads torch's stateful generator."""
    rule: Rule = "ratio"
    applies_cap: bool = False
    """It honours `Window.cap` itself. Otherwise the round loop does."""
    slow: bool = False
    """It handles one request at a time in Python, so chunks should be small."""
    takes_traffic: bool = False
    """It is an engine's own loop, whose target takes any prompt."""
    has_plain_sampler: bool = False
    """A round with no drafts at all goes to the sampler that the engine uses without speculation."""
    applied_by: dict[str, str] = field(default_factory=dict)
    """For each sampling parameter in use: the engine's function that applies it, or "draftaudit"."""
    not_run: tuple[str, ...] = ()
    """The layers of the engine, around the verifier, that the audit doesn't reach."""
    draft_temperature_scale: float = 1.0
    """Its q is softmax(draft logits / (temperature * this)), both to sample drafts and to verify them."""
    unmodelled: tuple[str, ...] = ()
    """The engine's settings in use whose effect on q, or on the rule of acceptance, isn't known."""
    omissions: tuple[Omission, ...] = ()
    """Whatever else the adapter left out or substituted for this setup."""
    notes: tuple[str, ...] = ()
    """Anything else that the report should say, such as a release that the adapter wasn't verified on."""
