"""Looks for the cause of a bias, by running the case again with one thing changed at a time."""

import math
from collections.abc import Iterator

from draftaudit.audit.evidence import Evidence
from draftaudit.cases.parts import FixedProposal, FixedWindow, VaryingWindow
from draftaudit.cases.sampling import in_use
from draftaudit.cases.schema import Case
from draftaudit.checks.finding import Status
from draftaudit.checks.law import find_bias
from draftaudit.errors import AuditError
from draftaudit.execution.dispatch import Dispatcher
from draftaudit.report.model import Cause
from draftaudit.simulate.chunks import seed_for, strata
from draftaudit.simulate.tally import Tally, TallyLayout
from draftaudit.simulate.variants import changed

_CONVINCING = 60.0  # the strength of evidence that a variant should give, if the bias is still there
_ALPHA = 1e-4  # it decides no verdict, so it isn't part of the run's


def diagnose(dispatcher: Dispatcher, evidence: Evidence) -> tuple[Cause, ...]:
    if "rounds" not in dispatcher.prepared.shows:
        return ()
    case, law = dispatcher.case, dispatcher.prepared.law
    strength = find_bias(evidence.tally, law, TallyLayout.of(law, strata(case), case.length)).strength
    trials = math.ceil(evidence.tally.trials * min(2.0, math.sqrt(_CONVINCING / strength)))
    causes = []
    for change, meaning, variant in _variants(case, dispatcher.prepared.traits.keyed):
        again = Dispatcher(changed(variant, trials=trials), dispatcher.executors, dispatcher.priority)
        status = _law_of(again, seed_for(evidence.settings.seed, case.name, change))
        causes.append(Cause(change=change, law=status, meaning=meaning))
    return tuple(causes)


def _variants(case: Case, keyed: bool) -> Iterator[tuple[str, str, Case]]:
    """Each change that this case allows, and what it points to if it makes the bias go away."""
    if keyed and not case.greedy and case.seeds != "each-round":
        yield (
            "a new seed each round",
            "random keys are reused across rounds",
            changed(case, seeds="each-round"),
        )
    if case.engine_noise and not isinstance(case.proposal, FixedProposal):
        fresh = changed(case, proposal=case.proposal.model_copy(update={"noise": "fresh"}))
        yield "fresh draft noise", "the engine's draft sampler or its keys are involved", fresh
    if isinstance(case.window, VaryingWindow) and case.window.dead_rows:
        alive = changed(case, window=case.window.model_copy(update={"dead_rows": False, "holes": False}))
        yield "no dead rows", "a dead row is mishandled", alive
    if case.window.max > 1 or not isinstance(case.window, FixedWindow):
        single = changed(case, window=FixedWindow(max=1))
        yield "a window of 1", "it takes several drafts in a round, or a window that varies", single
    if "temperature" in in_use(case.mix):
        plain = changed(case, temperature=(1.0,) * len(case.mix))
        yield "temperature 1", "the temperature is applied wrongly, to p or to q", plain


def _law_of(dispatcher: Dispatcher, seed: int) -> Status:
    """A bias that stays is usually plain at once, so the tally is looked at each time that it doubles."""
    case, tally = dispatcher.case, Tally()
    try:
        law, plan = dispatcher.prepared.law, dispatcher.plan(seed)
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
