"""Judges the evidence on a case, and puts the cases' results together as a report."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from draftaudit.checks.base import Bound, Counts, check_named, linked_requests
from draftaudit.checks.contract import breached
from draftaudit.checks.finding import Finding
from draftaudit.checks.law import bias_bound, marginals
from draftaudit.coverage.model import Coverage
from draftaudit.drivers.tally import TallyLayout
from draftaudit.faults.baseline import KnownFailures
from draftaudit.faults.grouping import faults_in
from draftaudit.registry import CHECKS
from draftaudit.report.model import EMPTY_BOUND, CaseResult, LeftOut, Report, Verdict
from draftaudit.report.omissions import HIDDEN, with_omissions
from draftaudit.report.slimming import slimmed
from draftaudit.run.evidence import Evidence, Failure
from draftaudit.run.saved import RunHeader


class Judgement(NamedTuple):
    """Records what the checks make of the evidence so far."""

    findings: dict[str, Finding]
    bound: Bound | None
    counted: set[str]
    """The checks that judged the tally, and so may change with more trials."""
    wanting: set[str]
    """The ones among those that ask for more trials."""


def looks(evidence: Evidence) -> list[int]:
    """Return the numbers of chunks at which the tally is judged. Each is half as large again as the last."""
    total = evidence.plan.chunks if evidence.plan else 1
    counts = [1 if evidence.settings.stops_early else total]
    while counts[-1] < total:
        counts.append(min(total, -(-3 * counts[-1] // 2)))
    return counts


def judge(evidence: Evidence) -> Judgement:
    """Return every check's finding. A check with no evidence yet is inconclusive."""
    settings, tally, law = evidence.settings, evidence.tally, evidence.law
    findings, bound, counted, wanting = dict(evidence.findings), None, set(), set()
    stopped = (
        "an invalid access or answer stopped the case"
        if tally.cut_short
        else "the case didn't run to its end"
    )
    if law and tally.trials:
        alpha, layout = (
            settings.alpha / len(looks(evidence)),
            TallyLayout.of(law, len(settings.strata), settings.length),
        )
        bound = bias_bound(tally, law, layout, alpha)
        limits = settings.tolerance, settings.goals, settings.paired_tolerance
        counts = Counts(tally, law, layout, settings.strata, settings.greedy, bound, *limits)
        judged = evidence.judged[1] if evidence.judged and evidence.judged[0] is tally else {}
        evidence.judged = tally, judged
        for name, share in settings.shares.items():
            check, studied = check_named(name), findings.get(name)
            if (studied and studied.status == "skipped") or (
                check.needs == "rounds" and not tally.scored_rounds
            ):
                continue
            if name not in judged:
                judged[name] = check.judge(counts, alpha * share)
            if finding := judged[name]:
                counted.add(name)
                if finding.status != "fail" and check.wants_more(counts, alpha * share):
                    wanting.add(name)
                if finding.status == "pass" and (evidence.error or tally.cut_short):
                    finding = finding.turned("inconclusive", stopped, "case.unfinished")
                elif finding.status == "pass" and name == "law" and bound.value > EMPTY_BOUND:
                    finding = finding.turned(
                        "inconclusive",
                        "so few trials can't rule out any bias. Run more",
                        "law.too-few-trials",
                    )
                findings[name] = check.combine({"counts": finding, "studies": studied or finding})
    elif tally.trials and not evidence.error:
        findings |= _without_a_law(findings)
    if tally.breach and not (law and tally.trials):
        findings["contract"] = breached(tally.breach)
    unfinished = Finding(status="inconclusive", reason=stopped, code="case.unfinished")
    later = Finding(status="skipped", reason="these counts were saved before the check existed", code=HIDDEN)
    ordered: dict[str, Finding] = {
        name: findings.get(name, unfinished if name in settings.shares else later) for name in CHECKS
    }
    qualified = {name: _qualified(name, ordered, evidence) for name in ordered}
    if qualified["law"].code == "law.too-few-trials" and _pairing_suffices(qualified, evidence):
        qualified["law"] = qualified["law"].turned("pass", None)
    return Judgement(qualified, None if linked_requests(ordered) else bound, counted, wanting)


def _pairing_suffices(findings: dict[str, Finding], evidence: Evidence) -> bool:
    """Return whether the paired bound stands, and is within the case's `paired_tolerance`."""
    paired = findings["paired"]
    return paired.status == "pass" and (paired.bound or 1) <= (evidence.settings.paired_tolerance or 0)


def _without_a_law(studied: dict[str, Finding]) -> dict[str, Finding]:
    """Return the findings of the counts of a case that has no exact law, and so rests on its studies."""
    law = Finding(status="skipped", reason="the case has no exact law")
    if all(finding.status == "skipped" for name, finding in studied.items() if name != "contract"):
        reason = "the case has no exact law, and no other check compared its tokens with a reference"
        law = Finding(status="inconclusive", reason=reason, code="case.no-reference")
    return {"law": law, "contract": Finding(status="pass")}


