"""Defines what an adapter declares about itself. It has the features that it names, and no others."""

from collections.abc import Collection, Sequence, Set
from pathlib import Path
from typing import Any, ClassVar, Literal, NamedTuple

from draftaudit.cases.engine import EngineSpec
from draftaudit.cases.fields import Part
from draftaudit.cases.sampling import ORDER, in_use
from draftaudit.cases.schema import Case
from draftaudit.sources.source import Source
from draftaudit.verifiers.traits import Setup

BASIC = frozenset({"sampled_drafts", "fixed_drafts", "temperature"})
"""What nearly every engine has."""
VERSION_1 = BASIC | {
    *("block", "greedy", "ragged", "dead_rows", "capped", "engine_noise", "q_padding"),
    *("repetition_penalty", "presence_penalty", "min_p", "top_k", "top_p"),
}
"""All that there was before adapters declared their features. It must never grow."""


def needed_features(setup: Setup) -> dict[str, str]:
    """Return the features that a setup needs, each with its words for a message.

    Every sampling parameter is a feature too.
    """
    features = [
        ("block", "block verification", setup.method == "block"),
        ("trees", "verification of trees", setup.siblings),
        ("sampled_siblings", "verification of sampled siblings", setup.siblings and setup.has_q),
        ("ngram_drafter", "n-gram drafter", setup.corpus),
        ("dead_rows", "marker for dead rows", setup.dead_rows),
        ("ragged", "windows that vary by request", setup.ragged),
        ("capped", "capped windows", setup.capped),
        ("engine_noise", "draft sampler", setup.engine_noise),
        ("q_padding", "padded q cache", setup.q_padding),
        ("narrow_q", "mode for a q that is narrower than the target", setup.q_vocabulary),
        ("sampled_drafts", "mode for drafts that come with a q", setup.has_q),
        ("fixed_drafts", "mode for drafts without a q", not setup.has_q),
        ("greedy", "greedy mode", not all(kind.temperature for kind in setup.mix)),
        ("logit_padding", "padded logits", setup.logit_padding),
        (f"{setup.logprobs}_logprobs", f"{setup.logprobs} logprobs", setup.logprobs),
        (
            "chosen_logprobs",
            "logprobs of chosen tokens",
            any(isinstance(top, tuple) for top in setup.top_logprobs),
        ),
        ("unseeded", "requests without a seed", not setup.seeded),
        ("greedy_ties", "known rule for a greedy request's ties", setup.greedy_ties),
        *((name, name, True) for name in in_use(setup.mix)),
    ]
    return {name: description for name, description, needed in features if needed}


def offered(**features: bool) -> set[str]:
    """Return the names of the features that are true, as in `BASIC | offered(block=has_blocks)`."""
    return {name for name, present in features.items() if present}


class DriverSpec(NamedTuple):
    """Tells the planner and the run about a driver, which gets trials out of an engine."""

    name: str
    implemented_by: str
    """The `module:class` of the `Driver`."""
    standard_cases: str = "builtin:battery"
    """The suite that `check` runs on an adapter with this driver."""
    patient: bool = False
    """Whether a chunk gets a longer time limit, as it does if the engine compiles kernels as it goes."""
    diagnosis: Literal["one-change", "speculation-off"] | None = None
    """How a failure's cause is sought: by reruns with one thing changed, or by one without speculation."""
    encloses_verifier: bool = False
    """Whether the engine also runs the verifiers that other adapters audit, and so shows their faults."""
    mutated_by: str = "draftaudit.tools.mutate.runner:MutantRunner"
    """The `module:class` with which `mutate` judges a mutant."""


ROUND_LOOP = DriverSpec("rounds", "draftaudit.drivers.base:RoundLoopDriver", diagnosis="one-change")
FROM_OUTSIDE = DriverSpec("outside", "draftaudit.drivers.base:OutsideDriver")


