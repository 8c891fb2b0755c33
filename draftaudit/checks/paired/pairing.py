"""Runs the exact sampler beside the verifier in every round of a chunk, and counts the divergences."""

import json
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from torch import Tensor

from draftaudit.checks.paired import events
from draftaudit.checks.paired.recorder import Recorder, recording
from draftaudit.checks.paired.roles import Roles
from draftaudit.checks.paired.shadow import ALIASED, BEYOND_ROUNDING, DIVERGED, REREAD, AnsweredRound, Shadow
from draftaudit.checks.paired.tables import (
    BY_REQUEST,
    COUNTS,
    DISCORDANT,
    ROUNDING_UNIT,
    PairedCounts,
    request_kinds,
)
from draftaudit.drivers.batch import Committed
from draftaudit.drivers.round_loop import DraftedRound, RoundLoop
from draftaudit.drivers.tally import Exhibit, Tally
from draftaudit.drivers.watchers import Player
from draftaudit.rounds import Requests


class Pairing:
    def __init__(self, loop: RoundLoop, recorder: Recorder, roles: Roles) -> None:
        self._loaded, self._chunk, self._recorder, self._roles = loop.loaded, loop.chunk, recorder, roles
        self._shadow = Shadow(loop)
        self._exhibits: dict[str, Exhibit] = {}

    def draft(self, requests: Requests) -> DraftedRound:
        return self._recorder.draft(requests)

    def settle(self, drafted: DraftedRound) -> Committed:
        round = AnsweredRound(self._loaded, drafted, self._recorder.settle(drafted))
        words = {
            purpose: self._recorder.words(purpose).get(role.site) for purpose, role in self._roles.items()
        }
        self._shadow.compare(round, self._roles, words)
        if witness := self._shadow.witness(round):
            self._exhibits["paired"] = Exhibit(witness.margin, witness.model_dump_json())
        for name, (request, uniform) in self._shadow.repeats().items():
            if name not in self._exhibits:
                place = [self._chunk, int(round.requests.trial[request]), uniform]
                self._exhibits[name] = Exhibit(-self._chunk.number, json.dumps(place))
        return round.committed

    @property
    def beyond_rounding(self) -> int:
        """The number of trials that have diverged on the verifier's own words, and by no close call."""
        return int(np.count_nonzero(self._shadow.marks & BEYOND_ROUNDING))

    def tally(self, tokens: Tensor) -> Tally:
        loaded, marks, count = self._loaded, self._shadow.marks, len(self._loaded.case.mix)
        marked = np.flatnonzero(marks)
        trials = _trials_by_kind(len(marks), count)
        diverged, beyond, rereading, aliased, spoilt = (
            marked[marks[marked] & bits > 0]
            for bits in (DIVERGED, BEYOND_ROUNDING, REREAD, ALIASED, DIVERGED | ALIASED)
        )
        counts = PairedCounts(
            trials,
            np.bincount(diverged % count, minlength=count),
            np.bincount(beyond % count, minlength=count),
            np.bincount(rereading % count, minlength=count),
            trials * int(np.ceil(self._shadow.rounding / ROUNDING_UNIT)),
            np.ones_like(trials),
        )
        finest = request_kinds(loaded.case)
        by_request = [np.bincount(some % finest, minlength=finest) for some in (spoilt, aliased)]
        tables = {
            COUNTS: np.array(counts),
            BY_REQUEST: np.array([_trials_by_kind(len(marks), finest), *by_request]),
        }
        if len(diverged):
            kinds, own = diverged % count, self._shadow.texts[diverged] - 1
            theirs = loaded.target.symbols(tokens[diverged]).numpy()
            shadow = events.stopped(loaded, kinds, np.where(own < 0, theirs, own))
            tables[DISCORDANT] = events.discordant(loaded, kinds, theirs, shadow)
        return Tally(tables=tables, exhibits=self._exhibits)


def _trials_by_kind(trials: int, kinds: int) -> np.ndarray:
    return (trials - np.arange(kinds) + kinds - 1) // kinds


@contextmanager
def pair(loop: RoundLoop, player: Player, plan: Roles) -> Iterator[Pairing]:
    case, columns = loop.loaded.case, dict[str, int]()
    for role in plan.values():
        columns[role.site] = max(
            columns.get(role.site, 0), role.columns(case.window.max, case.vocabulary_size)
        )
    from_torch = any(site.startswith("torch") for site in columns)
    with recording(loop.loaded, player, lambda site: columns.get(site, 0), from_torch) as recorder:
        yield Pairing(loop, recorder, plan)
