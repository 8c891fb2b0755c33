"""The `contract` check: things that a verifier must never do."""

from draftaudit.checks.finding import Finding, SourceLine
from draftaudit.checks.law import find_forbidden
from draftaudit.simulate.tally import Breach, Tally
from draftaudit.toy.law import Law


def check_contract(tally: Tally, law: Law, greedy: list[int], inspection: Finding | None) -> Finding:
    """`greedy` lists the strata at temperature 0. `inspection` is of the rounds played with care."""
    if tally.breach:
        return breached(tally.breach)
    if tally.trials and (strayed := find_forbidden(tally, law, greedy)):
        return Finding(status="fail", reason=f"a greedy request left the argmax chain: {strayed.reason}")
    return inspection or Finding(status="pass")


def breached(breach: Breach) -> Finding:
    if not breach.file:
        return Finding(status="fail", reason=breach.reason)
    place = f"{breach.file.rpartition('/')[2]}:{breach.line}"
    reason = breach.reason if place in breach.reason else f"{breach.reason.rstrip('.')}, at {place}"
    return Finding(status="fail", reason=reason, source=SourceLine(file=breach.file, line=breach.line))
