"""Counts what the scenarios of a case have covered."""

from collections import Counter

from draftaudit.checks.finding import TrafficFigures
from draftaudit.checks.scenario.judging import Outcome
from draftaudit.checks.scenario.model import Scenario


class Seen:
    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        self.events: Counter[str] = Counter()
        self.accepted: Counter[int] = Counter()
        """How many rounds accepted each number of drafts."""

    def add(self, scenario: Scenario, outcome: Outcome) -> None:
        self.counts.update(requests=len(scenario.requests), twinned=outcome.twinned)
        self.events.update(event for _, events in outcome.events for event in events)
        for reply, _, compared in outcome.sound:
            self.counts.update(tokens=len(reply.tokens), compared=compared)
            # A wrong rollback shows in the round that follows, so a reply's last round doesn't count.
            rounds = zip(reply.drafts[:-1], reply.rounds, strict=False)
            self.accepted.update(committed - 1 for drafts, committed in rounds if drafts and committed)

    def figures(self) -> TrafficFigures:
        return TrafficFigures(
            requests=self.counts["requests"],
            tokens=self.counts["tokens"],
            compared=self.counts["compared"],
            twinned=self.counts["twinned"],
            events=dict(sorted(self.events.items())),
        )
