"""One case's verdict on each version that the search asks about."""

from dataclasses import replace
from typing import NamedTuple

from draftaudit.cases.schema import Suite
from draftaudit.drivers.variants import changed
from draftaudit.errors import AuditError
from draftaudit.execution.workers import Workers
from draftaudit.plan.engine_suites import with_engine_loop
from draftaudit.plan.options import RunOptions
from draftaudit.plan.suites import battery, select_cases
from draftaudit.report.text import summary
from draftaudit.run.audit import audit
from draftaudit.tools.bisect.versions import Candidate
from draftaudit.verifiers.detect import detect


class Tried(NamedTuple):
    passes: bool | None
    """None: it didn't load, lacks the case's mode, or was inconclusive."""
    reason: str


class Examiner(NamedTuple):
    options: RunOptions
    """They select one case."""
    workers: Workers
    suite: Suite | None
    """The user's own, in place of the battery."""
    adapter: str | None
    probes: bool

    def suite_for(self, candidate: Candidate) -> Suite:
        """All of it, so that the case has the share of alpha that it has in a whole run."""
        if self.suite:
            [case] = select_cases(self.suite, replace(self.options, trials=None, tolerance=None))
            [found] = detect(candidate.source(), self.adapter or case.verifier.adapter)
            moved = found.model_dump(include={"adapter", "package", "path", "sha256"})
            verifier = case.verifier.model_copy(
                update=moved | {"options": case.verifier.options | found.options}
            )
            aimed = changed(case, verifier=verifier, expect="pass")
            return replace(self.suite, cases=tuple(aimed if one is case else one for one in self.suite.cases))
        verifiers = detect(candidate.source(), self.adapter)
        suite = battery(verifiers, self.probes)
        if self.adapter or self.options.cases[0] in suite.places:
            return suite
        return with_engine_loop(suite, verifiers[0], required=False, against=None)

    def examine(self, candidate: Candidate, is_end: bool = False) -> Tried:
        """At an end, a source or a case that isn't there is the user's mistake, and is raised."""
        try:
            report = audit(self.suite_for(candidate), self.options, self.workers)
        except AuditError as error:
            if is_end:
                raise
            return Tried(None, str(error))
        if not report.cases:
            return Tried(None, report.left_out[0].reason)
        [case] = report.cases
        return Tried({"pass": True, "fail": False}.get(case.verdict), summary(case))
