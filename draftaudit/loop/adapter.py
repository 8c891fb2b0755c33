"""Implements the half of an engine-loop adapter that runs in the worker."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from draftaudit.backends.pretend_gpu import STAND_IN
from draftaudit.backends.ptx.launches import launch_device
from draftaudit.cases.engine import LONGEST, NO_SPECULATOR, EngineSpec
from draftaudit.cases.parts import FixedProposal, MarkovTarget, PowerProposal, RandomTarget, SampledProposal
from draftaudit.cases.sampling import in_use
from draftaudit.cases.schema import Case
from draftaudit.errors import SourceError, Unsupported
from draftaudit.loop import EngineLoop, booting, toy
from draftaudit.loop.lines import Lines
from draftaudit.loop.messages import BootSettings, Question, Served, Workload
from draftaudit.loop.processes import EngineHost, WontBoot
from draftaudit.models.shrunk.architectures import has_mtp_head, written
from draftaudit.models.shrunk.weights import checkpoint
from draftaudit.omissions import Omission, sentence
from draftaudit.sources import older_triton, unpacking
from draftaudit.sources.source import Source
from draftaudit.verifiers.known_faults import files_with_signs
from draftaudit.verifiers.traits import Traits

_WITHOUT_THE_LOOP = "`check --adapter NAME` audits the verifier alone, and says that the loop didn't run."
_BOOT_KEYS = {"graphs", "slots", "token_budget", "memory", "context", "prefix_cache"}
_REAL_LAYERS = "the models and their attention"
_NOT_RUN = ("torch.compile", "the HTTP server", _REAL_LAYERS)


class EngineLoopAdapter(EngineLoop):
    """Has an engine serve workloads in a process of its own.

    Besides the usual features, a subclass may declare `n`, `stop_strings`, `sync` and `async`.
    """

    runs_in: ClassVar[str]
    """The name of its `messages.EngineModule`."""
    shrunk_speculators: Sequence[str] = ()
    """Those that it has for a shrunk model, the default first. With none, it serves only toys."""
    keyed: ClassVar[bool] = False
    """Whether a seeded request's randomness is a function of its seed, so that its keys can be traced."""
    runs_on_gpu: ClassVar[bool] = False
    """Whether the `cuda` backend gives it a real GPU. Otherwise it always runs on the pretended one."""
    penalises_prompt: ClassVar[bool] = True
    """Whether the repetition penalty counts the prompt's tokens, with speculation or without."""
    logprobs_follow_cuts: ClassVar[bool] = True
    """Whether processed logprobs are taken after top-k, top-p and min-p."""
    raw_is_only_untempered: ClassVar[bool] = False
    """Whether raw logprobs already include the penalties, the bias and the masks."""
    variable_prefix: ClassVar[str | tuple[str, ...]]
    """Of the engine's environment variables."""
    environment: ClassVar[Mapping[str, str]] = {}
    stand_ins: ClassVar[Sequence[str]] = ()
    """A few words on each of its fakes, for the report."""
    not_run: ClassVar[Sequence[str]] = _NOT_RUN
    why_not: ClassVar[Mapping[str, str]] = {}
    """For each of those features that it lacks."""

    def __init__(self, source: Source, options: Any) -> None:
        super().__init__(source, options)
        self._code = unpacking.code_of(source)
        self.root = self._code.root
        self._has_gpu = launch_device() == "cuda"
        self._backend = "cuda" if self._has_gpu and self.runs_on_gpu else "native"
        self._hosts: dict[tuple[str, tuple[Path, ...]], EngineHost] = {}
        self._reached: list[Lines] = []
        # A published wheel is known by one hash, so its thousand files needn't be listed in each case.
        signs = tuple(files_with_signs())
        telling = (*source.patched, *filter(source.has, signs))
        telling += tuple(path for path in self._code.digests if path.endswith(signs))
        source.files |= {path: source.digest(path) for path in telling}
        if self._code.digests and source.record:
            source.read(source.record)

    def describe(self, case: Case) -> Traits:
        """Return the case's traits, or raise `Unsupported` if the engine can't play it."""
        spec = case.engine or EngineSpec()
        needs = {
            "n": spec.n > 1 or any(request.n > 1 for request in spec.requests),
            "stop_strings": spec.stop_strings or any(request.stop_strings for request in spec.requests),
            **dict.fromkeys(in_use([request.parameters for request in spec.requests]), True),
        }
        for feature, needed in (needs | {spec.scheduling: spec.scheduling != "default"}).items():
            if needed and feature not in self.supported_features:
                why = f": {self.why_not[feature]}" if feature in self.why_not else ""
                raise Unsupported(f"The loop of {self.source.label} isn't driven with `{feature}`{why}")
        if not (speculators := self._speculators_for(spec)):
            raise Unsupported(f"The loop of {self.source.label} isn't driven with a shrunk model")
        if spec.speculator not in (None, NO_SPECULATOR, *speculators):
            raise Unsupported(
                f"The loop of {self.source.label} has no speculator {spec.speculator!r} for this model. "
                f"Choose from: {', '.join(speculators)}, {NO_SPECULATOR}"
            )
        if reason := self.uses_toys(case) and _unfit_for_toys(case):
            raise Unsupported(f"An engine's own loop {reason}")
        keyed = case.seeds != "none" and self.has_keys(case)
        stand_ins = self.stand_ins if self._backend == "cuda" else (STAND_IN, *self.stand_ins)
        return Traits(
            keyed=keyed,
            takes_traffic=self.uses_toys(case) or case.is_shrunk,
            applied_by=dict.fromkeys(in_use(case.mix), "the engine"),
            not_run=tuple(layer for layer in self.not_run if not (case.is_shrunk and layer == _REAL_LAYERS)),
            omissions=tuple(self._on_the_cpu(keyed)) if self._has_gpu else (),
            notes=(f"The engine's loop has stand-ins for {'; for '.join(stand_ins)}.",),
        )

    def has_keys(self, case: Case) -> bool:
        """Return whether the case's seeded requests draw from keyed generators, which can be traced."""
        return self.keyed

    def reads_seeds(self, case: Case) -> bool:
        """Return whether a request's seed decides its random draws, whatever else is in its batch."""
        return self.keyed

    def longest(self, case: Case) -> int:
        """Return the most tokens that the engine allows in a prompt and its reply together."""
        return (case.engine or EngineSpec()).context

    def uses_toys(self, case: Case) -> bool:
        """Return whether the engine's models are toys.

        If they aren't, the prompts are the case's own, and `boot_settings` must say where the models are.
        """
        return not case.is_shrunk

    def boot_settings(self, case: Case) -> BootSettings:
        spec = case.engine or EngineSpec()
        speculator = spec.speculator or self._speculators_for(spec)[0]
        speculates = speculator != NO_SPECULATOR
        return BootSettings(
            speculator=speculator,
            window=case.window.max if speculates else 0,
            method=case.method if speculates else "standard",
            sampled=case.has_q and speculates,
            vocabulary=toy.vocabulary_for(case.target.tokens),
            dtype=case.dtype,
            scheduling=spec.scheduling,
            logprobs=case.logprobs or "raw",
            scarce_memory="preemption" in spec.events,
            short_steps="chunked-prefill" in spec.events,
            thinking_markers=case.mix[0].thinking_markers,
            settings=json.dumps(spec.settings, sort_keys=True),
            covers=self.traced_in(case),
            model=spec.architecture,
            **spec.model_dump(include=_BOOT_KEYS),
        )

    def serve(self, case: Case, workload: Workload) -> Served:
        settings = self.boot_settings(case)
        with self._host(settings, "native" if workload.trace else self._backend) as host:
            served = host.serve(settings, workload)
        for path in self.source.patched.keys() - served.files.keys():
            raise SourceError(f"The patch on {path} changes nothing: the engine doesn't load that file.")
        if not self._code.digests:
            self.source.files |= {path: sha for path, sha in served.files.items() if self.source.has(path)}
        self._reached.append(served.reached)
        return served

    def take_reached(self) -> list[Lines]:
        """Return what the engine ran for each workload since the last call."""
        reached, self._reached = self._reached, []
        return reached

    def traced_in(self, case: Case) -> tuple[str, ...]:
        """Return the folders and files whose Python is traced in the case's boot and trials."""
        return self.in_full(self.sampling_code) if case.engine and case.engine.traced else ()

    def in_full(self, prefixes: Sequence[str]) -> tuple[str, ...]:
        """Return the beginnings of paths in the source, as the engine's process sees them."""
        return tuple(f"{self.root}/{prefix}" for prefix in prefixes)

    def ask(self, case: Case, question: Question) -> Any:
        """Return the answer of the engine that serves the case."""
        settings = self.boot_settings(case)
        with self._host(settings, self._backend) as host:
            return host.ask(settings, question)

    def _on_the_cpu(self, keyed: bool) -> Iterator[Omission]:
        """Yield what runs on the CPU, although the run has a real GPU."""
        if self._backend != "cuda":
            what = f"The loop of {self.source.label} ran on the CPU, since its adapter can't use a real GPU."
            yield Omission(kind="loop", cause="substituted", what=what)
        elif keyed:
            what = "The loop's keys were traced on the CPU, since a GPU's random words can't be watched."
            yield Omission(kind="layer", cause="substituted", what=what)

    def _speculators_for(self, spec: EngineSpec) -> Sequence[str]:
        """Return the speculators for the case's model. A model's own head for MTP is its default."""
        if spec.model == "toy":
            return self.speculators
        others = [name for name in self.shrunk_speculators if name != "mtp"]
        has_mtp = "mtp" in self.shrunk_speculators and has_mtp_head(written(spec.architecture))
        return ["mtp", *others] if has_mtp else others

    @contextmanager
    def _host(self, settings: BootSettings, backend: str) -> Iterator[EngineHost]:
        """Give the process that boots the engine so, and explain the error if that fails."""
        packages: tuple[Path, ...] = ()
        if settings.model != "toy":
            with booting.announced():
                checkpoint(settings.model)  # the engine's process has too many blanks to build it
                packages = self._packages_of_real_layers
        if (backend, packages) not in self._hosts:
            self._hosts[backend, packages] = EngineHost(
                self.runs_in, self._code, self.environment, self.variable_prefix, packages, backend
            )
        try:
            yield self._hosts[backend, packages]
        except WontBoot as error:
            message = f"The own loop of {self.source.label} doesn't boot here: {error}"
            failure = SourceError(
                f"{sentence(message)} {_WITHOUT_THE_LOOP}", code="source.wont-boot", cause=str(error)
            )
            failure.traceback = error.traceback
            raise failure from None

    @cached_property
    def _packages_of_real_layers(self) -> tuple[Path, ...]:
        """An older Triton for shrunk models, if the release's layers need one."""
        return (older_triton.folder(),) if older_triton.is_needed_by(self.root) else ()


