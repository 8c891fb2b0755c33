"""Makes a case ready to play on a backend, with its engine loaded and its target on the device."""

from dataclasses import replace
from typing import cast

from draftaudit import registry
from draftaudit.backends import Backend
from draftaudit.cases.parts import (
    FixedProposal,
    FixedWindow,
    PluginProposal,
    PowerProposal,
    SampledProposal,
    VaryingWindow,
)
from draftaudit.cases.recorded import RecordedProposal
from draftaudit.cases.schema import Case
from draftaudit.cases.trees import BeamProposal, NgramProposal, StaticTreeProposal, TreeProposal
from draftaudit.drivers.chunks import strata
from draftaudit.drivers.tally import Breach, TallyLayout
from draftaudit.drivers.variants import EmptyWindow
from draftaudit.errors import ContractBreach
from draftaudit.rounds import Proposal, WindowPolicy
from draftaudit.toy import proposals
from draftaudit.toy.target import Target
from draftaudit.toy.trees import PickedTrees, SampledTrees, greatest_depth
from draftaudit.verifiers.loading import LoadedEngine
from draftaudit.verifiers.traits import Setup


class LoadedCase:
    def __init__(self, case: Case, engine: LoadedEngine, backend: Backend, device: str | None = None) -> None:
        self.case = case
        self.engine = engine
        self.backend = backend
        self.device = device or backend.device
        self.target = Target(case, self.device, engine.adapter.sampling_order)
        self.layout = TallyLayout.of(self.target.law, strata(case), case.length)
        self._tables: dict[float, Proposal | None] = {}  # by the scale of the drafts' temperature

    def with_case(self, case: Case) -> "LoadedCase":
        """Return another case, loaded on the same engine, backend and device."""
        return self if case is self.case else LoadedCase(case, self.engine, self.backend, self.device)

    def setup(self, slots: int, careful: bool = False) -> Setup:
        case = self.case
        capped = getattr(case.window, "capped", False)
        setup = Setup(
            method=case.method,
            vocabulary=case.vocabulary_size,
            window=case.window.max,
            slots=slots,
            device=self.device,
            dtype=case.dtype,
            mix=self.target.mix,
            has_q=case.has_q,
            engine_noise=case.engine_noise,
            engine_q=case.engine_noise and _keeps_its_q(case),
            ragged=not capped and not isinstance(case.window, FixedWindow),
            dead_rows=getattr(case.window, "dead_rows", False),
            capped=capped,
            q_padding=case.q_padding,
            careful=careful,
            logit_padding=case.logit_padding,
            logprobs=case.logprobs,
            top_logprobs=tuple(
                tuple(self.target.law.ids[list(top)].tolist()) if isinstance(top, tuple) else top
                for top in case.wanted_logprobs
            ),
            seeded=case.seeds != "none",
            greedy_ties=self.target.law.greedy_ties,
            prompt_length=case.prompt.position + 1,
            length=case.length,
            q_vocabulary=int(self.target.ids[-case.q_lacks]) if case.q_lacks else None,
        )
        if not isinstance(spec := case.proposal, TreeProposal):
            return setup
        setup = replace(setup, siblings=getattr(spec, "siblings", "top"), tree_depth=greatest_depth(spec))
        if isinstance(spec, NgramProposal) and case.engine_noise:
            corpus = tuple(tuple(self.target.law.ids[list(text)].tolist()) for text in spec.corpus)
            return replace(setup, engine_noise=False, corpus=corpus)
        return replace(setup, dead_rows=cast(PickedTrees | SampledTrees, self._table(1.0)).has_dead_nodes)

    def proposal(self, slots: int, scale: float = 1.0) -> Proposal:
        """Return the case's proposal, for a verifier whose `draft_temperature_scale` is `scale`."""
        if table := self._table(scale):
            return table
        if isinstance(spec := self.case.proposal, PluginProposal):
            return registry.resolve(registry.PROPOSAL_PLUGINS, spec.kind)(self.case, self.target, slots)
        from draftaudit.drafters import subjects

        return subjects.make_proposal(self.case, self.target, slots)

    def window(self, slots: int) -> WindowPolicy:
        match spec := self.case.window:
            case FixedWindow():
                return proposals.FixedCut(spec.max)
            case EmptyWindow():
                return proposals.FixedCut(0)
            case VaryingWindow():
                return proposals.VaryingCut(spec, self.device)
        from draftaudit.drafters import subjects

        return subjects.make_window(self.case, slots, self.device)

    def locate(self, breach: ContractBreach, chunk: int) -> Breach:
        return Breach.of(breach, chunk, breach.file and self.engine.source.relative(breach.file))

    def _table(self, scale: float) -> Proposal | None:
        if scale not in self._tables:
            self._tables[scale] = self._make_table(scale)
        return self._tables[scale]

    def _make_table(self, scale: float) -> Proposal | None:
        match spec := self.case.proposal:
            case FixedProposal():
                return proposals.FixedTable(spec, self.case, self.target)
            case RecordedProposal(greedy=True):
                return proposals.GreedyTable(spec, self.case, self.target)
            case SampledProposal() | PowerProposal() | RecordedProposal():
                return proposals.SampledTable(spec, self.case, self.target, scale)
            case StaticTreeProposal() if self.case.has_q:
                return SampledTrees(spec, self.case, self.target)
            case StaticTreeProposal() | BeamProposal() | NgramProposal():
                return PickedTrees(spec, self.case, self.target)
        return None


def _keeps_its_q(case: Case) -> bool:
    """Return whether the q to verify against is just what the draft sampler was given."""
    spec = case.proposal
    if isinstance(spec, SampledProposal):
        return spec.draw_from is None
    return isinstance(spec, PowerProposal | RecordedProposal) or getattr(spec, "engine_q", False)
