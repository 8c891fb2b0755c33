"""Says in one sentence what the generated requests of a run covered."""

from collections.abc import Iterable

from draftaudit.checks.finding import TrafficFigures
from draftaudit.checks.scenario.pairs import PairCount
from draftaudit.report.model import CaseResult


def figures_of(cases: Iterable[CaseResult]) -> list[TrafficFigures]:
    return [finding.traffic for case in cases for finding in case.checks.values() if finding.traffic]


def sentence(cases: Iterable[CaseResult]) -> str | None:
    """Return the sentence, or None if none of the cases generated any requests."""
    if not (figures := figures_of(cases)):
        return None
    compared, requests = (sum(getattr(one, name) for one in figures) for name in ("compared", "requests"))
    said = f"In {requests:,} generated requests, {compared:,} tokens' logprobs were compared with exact ones."
    met, unmet = PairCount.of(figures)
    if met:
        pairs = len(met) + len(unmet)
        said += f" They covered {len(met) / pairs:.0%} of the {pairs} pairings of a request's option"
        said += " with a scheduler's event, such as a preemption."
    if never := sorted({event for _, event in unmet} - {event for _, event in met}):
        said += f" No request met {', '.join(never)}."
    if refused := sorted({feature for one in figures for feature in one.refused.split()}):
        said += f" In some scenarios the engine refuses {', '.join(refused)}, which went unchecked there."
    return said
