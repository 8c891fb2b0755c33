"""Puts the findings on a real model together as the usual report."""

import platform
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import torch

from draftaudit.checks.finding import Finding
from draftaudit.checks.real_figures import RealModel
from draftaudit.omissions import Omission
from draftaudit.real.sampled import Reference, SampledTest
from draftaudit.report.model import CaseResult, Provenance, Report, Verdict
from draftaudit.report.omissions import with_omissions
from draftaudit.version import VERSION

ALPHA = 0.01


class Subject(NamedTuple):
    """Holds what all the cases of an audit share."""

    command: str
    label: str
    rerun: str
    tolerance: float

    def case(self, name: str, mode: str, checks: dict[str, Finding], **figures: object) -> CaseResult:
        statuses = {finding.status for finding in checks.values()}
        verdict: Verdict = "fail" if "fail" in statuses else "error" if figures.get("error") else "pass"
        verdict = "inconclusive" if verdict == "pass" and "inconclusive" in statuses else verdict
        usual = {
            "backend": "none",
            "tolerance": self.tolerance,
            "alpha": 0,
            "verifier": Provenance(label=self.label, adapter=self.command),
            "suite_file": self.command,
            "suite_line": 1,
            "rerun": self.rerun,
        }
        return CaseResult.model_validate(
            usual
            | figures
            | dict(name=name, mode=mode, checks=checks, verdict=verdict, as_expected=verdict == "pass")
        )

    def report(
        self, cases: Iterable[CaseResult], about: RealModel, omissions: Iterable[Omission], seed: int = 0
    ) -> Report:
        cases = tuple(cases)
        report = Report(
            ok=bool(cases) and all(case.acceptable for case in cases),
            alpha=ALPHA,
            seed=seed,
            suite=self.label,
            cases=cases,
            real_model=about,
            versions={
                "draftaudit": VERSION,
                "python": platform.python_version(),
                "torch": str(torch.__version__),
            },
        )
        return with_omissions(report, omissions)


def sampled_omissions(test: SampledTest, reference: Reference) -> Iterator[Omission]:
    if not reference.draft:
        yield Omission(
            kind="check",
            cause="unsupported",
            what="Nothing was bet on a draft model's tokens, so a fault that favours them can hide for long.",
            remedy="If a separate model drafts, name it with --draft.",
        )
    if test.repeats:
        yield Omission(
            kind="check",
            cause="failed",
            what=f"{test.repeats:,} rollouts were left out as repeats, which only a shared seed explains.",
            remedy="Give every request a seed of its own, or none: shared seeds void the test.",
        )
