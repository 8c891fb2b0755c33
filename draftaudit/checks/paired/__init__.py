"""Defines the `paired` check. On the verifier's own random words, does an exact sampler write the same text?

docs/checks.md has the argument.
"""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from draftaudit.cases.parts import TableProposal
from draftaudit.cases.schema import Case
from draftaudit.cases.trees import TreeProposal
from draftaudit.checks.base import (
    ALL_GREEDY,
    Check,
    Counts,
    Planner,
    Study,
    linked_requests,
    unmodelled_settings,
)
from draftaudit.checks.finding import DivergedRound, Finding
from draftaudit.checks.paired.tables import (
    BY_REQUEST,
    DISCORDANT,
    ROUNDING_UNIT,
    PairedCounts,
    event_name,
    request_kinds,
)
from draftaudit.checks.statistics import mcnemar_p, most_by_chance, upper_limit
from draftaudit.verifiers.traits import Traits

_IDEAL = "with an ideal generator"
# A divergence is wide if rounding can't explain it. Trials go on while each chunk has a few such.
_WIDE_IN_A_CHUNK, _MOST_CHUNKS = 3, 64
_DOUBTED_CHUNKS = 8  # that a case with small chunks runs, if it has any wide divergence at all
# So many would show even a fault that errs both ways. From then on, the test must have this p-value to go on.
_ENOUGH_WIDE, _PROMISING = 1500, 0.05

_CONTRADICTED = 1e-3  # the chance that small calls withdraw a true bound, at most
_MOST_KINDS = 2**16
_LOG_ALPHA = 22  # with no divergence in N trials, the bound is ln(1 / alpha) / N, and that log is below this


class _Imbalance(NamedTuple):
    p_value: float
    reason: str


def is_target_only(case: Case, traits: Traits) -> bool:
    """Return whether a draft is accepted by its p alone.

    For a chain without a q, the ratio test is that too.
    """
    is_tree = isinstance(case.proposal, TreeProposal)
    return (case.verifier.rule or traits.rule) == "match" or (is_tree and not case.has_q)


