"""Runs one case on each version that the search asks about, and tells whether the fault shows there."""

from dataclasses import replace
from typing import NamedTuple

from draftaudit.cases.schema import Suite
from draftaudit.drivers.variants import changed
from draftaudit.errors import AuditError
from draftaudit.execution.workers import Workers
from draftaudit.plan.options import RunOptions
from draftaudit.plan.planner import select_cases
from draftaudit.report.model import CaseResult
from draftaudit.report.text import summary
from draftaudit.run.audit import audit
from draftaudit.tools.bisect.versions import Candidate
from draftaudit.verifiers.detect import detect

Symptoms = frozenset[tuple[str, str | None]]
"""Failed checks, each with its code."""
_OF_ANY_BIAS = {"law", "paired", "acceptance", "calls"}


class Tried(NamedTuple):
    """Records whether one version has the fault, and why."""

    passes: bool | None
    """Whether it is free of the fault. None if it didn't load, lacks the case's mode, or couldn't tell."""
    reason: str
    symptoms: Symptoms = frozenset()


class Examiner(NamedTuple):
    """Runs the very same case, with the same adapter, plug-in and seeds, on every version."""

    suite: Suite
    """The whole suite, so that the case has the share of alpha that it has in a whole run."""
    options: RunOptions
    """They select one case."""
    workers: Workers
    adapter: str | None = None
    """The adapter to use in place of the case's own."""

    def examine(self, candidate: Candidate, sought: Symptoms = frozenset(), is_end: bool = False) -> Tried:
        """Tell whether the version shows the `sought` symptoms, or without those, any failure.

        At an end of the search, a source that isn't there is the user's mistake, and is raised.
        """
        try:
            report = audit(self._aimed_at(candidate), self.options, self.workers)
        except AuditError as error:
            if is_end:
                raise
            return Tried(None, str(error))
        if not report.cases:
            return Tried(None, report.left_out[0].reason)
        return judged(report.worst_case, sought)

    def _aimed_at(self, candidate: Candidate) -> Suite:
        [case] = select_cases(self.suite, replace(self.options, trials=None, tolerance=None))
        [found] = detect(candidate.source(), self.adapter or case.verifier.adapter, case.verifier.plugin)
        moved = found.model_dump(include={"adapter", "package", "path", "sha256"})
        verifier = case.verifier.model_copy(update=moved | {"options": case.verifier.options | found.options})
        cases = (
            changed(one, verifier=verifier, expect="pass") if one.name == case.name else one
            for one in self.suite.cases
        )
        # The other cases keep their own verifier, which mustn't decide whether this one is slow.
        return replace(self.suite, cases=tuple(cases), battery=self.suite.battery & {case.name})


def judged(case: CaseResult, sought: Symptoms) -> Tried:
    """Compare a result with the symptoms that are sought. A failure with other codes is another fault."""
    findings = case.findings
    symptoms = frozenset((name, findings[name].code) for name in case.failures)
    if not symptoms:
        return Tried(True if case.verdict == "pass" else None, summary(case))
    if not sought or symptoms & sought:
        # Any bias fails the statistical checks, so the other checks tell one fault from another better.
        telling = frozenset(symptom for symptom in symptoms if symptom[0] not in _OF_ANY_BIAS)
        return Tried(False, summary(case), telling or symptoms)
    is_cleared = all(name in findings and findings[name].status == "pass" for name, _ in sought)
    return Tried(True if is_cleared else None, f"another fault: {summary(case)}")
