"""Defines the `contract` check, which fails a verifier that does what it must never do."""

from draftaudit.checks.base import Check, Counts, Planner, Study
from draftaudit.checks.finding import Finding, SourceLine
from draftaudit.checks.law import find_forbidden
from draftaudit.drivers.tally import Breach

_INSPECTED, _AT_ONCE = 256, 61


class ContractCheck(Check):
    needs = "tokens"

    def studies(self, planner: Planner, alpha: float) -> dict[str, Study]:
        if planner.covered:
            return {}
        # An inspection plays each round several times, which a wide vocabulary makes costly.
        case = planner.case
        is_thorough = case.studies == "always" or planner.own_code
        most, part = (_INSPECTED, 8) if is_thorough else (_INSPECTED // 2, 32)
        affordable = min(planner.plan("", "native").size // part, case.max_trials // 64)
        trials = min(most, max(16, affordable)) * case.group
        chunk = planner.chunk("contract", trials=trials, batch=_AT_ONCE)
        # A bias may come with the batch's size. So few trials would show that only now and then, and a
        # baseline would take it for a new failure.
        rearranging = not planner.biased or case.expect != "pass"
        return {"inspection": Study(f"{__name__}.study:inspect", (chunk, rearranging))}

    def judge(self, counts: Counts, alpha: float) -> Finding:
        if counts.tally.breach:
            return breached(counts.tally.breach)
        if strayed := find_forbidden(counts.tally, counts.law, counts.greedy):
            return Finding(
                status="fail",
                reason=f"at temperature 0, where only the likeliest token may come, {strayed.reason}",
                code="contract.not-argmax",
            )
        return Finding(status="pass")


def breached(breach: Breach) -> Finding:
    """Return the failed finding for a breach, with its line of source if that is known."""
    finding = Finding(status="fail", reason=breach.reason, code=breach.code, facts=dict(breach.facts))
    if not breach.file:
        return finding
    place = f"{breach.file.rpartition('/')[2]}:{breach.line}"
    reason = breach.reason if place in breach.reason else f"{breach.reason.rstrip('.')}, at {place}"
    source = SourceLine(file=breach.file, line=breach.line)
    return finding.model_copy(update={"reason": reason, "source": source})


CHECK = ContractCheck()
