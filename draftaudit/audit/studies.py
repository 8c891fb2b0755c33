"""Decides which checks apply to a case, and runs the small studies that some of them need."""

from concurrent.futures import Future

from draftaudit.audit.evidence import CaseSettings
from draftaudit.audit.verdict import SHARES
from draftaudit.cases.drafters import ScheduledWindow
from draftaudit.cases.schema import Case
from draftaudit.checks.finding import Finding
from draftaudit.checks.probes import check_probes
from draftaudit.errors import AuditError
from draftaudit.execution.dispatch import Dispatcher
from draftaudit.execution.messages import PreparedCase
from draftaudit.simulate.chunks import Chunk, seed_for

_INSPECTED, _INSPECTED_AT_ONCE = 256, 61
_FEWEST_TRACED, _MOST_TRACED = 64, 256  # a case that asks for many trials gets a longer trace too
_REDRAWN = 2048


def inapplicable(case: Case, prepared: PreparedCase) -> dict[str, Finding]:
    """The checks to skip, each with the first reason that holds."""
    rule = case.verifier.rule or prepared.traits.rule
    reasons = [
        (
            prepared.whole_engine,
            "keys acceptance drafts window probes",
            "only the engine's tokens can be seen",
        ),
        (case.greedy, "keys drafts window", "every request is greedy, so nothing is left to chance"),
        (not prepared.traits.keyed, "keys", "the verifier's generator is stateful, so it has no keys"),
        (rule == "unknown", "acceptance", "the verifier's rule of acceptance is unknown"),
        (rule == "match" and case.engine_noise, "acceptance", "the engine's noise may make a match likelier"),
        (not case.has_q, "drafts", "the drafts are deterministic, and have no q"),
        (not isinstance(case.window, ScheduledWindow), "window", "this window never sees the drafts"),
        (not case.probes, "probes", "the case asks for no probes"),
    ]
    return {
        check: Finding(status="skipped", reason=reason)
        for holds, checks, reason in reversed(reasons)
        for check in checks.split()
        if holds
    }


def study(dispatcher: Dispatcher, settings: CaseSettings, settled: dict[str, Finding]) -> dict[str, Finding]:
    """Run those that aren't `settled`. Only the native backend can trace draws and check bounds."""
    case = dispatcher.case
    if dispatcher.prepared.whole_engine:
        return {}

    def chunk(
        label: str, backend: str = "native", trials: int | None = None, batch: int | None = None
    ) -> Chunk:
        plan = dispatcher.plan(seed_for(settings.seed, case.name, label), backend)
        batch = min(plan.batch, batch * case.group) if batch else plan.batch
        return Chunk(0, 0, min(plan.size, trials or plan.size), batch, plan.seed)

    # An inspection plays each round several times, which a wide vocabulary makes costly.
    inspected = min(_INSPECTED, max(16, dispatcher.plan(0, "native").size // 8)) * case.group
    traced = min(_MOST_TRACED, max(_FEWEST_TRACED, 0 if case.trials == "auto" else case.trials // 4000))
    requests = {
        "keys": (chunk("keys")._replace(trials=traced), settings.alpha * SHARES["keys"]),
        "contract": (chunk("contract", trials=inspected, batch=_INSPECTED_AT_ONCE),),
        "window": (chunk("window", trials=_REDRAWN),),
    }
    running = {
        check: dispatcher.submit(check, *arguments, backend="native")
        for check, arguments in requests.items()
        if check not in settled
    }
    probing: dict[str, Future] = {}
    for probe in case.probes if "probes" not in settled else ():
        alpha = settings.alpha * SHARES["probes"] / len(case.probes)
        if settings.backend == "cuda" and probe != "forced-draws":
            probing[probe] = dispatcher.submit_counting("probe", chunk(probe, "cuda"), probe, alpha)
        else:
            probing[probe] = dispatcher.submit("probe", chunk(probe), probe, alpha, backend="native")
    findings = {check: _finding(future) for check, future in running.items()}
    if probing:
        findings["probes"] = check_probes({probe: _finding(future) for probe, future in probing.items()})
    return findings


def _finding(future: Future) -> Finding:
    try:
        return future.result()
    except AuditError as error:
        return Finding(status="inconclusive", reason=f"it couldn't be checked: {error}")
