"""Looks for the cause of a bias, by running the case again with one thing changed at a time."""

import math
from collections.abc import Iterator, Set

from draftaudit.cases.parts import FixedProposal, FixedWindow, TableProposal, VaryingWindow
from draftaudit.cases.sampling import Parameters, in_use
from draftaudit.cases.schema import Case
from draftaudit.cases.trees import NgramProposal, StaticTreeProposal
from draftaudit.checks.base import check_named
from draftaudit.checks.finding import Status
from draftaudit.checks.law import find_bias
from draftaudit.drivers.chunks import seed_for, strata
from draftaudit.drivers.tally import Tally, TallyLayout
from draftaudit.drivers.variants import changed, without_drafts
from draftaudit.errors import AuditError
from draftaudit.execution.dispatch import Dispatcher
from draftaudit.report.model import SPECULATION_OFF, Cause
from draftaudit.run.evidence import Evidence
from draftaudit.run.plain_run import rerun_without_speculation, with_speculation_off
from draftaudit.verifiers.loading import driver_of

_CONVINCING = 60.0  # the strength of evidence that a variant should give, if the bias is still there
_OF_KEYS = _NEW_SEEDS, _FRESH_NOISE = "a new seed each round", "fresh draft noise"
"""These changes leave the law as it is. If one ends the bias, the arithmetic is sound."""
_ALPHA = 1e-4  # it decides no verdict, so it isn't part of the run's


def diagnose(dispatcher: Dispatcher, evidence: Evidence, failures: Set[str]) -> tuple[Cause, ...]:
    """Look for the cause of these failed checks, in the way that the case's driver declares."""
    match driver_of(dispatcher.case.verifier.adapter).diagnosis:
        case "speculation-off" if any(check_named(name).studies_need != "traffic" for name in failures):
            return rerun_without_speculation(dispatcher, evidence)
        case "one-change" if "law" in failures:
            return _rerun_with_changes(dispatcher, evidence)
    return ()


def _rerun_with_changes(dispatcher: Dispatcher, evidence: Evidence) -> tuple[Cause, ...]:
    case, law = dispatcher.case, dispatcher.prepared.law
    assert law  # the case has failed `law`
    strength = find_bias(evidence.tally, law, TallyLayout.of(law, strata(case), case.length)).strength
    counted = evidence.tally.trials

    def rerun(variant: Case, trials: int, label: str) -> Status:
        again = Dispatcher(changed(variant, trials=trials), dispatcher.executors, dispatcher.priority)
        return _law_of(again, seed_for(evidence.settings.seed, case.name, label))

    # A bias may need more than a small rerun has, such as a full batch. Any change would then seem to end it.
    fewest = math.ceil(counted * min(2.0, math.sqrt(_CONVINCING / strength)))
    sizes = sorted({fewest, max(fewest, counted)})
    if not (trials := next((size for size in sizes if rerun(case, size, "no change") == "fail"), None)):
        return ()
    causes: list[Cause] = []
    for change, meaning, variant in _variants(case, dispatcher.prepared.traits.keyed):
        # Other parameters give another law, on which any bias may be fainter.
        reshaped = variant.mix != case.mix
        if reshaped and any(cause.law == "pass" and cause.change in _OF_KEYS for cause in causes):
            continue
        status = rerun(variant, 4 * trials if reshaped else trials, change)
        causes.append(Cause(change=change, law=status, meaning=meaning))
    if dispatcher.prepared.traits.has_plain_sampler and isinstance(case.proposal, TableProposal):
        causes.append(with_speculation_off(rerun(without_drafts(case), 2 * trials, SPECULATION_OFF)))
    return tuple(causes)


def _variants(case: Case, keyed: bool) -> Iterator[tuple[str, str, Case]]:
    """Yield each change that the case allows, what it points to if it ends the bias, and the new case."""
    if keyed and not case.greedy and case.seeds != "each-round":
        yield (
            _NEW_SEEDS,
            "random keys are reused across rounds",
            changed(case, seeds="each-round"),
        )
    if case.engine_noise and not isinstance(case.proposal, FixedProposal):
        fresh = changed(case, proposal=case.proposal.model_copy(update={"noise": "fresh"}))
        yield _FRESH_NOISE, "the engine's draft sampler or its keys are involved", fresh
    if isinstance(case.window, VaryingWindow) and case.window.dead_rows:
        alive = changed(case, window=case.window.model_copy(update={"dead_rows": False, "holes": False}))
        yield "no dead rows", "a dead row is mishandled", alive
    if isinstance(case.proposal, NgramProposal) and (case.engine_noise or case.proposal.padding != "dead"):
        even = ((1 / case.target.tokens,) * case.target.tokens,)
        distinct = StaticTreeProposal(kind="tree", rows=even, branching=(2,) * case.window.max.bit_length())
        meaning = "the drafter pads its tree with equal siblings, and each of them is counted"
        yield "distinct siblings", meaning, changed(case, proposal=distinct)
    for name in in_use(case.mix):
        off = changed(case, **{name: (Parameters._field_defaults[name],) * len(case.mix)})
        if name == "temperature":
            yield "temperature 1", "the temperature is applied wrongly, to p or to q", off
        elif name != "thinking_markers":  # they do nothing without a budget
            yield f"no {name}", f"{name} is applied wrongly, or not to every row of a round", off
    if case.window.max > 1 or not isinstance(case.window, FixedWindow):
        single = changed(case, window=FixedWindow(max=1))
        yield "a window of 1", "the fault needs several drafts in a round, or a window that varies", single


def _law_of(dispatcher: Dispatcher, seed: int) -> Status:
    """Return the status of `law`. A bias is usually plain at once, so it is tested at each doubling."""
    case, tally = dispatcher.case, Tally()
    try:
        law, plan = dispatcher.prepared.law, dispatcher.plan(seed)
        assert law
        layout = TallyLayout.of(law, strata(case), case.length)
        for done, counted in enumerate(dispatcher.count(map(plan.chunk, range(plan.chunks))), 1):
            tally += counted.tally
            if tally.cut_short:
                return "inconclusive"
            due = done.bit_count() == 1 or done == plan.chunks
            if due and find_bias(tally, law, layout).p_value <= _ALPHA:
                return "fail"
    except AuditError:
        return "inconclusive"
    return "pass"