def _unfit_for_toys(case: Case) -> str | None:
    if not isinstance(case.target, MarkovTarget | RandomTarget) or case.vocabulary:
        return "needs a Markov target, in its own vocabulary"
    if (tokens := case.target.tokens) + toy.SPARE > LONGEST or case.target.contexts > tokens**toy.ORDER:
        return f"takes a target of at most {LONGEST - toy.SPARE} tokens, and of order {toy.ORDER} at most"
    if case.prompt.position <= toy.ORDER:
        return f"needs a prompt whose position is above {toy.ORDER}"
    if isinstance(case.proposal, SampledProposal) and case.proposal.draw_from:
        return "draws its own drafts, so it takes no `draw_from`"
    if not (case.is_tree or isinstance(case.proposal, FixedProposal | SampledProposal | PowerProposal)):
        return "takes its draft model from a table"
    spec, vocabulary = case.engine or EngineSpec(), toy.vocabulary_for(tokens)
    if case.prompt.position + case.length + 2 * case.window.max + 2 >= spec.context:
        return f"holds fewer than {spec.context} tokens of a prompt, a trial and two windows"
    for request in spec.requests:
        highest = toy.alarm(vocabulary) - 1 if request.continues is None else tokens - 1
        if max(request.prompt) > highest or not toy.is_sealed(np.array(request.prompt), vocabulary):
            return f"takes prompts of the tokens 0 to {tokens - 1}, or just as a replay suite has them"
    if case.seeds == "each-round":
        return "keeps a request's seed for all its rounds"
    return None