class PairedCheck(Check):
    weight = 1
    watcher = f"{__name__}.pairing:pair"
    cuts_short = False
    premises = ("law", "keys", "contract", "acceptance", "drafts", "window")

    def reason_to_skip(self, case: Case, traits: Traits) -> str | None:
        if case.paired is False:
            return "the case has `paired: false`"
        if case.greedy:
            return ALL_GREEDY
        if not isinstance(case.proposal, TableProposal):
            return "not paired: the exact sampler needs drafts from a table or a tree, and not from a model"
        if isinstance(case.proposal, TreeProposal) and not is_target_only(case, traits):
            return "not paired: the verifier tests siblings against q, and the exact sampler uses p alone"
        if (case.verifier.rule or traits.rule) not in ("ratio", "match"):
            return "not paired: the verifier accepts neither by the ratio p/q nor by p alone"
        if request_kinds(case) > _MOST_KINDS:
            return f"not paired: the case has over {_MOST_KINDS:,} kinds of request"
        return unmodelled_settings(traits)

    def goal(self, case: Case) -> float | None:
        return None if isinstance(case.paired, str) else case.paired or None

    def enough_trials(self, case: Case) -> int | None:
        if not case.paired_tolerance:
            return None
        return math.ceil(_LOG_ALPHA / case.paired_tolerance) * request_kinds(case)

    def preliminary_study(self, planner: Planner) -> Study | str:
        if planner.backend != "native":
            return "not paired: random words are captured only on the native backend"
        return Study(f"{__name__}.role_search:find_roles", ())

    def judge(self, counts: Counts, alpha: float) -> Finding:
        if not (paired := PairedCounts.of(counts.tally)):
            return Finding(status="skipped", reason="not paired: no paired chunk ran to its end")
        bound = float(upper_limit(*_spoilt(counts, paired), alpha).max())
        diverged, trials = int(paired.diverged.sum()), int(paired.trials.sum())
        imbalance, exhibit = _imbalance(counts, paired, alpha), counts.tally.exhibits.get("paired")
        witness = DivergedRound.model_validate_json(exhibit.content) if exhibit else None
        finding = Finding(
            status="pass",
            p_value=imbalance.p_value,
            bound=bound,
            diverged=diverged,
            trials=trials,
            divergence=witness,
        )
        parted = (
            f"{diverged:,} of {trials:,} requests got other tokens than an exact sampler gives for the same "
            "random numbers"
        )
        if witness and imbalance.p_value <= alpha:
            reason = f"{parted}, and the differences lean one way: {imbalance.reason}. {witness.sentence}"
            return finding.turned("fail", reason, "paired.bias")
        if (goal := counts.goals.get("paired")) and bound > goal:
            over = f"the bound {_IDEAL}, {bound:.3g}, is above the {goal:g} asked for"
            return finding.turned("inconclusive", f"{over}: {parted}", "paired.goal-missed")
        if not goal and bound > min(counts.bound.value, counts.tolerance):
            unbounded = finding.model_copy(update={"bound": None})
            return unbounded.turned("skipped", f"judged by counts: {parted}, with no sign of bias")
        return finding

    def contradiction(self, finding: Finding, findings: Mapping[str, Finding]) -> str | None:
        calls = findings["calls"]
        if linked := linked_requests(findings):
            return linked
        if not (finding.bound and calls.diverged and calls.trials):
            return None
        if calls.diverged <= most_by_chance(np.array(finding.bound * calls.trials), _CONTRADICTED):
            return None
        return (
            f"judged by counts: {calls.diverged:,} of {calls.trials:,} requests in small calls diverged from "
            "an exact sampler, which is more than the trials allow for"
        )

    def wants_more(self, counts: Counts, alpha: float) -> bool:
        """Ask for trials to reach the case's goal, or to learn if rare, wide divergences are a bias."""
        if not (paired := PairedCounts.of(counts.tally)):
            return False
        wide, chunks = paired.beyond_rounding.sum(), paired.chunks[0]
        suspicious = wide >= _WIDE_IN_A_CHUNK * chunks and chunks < _MOST_CHUNKS
        if wide and counts.paired_tolerance and wide < _ENOUGH_WIDE and chunks < _DOUBTED_CHUNKS:
            return True
        goal = counts.goals.get("paired")
        spoilt, trials = _spoilt(counts, paired)
        if goal and upper_limit(spoilt, trials, alpha).max() > goal:
            least = 1 - upper_limit(trials - spoilt, trials, alpha).min()
            if least <= goal:
                return True
            suspicious = wide > paired.diverged.sum() / 2  # the goal is out of reach, and the question is why
        return suspicious and (
            wide < _ENOUGH_WIDE or _imbalance(counts, paired, _PROMISING).p_value <= _PROMISING
        )


def _spoilt(counts: Counts, paired: PairedCounts) -> tuple[np.ndarray, np.ndarray]:
    """Return, for each kind of request, the trials that the shadow can't vouch for, and all the trials.

    The largest of the kinds' bounds holds for all of them, as it covers the one with the most bias.
    """
    if (table := counts.tally.tables.get(BY_REQUEST)) is None:  # counts from an earlier release
        return paired.diverged, paired.trials
    return table[1], table[0]


def _imbalance(counts: Counts, paired: PairedCounts, alpha: float) -> _Imbalance:
    """Test whether some event is more often in one sampler's text alone than in the other's alone.

    If both are lossless, the two are equally likely.

    Rounding gives even a correct verifier a slight bias. So as many trials as that could account for are
    taken off the larger side, which may go wrong with half of alpha. The test has the other half.
    """
    if (table := counts.tally.tables.get(DISCORDANT)) is None:
        return _Imbalance(1.0, "")
    more, fewer, tests = table.max(1), table.min(1), table.size // 2
    excused = most_by_chance(paired.rounding * ROUNDING_UNIT, alpha / 2 / table.size)
    p_values = mcnemar_p(np.maximum(more - excused[:, None, None], fewer), fewer)
    kind, position, event = map(
        int, np.unravel_index(np.lexsort(((fewer - more).ravel(), p_values.ravel()))[0], more.shape)
    )
    theirs, exact = table[kind, :, position, event]
    name = event_name(counts.law, counts.layout, position, event)
    reason = f"{name} in {theirs:,} of the verifier's replies, and in {exact:,} of the exact sampler's"
    p_value = min(1.0, 2 * tests * float(p_values.min()))
    return _Imbalance(p_value, ", ".join(filter(None, (counts.strata[kind], reason))))


CHECK = PairedCheck()
