"""From the evidence on a case to its findings and its verdict, within its share of alpha."""

from typing import NamedTuple, get_args

from draftaudit.audit.evidence import Evidence
from draftaudit.cases.schema import CheckName
from draftaudit.checks.acceptance import check_acceptance
from draftaudit.checks.contract import check_contract
from draftaudit.checks.drafts import check_drafts
from draftaudit.checks.finding import Finding
from draftaudit.checks.law import Bound, bias_bound, check_law, marginals
from draftaudit.report.model import CaseResult, Cause, Verdict
from draftaudit.simulate.tally import TallyLayout

SHARES = {"law": 1 / 2, "acceptance": 1 / 8, "drafts": 1 / 8, "keys": 1 / 8, "probes": 1 / 8}
"""Of a case's alpha. The other checks are exact, and need none."""

_COUNTED = ("law", "contract", "acceptance", "drafts")


class Judgement(NamedTuple):
    findings: dict[str, Finding]
    bound: Bound | None


def looks(evidence: Evidence) -> list[int]:
    """After how many chunks the tally is judged. Each look comes after half as many again as the last."""
    total = evidence.plan.chunks if evidence.plan else 1
    counts = [1 if evidence.settings.stops_early else total]
    while counts[-1] < total:
        counts.append(min(total, -(-3 * counts[-1] // 2)))
    return counts


def judge(evidence: Evidence) -> Judgement:
    """A check with no evidence yet is inconclusive."""
    settings, tally, law = evidence.settings, evidence.tally, evidence.law
    findings, bound = dict(evidence.findings), None
    alpha = settings.alpha / len(looks(evidence))
    if law and (tally.trials or tally.breach):
        findings["contract"] = check_contract(tally, law, list(settings.greedy), findings.get("contract"))
    if law and tally.trials:
        layout = TallyLayout.of(law, len(settings.strata), settings.length)
        bound = bias_bound(tally, law, layout, alpha)
        findings["law"] = check_law(
            tally, law, layout, settings.strata, alpha * SHARES["law"], bound, settings.tolerance
        )
        if "acceptance" not in findings:
            findings["acceptance"] = check_acceptance(tally, alpha * SHARES["acceptance"])
        if "drafts" not in findings:
            findings["drafts"] = check_drafts(tally, law, layout, alpha * SHARES["drafts"])

    stopped = (
        "a breach of the contract stopped the case" if tally.cut_short else "the case didn't run to its end"
    )
    for name in get_args(CheckName):
        findings.setdefault(name, Finding(status="inconclusive", reason=stopped))
        if name in _COUNTED and findings[name].status == "pass" and (evidence.error or tally.cut_short):
            findings[name] = findings[name].turned("inconclusive", stopped)
    if tally.breach and findings["law"].status == "pass":
        findings["law"] = findings["law"].turned("inconclusive", "invalid answers were mended to go on")
    return Judgement({name: findings[name] for name in get_args(CheckName)}, bound)


def is_settled(evidence: Evidence) -> bool:
    """Whether `trials: auto` can stop: the bound is within the tolerance, or the failure is clear."""
    findings, bound = judge(evidence)
    failed = {name for name in _COUNTED if findings[name].status == "fail"}
    awaited = set(_COUNTED) & set(evidence.settings.expected_failures) - failed
    within = bound is not None and bound.value <= evidence.settings.tolerance
    return within or (bool(failed) and not awaited)


def conclude(evidence: Evidence, causes: tuple[Cause, ...] = ()) -> CaseResult:
    settings, tally, law = evidence.settings, evidence.tally, evidence.law
    findings, bound = judge(evidence)
    statuses = {finding.status for finding in findings.values()}
    verdict: Verdict = "inconclusive" if "inconclusive" in statuses else "pass"
    verdict = "fail" if "fail" in statuses else "error" if evidence.error else verdict
    caught = not evidence.error and all(
        findings[name].status == "fail" for name in settings.expected_failures
    )
    return CaseResult(
        **settings.model_dump(include=set(CaseResult.model_fields)),
        verdict=verdict,
        as_expected=caught if settings.expected_failures else verdict == "pass",
        error=evidence.error,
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
        causes=causes,
        verifier=evidence.provenance,
    )
