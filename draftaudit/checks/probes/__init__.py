"""Defines the `probes` check. Does the verifier stay sound on inputs that sampling would never meet?"""

from collections.abc import Mapping

from draftaudit.cases.schema import Case
from draftaudit.checks.base import Check, Planner, Study
from draftaudit.checks.finding import Finding
from draftaudit.verifiers.traits import Traits


class ProbesCheck(Check):
    weight = 1

    def reason_to_skip(self, case: Case, traits: Traits) -> str | None:
        return None if case.probes else "the case asks for no probes"

    def studies(self, planner: Planner, alpha: float) -> dict[str, Study]:
        """Plan one study for each probe.

        They run on a GPU if there is one, but only the native backend can force draws.
        """
        probes, studies = planner.case.probes, {}
        for probe in probes:
            backend = "cuda" if planner.backend == "cuda" and probe != "forced-draws" else "native"
            arguments = planner.chunk(probe, backend), probe, alpha / len(probes)
            studies[str(probe)] = Study(f"{__name__}.study:study_probe", arguments, backend)
        return studies

    def combine(self, findings: Mapping[str, Finding]) -> Finding:
        status = super().combine(findings).status
        worst = {name: finding for name, finding in findings.items() if finding.status == status}
        reason = "; ".join(f"{name}: {finding.reason}" for name, finding in worst.items() if finding.reason)
        source = next((finding.source for finding in worst.values() if finding.source), None)
        name, first = next(iter(worst.items()))
        facts = first.facts | {"probe": name} if first.code else {}
        return Finding(
            status=status,
            reason=reason or None,
            code=first.code,
            facts=facts,
            source=source,
            probes=dict(findings),
        )


CHECK = ProbesCheck()
