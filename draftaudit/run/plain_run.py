"""Tells whether a failure is speculation's, by sending the same requests with speculation off."""

from dataclasses import replace

from draftaudit.cases.engine import NO_SPECULATOR
from draftaudit.checks.finding import Status
from draftaudit.drivers.tally import Tally
from draftaudit.drivers.variants import without_speculation
from draftaudit.errors import AuditError
from draftaudit.execution.dispatch import Dispatcher
from draftaudit.report.model import SPECULATION_OFF, Cause
from draftaudit.run.evidence import Evidence
from draftaudit.run.verdict import judge

_MEANINGS: dict[Status, str] = {
    "pass": "speculation is at fault: with it off, the same requests pass",
    "fail": "the plain sampler or its loop is at fault: with speculation off, the same requests fail too",
    "inconclusive": "with speculation off, the engine didn't finish the same requests",
}


def rerun_without_speculation(dispatcher: Dispatcher, evidence: Evidence) -> tuple[Cause, ...]:
    case, plan = dispatcher.case, evidence.plan
    if not plan or (case.engine and case.engine.speculator == NO_SPECULATOR):
        return ()
    plain = Dispatcher(without_speculation(case), dispatcher.executors, dispatcher.priority)
    status: Status
    try:
        tally = sum((one.tally for one in plain.count(map(plan.chunk, range(evidence.chunks)))), Tally())
    except AuditError:
        status = "inconclusive"
    else:
        # The studies were made with speculation on, so they say nothing of this run.
        skipped = {name: found for name, found in evidence.findings.items() if found.status == "skipped"}
        findings = judge(replace(evidence, tally=tally, findings=skipped)).findings.values()
        status = "fail" if any(finding.status == "fail" for finding in findings) else "pass"
    return (with_speculation_off(status),)


def with_speculation_off(status: Status) -> Cause:
    """Return the record of a rerun without speculation that ended in this way."""
    return Cause(change=SPECULATION_OFF, law=status, meaning=_MEANINGS[status])