def _qualified(name: str, findings: dict[str, Finding], evidence: Evidence) -> Finding:
    """Withdraw a bound whose premises failed, and refuse to skip a check that the case set a goal."""
    finding = findings[name]
    unsure = {other for other, studied in evidence.findings.items() if studied.status == "inconclusive"}
    for premise in check_named(name).premises:
        if (
            finding.bound
            and finding.status != "fail"
            and (findings[premise].status == "fail" or premise in unsure)
        ):
            reason = f"its bound rests on the `{premise}` check, which didn't pass"
            finding = finding.model_copy(update={"bound": None}).turned("skipped", reason, "skipped.premise")
    if finding.bound and (objection := check_named(name).contradiction(finding, findings)):
        finding = finding.model_copy(update={"bound": None})
        finding = (
            finding if finding.status == "fail" else finding.turned("skipped", objection, "skipped.premise")
        )
    if finding.status == "skipped" and (goal := evidence.settings.goals.get(name)):
        reason = f"the case asks for a bound of {goal:g}, but {finding.reason}"
        return finding.turned("inconclusive", reason, f"{name}.goal-missed")
    return finding


def is_settled(evidence: Evidence) -> bool:
    """Return whether `trials: auto` can stop: the bound is within the tolerance, or the failure is clear."""
    findings, bound, counted, wanting = judge(evidence)
    failed = {name for name in counted if findings[name].status == "fail"}
    awaited = counted & set(evidence.settings.expected_failures) - failed
    tolerance = min(evidence.settings.tolerance, EMPTY_BOUND)
    within = evidence.law is None or (bound is not None and bound.value <= tolerance)
    within = within or _pairing_suffices(findings, evidence)
    decisive = any(check_named(name).cuts_short or name in evidence.settings.goals for name in failed)
    return (within and not wanting) or (decisive and not awaited)


def conclude(evidence: Evidence) -> CaseResult:
    """Return the case's result, with its verdict."""
    settings, tally, law, error = evidence.settings, evidence.tally, evidence.law, evidence.error
    findings, bound, *_ = judge(evidence)
    statuses = {finding.status for finding in findings.values()}
    verdict: Verdict = "inconclusive" if "inconclusive" in statuses else "pass"
    verdict = "fail" if "fail" in statuses else "error" if evidence.error else verdict
    caught = not evidence.error and all(
        findings[name].status == "fail" for name in settings.expected_failures
    )
    chooser = evidence.provenance.applied_by.get("method")
    return CaseResult(
        **settings.model_dump(include=set(CaseResult.model_fields) - {"mode"}),
        mode=f"verification as set on {chooser}" if chooser else settings.mode,
        verdict=verdict,
        as_expected=caught if settings.expected_failures else verdict == "pass",
        error=error.message if error else None,
        error_code=error.code if error else None,
        error_facts=dict(error.facts) if error else {},
        traceback=error.traceback if error else None,
        trials=tally.trials,
        request_rounds=tally.rounds,
        seconds=evidence.seconds,
        mean_accepted=tally.accepted / tally.rounds if tally.rounds else None,
        marginals=marginals(tally, law, TallyLayout.of(law, len(settings.strata), settings.length))
        if law and bound
        else None,
        bias_bound=bound.value if bound else None,
        bias_scope=bound.scope if bound else None,
        checks=findings,
        verifier=evidence.provenance,
    )


def outcome_of(evidence: Evidence, baseline: KnownFailures) -> CaseResult | LeftOut:
    """Return the case's result. It is left out only if it has never played, here or in the baseline."""
    settings, reason = evidence.settings, evidence.left_out
    if reason and not evidence.error:
        if evidence.chunks or evidence.tally.trials:
            evidence = replace(evidence, error=Failure.gave_up(reason))
        elif settings.name in baseline.cases:
            message = f"The baseline has this case, which can't run now: {reason}"
            evidence = replace(evidence, error=Failure(message, "error.lost-case"))
        else:
            adapter = evidence.provenance.adapter
            return LeftOut(name=settings.name, adapter=adapter, mode=settings.mode, reason=reason)
    return baseline.marked(conclude(evidence))


def assemble(
    heading: RunHeader,
    outcomes: Iterable[CaseResult | LeftOut | None],
    baseline: KnownFailures,
    coverage: Iterable[Coverage],
    not_reached: Sequence[str] = (),
    unselected: Iterable[str] = (),
) -> Report:
    """Put the outcomes together as the run's report."""
    outcomes = list(outcomes)
    for omission in heading.omissions:
        if (omission.kind, omission.cause) == ("case", "unsupported"):
            outcomes += [LeftOut(name=name, mode="", reason=omission.what) for name in omission.cases]
    cases = tuple(outcome for outcome in outcomes if isinstance(outcome, CaseResult))
    left_out = tuple(outcome for outcome in outcomes if isinstance(outcome, LeftOut))
    report = Report(
        ok=len(left_out) < len(outcomes) and all(case.acceptable for case in cases),
        cases=slimmed(cases),
        faults=faults_in(cases),
        left_out=left_out,
        not_reached=tuple(not_reached),
        baseline=baseline.name,
        carried_over=baseline.carried_over(cases, (*unselected, *not_reached)),
        coverage=tuple(source for source in coverage if source.functions),
        **heading.model_dump(exclude={"cases", "omissions"}),
    )
    return with_omissions(report, heading.omissions)
