"""Words the answer of `live` and `rollouts`, and lays out the charts that only they have."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from draftaudit.checks.finding import Finding
from draftaudit.checks.real_figures import GreedyFigures, RealModel, SampledFigures
from draftaudit.omissions import sentence
from draftaudit.report import text
from draftaudit.report.model import CaseResult, Report

_CHANGE_THE_TEXT = {"greedy": "greedy text", "crowd": "greedy text in a crowd", "sampled": "sampled text"}
_SEEN_BY_A_CLIENT = {
    "logprobs": "its logprobs",
    "max-tokens": "`max_tokens`",
    "stop-strings": "stop strings",
    "stop-tokens": "stop tokens",
    "stream": "streaming",
    "ending": "where replies end",
    "unseeded": "unseeded requests",
    "reasoning": "reasoning tags",
}


def opening(report: Report, about: RealModel) -> tuple[str, list[tuple[str, list[str], str]], list[str]]:
    """Return the answer's first sentence, its points, and its limits."""
    points = []
    for case in text.worst_first(report):
        if not case.acceptable:
            wrong = [found for found in case.checks.values() if found.status in ("fail", "inconclusive")]
            wrong.sort(key=lambda found: found.status != "fail")
            reasons = [sentence(found.reason or "") for found in wrong if found.code != "case.unfinished"]
            subject = f"sampled text, {case.mode}" if case.name.startswith("sampled") else case.mode
            title = sentence(f"{subject}: {text.OUTCOMES[text.outcome(case)]}")
            points.append((title, [*dict.fromkeys(reasons), *filter(None, [case.error])], text.rerun(case)))
    limits = [f"Reference: {about.reference}." + f" Control: {about.control}." * bool(about.control)]
    limits += [line for case in report.cases if (line := " ".join(_measured(case)))]
    if any((found := case.checks.get("sampled")) and found.status == "pass" for case in report.cases):
        limits.append(
            "That bounds the mean drift of those sets of tokens. It isn't a bound on total variation: a "
            "fault that is rarer, or that moves mass within the sets, can pass."
        )
    if not about.server:
        limits.append(
            "The test needs every rollout as it was sampled: filtering by reward, or dropping end tokens, "
            "voids it. Nothing here shows whether the engine speculated."
        )
    return _lead(report, about), points, limits + [text.omission(one) for one in report.omissions]


def _lead(report: Report, about: RealModel) -> str:
    failed = dict.fromkeys(name for case in report.cases for name in case.failures)
    if not about.server:
        if failed:
            return f"These rollouts do NOT follow {about.reference}."
        if report.ok:
            beyond = ", beyond the control's" if about.control else ""
            return f"These rollouts show no drift from {about.reference}{beyond}."
        return f"It isn't settled whether these rollouts follow {about.reference}."
    if texts := [words for name, words in _CHANGE_THE_TEXT.items() if name in failed]:
        return f"{about.server} is NOT lossless: it changes the model's {' and '.join(texts)}."
    if failed:
        return f"{about.server} has a fault in {' and in '.join(_SEEN_BY_A_CLIENT[name] for name in failed)}."
    if report.ok:
        cases = " in the cases that were chosen" * any(one.cause == "requested" for one in report.omissions)
        return (
            f"{about.server} shows no fault{cases}{', with itself as the reference' * about.own_reference}."
        )
    return f"The audit of {about.server} is incomplete, and found no fault so far."


def _measured(case: CaseResult) -> Iterator[str]:
    for name, finding in case.checks.items():
        if finding.sampled:
            yield _sampled(case, finding, finding.sampled)
        elif finding.greedy:
            yield _greedy("In a crowd" if name == "crowd" else "Greedy text", finding.greedy)
    if right := [
        words
        for name, words in _SEEN_BY_A_CLIENT.items()
        if name in case.checks and case.checks[name].status == "pass"
    ]:
        yield f"No fault shows in {', '.join(right)}."
    if (proof := case.checks.get("speculation")) and proof.facts["drafted"]:
        yield f"The server accepted {proof.facts['accepted']:,} of {proof.facts['drafted']:,} drafts."


def _sampled(case: CaseResult, finding: Finding, figures: SampledFigures) -> str:
    said = (
        f"Sampled text, {case.mode}: {figures.tokens:,} tokens in {text.counted(figures.rollouts, 'rollout')}"
    )
    if figures.control_tokens:
        said += f", and {figures.control_tokens:,} in the control"
    if figures.unjudged:
        said += f". {figures.unjudged:,} more weren't judged, as they lay near a cut or weren't listed"
    if finding.status == "fail":
        peak = max(value for _, value in figures.evidence)
        return f"{said}. The evidence reached 10^{peak:.1f}, and 10^{figures.threshold:.1f} is enough."
    bound = text.bound(figures.bound)
    return f"{said}. In each of {len(figures.bets)} sets of tokens, the mass is off by at most {bound}."


def _greedy(what: str, figures: GreedyFigures) -> str:
    said = f"{what}: {figures.differing:,} of {text.counted(figures.texts, 'text')} differ"
    said += f", in {figures.flips:,} of {figures.tokens:,} tokens"
    if figures.flips:
        said += f", with gaps of up to {figures.largest_gap:.3g}"
    if figures.unjudged:
        said += f", and {figures.unjudged:,} couldn't be judged"
    if figures.band is None:
        return f"{said}."
    batch = f"batches of {figures.batch}" if figures.batch else "whole prefixes"
    return (
        f"{said}. By the noise in {batch}, a gap of up to {figures.band:.3g} is a near tie, which hides "
        f"{figures.hidden:.1%} of runner-up tokens."
    )


class Curve(NamedTuple):
    """Holds the plot of the evidence. Positions are percentages, and heights are measured from the top."""

    points: list[tuple[float, float]]
    threshold: float
    heights: list[tuple[float, str]]
    tokens: list[tuple[float, str]]


class Bar(NamedTuple):
    """Holds one bet's row in the plot of the drifts, as percentages of its width."""

    drift: float
    low: float
    high: float
    allowed_low: float
    allowed_high: float


def curve(figures: SampledFigures) -> Curve:
    values = [value for _, value in figures.evidence]
    low, high = math.floor(min(0, *values)), math.ceil(max(figures.threshold + 1, *values))
    decades = math.log10(max(figures.tokens, 10))

    def x(tokens: int) -> float:
        return round(100 * math.log10(tokens) / decades, 2)

    def y(value: float) -> float:
        return round(100 * (high - value) / (high - low), 2)

    return Curve(
        [(x(tokens), y(value)) for tokens, value in figures.evidence],
        y(figures.threshold),
        [(y(power), f"10^{power}") for power in range(high, low - 1, -math.ceil((high - low) / 4))],
        [(x(10**power), f"{10**power:,}") for power in range(int(decades) + 1)],
    )


def bars(figures: SampledFigures) -> list[Bar]:
    rows = [[getattr(bet, name) for name in Bar._fields] for bet in figures.bets]
    reach = max(abs(value) for row in rows for value in row) or 1
    return [Bar(*(round(50 + 49 * value / reach, 2) for value in row)) for row in rows]