class BaseAdapter:
    """Connects draftaudit to one engine.

    A subclass adds the methods of `protocol.Adapter` or of `protocol.WholeEngine`.

    Its constructor loads the engine's code, every mode's, and raises `SourceError` if the source lacks the
    interface that it expects. `source.require` does both.
    """

    class Options(Part):
        """Holds the `options` of a verifier in a suite."""

    takes: ClassVar[Literal["tree", "file", "nothing"]] = "tree"
    """A package, checkout or wheel; one Python file; or no source at all."""
    own_code: ClassVar[bool] = False
    """Whether its file is the user's own code, which Python imports as it would for the user."""
    driver: ClassVar[DriverSpec] = ROUND_LOOP
    """How trials are got out of the engine. An adapter that defines `generate` is driven from outside."""
    speculators: Sequence[str] = ()
    """Those that its engine's loop can boot, the default first. An adapter may narrow them to its source."""
    without_q: ClassVar[Collection[str]] = ("ngram",)
    """The speculators whose drafts come with no q."""
    own_cases: ClassVar[str | None] = None
    """A shipped suite that `check` runs on it, after the standard cases of a driver that has its own."""
    state_cases: ClassVar[str | None] = None
    """A shipped suite of cases with shrunk models, which follow those."""
    slower_by: ClassVar[int] = 1
    """It gets this many times fewer trials in those standard cases, and a tolerance to match."""
    default_path: ClassVar[Path | None] = None
    """The source to use when the suite names none."""
    markers: ClassVar[tuple[str, ...]] = ()
    """It recognises a source that has any of these files."""
    verified: ClassVar[tuple[str, ...]] = ()
    """The releases that it was verified on, as NAME==VERSION. Empty if the engine has no releases."""
    title: ClassVar[str] = ""
    """The engine's own name for the part that it runs, such as "the V2 model runner"."""
    terms: ClassVar[dict[str, str]] = {}
    """The engine's own words for some of a case's conditions."""
    oldest: ClassVar[str | None] = None
    """The first release that it loads, if that is before the first of `verified`."""
    way_out: ClassVar[str | None] = None
    """What to try first when a source doesn't load."""
    finds_renamed: ClassVar[bool] = False
    """It also recognises a fork whose package has another name."""
    takes_plugin: ClassVar[bool] = False
    """It audits an engine together with a `plugin`, and never alone."""
    rank: ClassVar[int] = 0
    """Among the adapters that recognise a source, the lowest is the engine's main one."""
    supported_features: Set[str] = VERSION_1
    """Which of `needed_features` it honours. The constructor may set them for the source at hand."""
    sampling_order: Sequence[str] = ORDER
    """In which the engine applies the sampling parameters without speculation. The law follows it."""
    implemented_by: ClassVar[str | None] = None
    """The `module:class` of a subclass that does the work, so that `validate` doesn't import torch."""
    support_code: ClassVar[tuple[str, ...]] = ()
    """A file whose path has one of these runs, but doesn't sample. Coverage and `mutate` leave it out."""
    launched_by: ClassVar[str | None] = None
    """The `module:function` that makes a `Launch` of a source and a server's launch line."""
    variants: ClassVar[dict[str, dict[str, Any]]] = {}
    """Named options that select another path through the engine. `check` runs the plain modes on each too."""
    variant_cases: ClassVar[dict[str, tuple[str, ...]]] = {}
    """For some of the variants, the battery's cases that they get in place of the plain modes."""

    def __init_subclass__(cls) -> None:
        if cls.driver is ROUND_LOOP and hasattr(cls, "generate"):
            cls.driver = FROM_OUTSIDE

    def __init__(self, source: Source, options: Any) -> None:
        self.source = source
        self.options = options

    @classmethod
    def shaped(cls, case: Case) -> Case:
        """Return the case, changed to match the engine's own settings among its verifier's options."""
        return case

    @classmethod
    def fallback(cls, case: Case) -> tuple[str, EngineSpec] | None:
        """Return the adapter of the engine's own loop, and how to set the engine as the case's options would.

        The case runs there if this adapter doesn't fit its source. Return None if the loop can't stand in.
        """
        return None

    @classmethod
    def recognises(cls, source: Source) -> bool:
        """Return whether the source has a file that this adapter looks for."""
        return any(source.has(marker) for marker in cls.markers)
