"""Fills the tables of a tally: from the tokens of every trial, and from the rounds of scored chunks."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from draftaudit.drivers import oracle
from draftaudit.drivers.batch import Committed
from draftaudit.drivers.loaded_case import LoadedCase
from draftaudit.drivers.round_loop import DraftedRound, RoundLoop
from draftaudit.drivers.tally import UNIT, TallyLayout
from draftaudit.drivers.watchers import Player
from draftaudit.rounds import Requests
from draftaudit.toy.target import Target, rows_of


class ScoredRound(NamedTuple):
    """Holds a round that has been played, beside what should happen in it."""

    loaded: LoadedCase
    requests: Requests
    drafts: Tensor  # [K, B], as symbols of the law
    q: Tensor  # [K, symbols, B]
    limit: Tensor  # [B]: the most drafts that could be kept
    survival: Tensor  # [2, K, B]: whether each draft was accepted, and the exact chance of that
    committed: Committed
    verifier: Any


Collector = Callable[[ScoredRound], dict[str, Tensor]]
"""Gives a check's sums over the batch, by name. They are added over rounds, chunks and shards."""


class Scorer:
    """Plays rounds and compares each with the oracle. Pass `step` to the round loop, then read `tables`."""

    def __init__(
        self, loop: RoundLoop, collectors: Sequence[Collector], player: Player | None = None
    ) -> None:
        """Score the rounds that `player` plays, which by default is the round loop itself."""
        self._collectors, self._player = collectors, player or loop
        self._loop = loop
        self._loaded = loaded = loop.loaded
        self._p = loaded.target.probabilities.flatten(0, 1).float()
        self._sums: dict[str, Tensor] = {}

    @property
    def tables(self) -> dict[str, np.ndarray]:
        return {name: (sums * UNIT).round().long().cpu().numpy() for name, sums in self._sums.items()}

    def step(self, requests: Requests) -> Committed:
        drafted = self._player.draft(requests)
        # The verifier comes last, so that it can't change what it is scored against.
        drafts = self._loaded.target.symbols(drafted.drafts.tokens).T.contiguous()
        q, window = self._q(drafted, drafts), drafted.round.window
        limit = (window.depth if window.cap is None else torch.minimum(window.depth, window.cap)).clone()
        steps = torch.arange(len(drafts), device=drafts.device)[:, None]
        chances = self._survival(drafted, drafts, q, steps < window.depth) * (steps < limit)
        committed = self._player.settle(drafted)
        survival = torch.stack([(steps < committed.counts - 1).float(), chances])
        scored = ScoredRound(
            self._loaded,
            requests,
            drafts,
            q,
            limit,
            survival,
            committed,
            self._loop.verifier,
        )
        for collect in self._collectors:
            for name, sums in collect(scored).items():
                self._sums[name] = sums.double().nan_to_num(0) + self._sums.get(name, 0)
        return committed

    def _q(self, drafted: DraftedRound, drafts: Tensor) -> Tensor:
        """Return q as [K, symbols, B]. It is one-hot for a request whose drafts are deterministic."""
        target, logits = self._loaded.target, drafted.drafts.logits
        certain = torch.zeros(len(drafts), len(target.law.ids), drafts.shape[1], device=drafts.device)
        certain.scatter_(1, drafts[:, None], 1.0)
        if logits is None:
            return certain
        temperature = self._loop.as_drafted(drafted.round.requests).sampling.temperature
        logits = logits.permute(1, 2, 0).contiguous().float()
        weights = ((logits - logits.amax(1, keepdim=True)) / temperature).exp_()
        q = weights.div_(weights.sum(1, keepdim=True))
        if q.shape != certain.shape or self._loaded.case.vocabulary:
            q = q.index_select(1, target.ids)
            q = torch.cat([q, (1 - q.sum(1, keepdim=True)).clamp(min=0)], 1)[:, : certain.shape[1]]
        if drafted.round.tree:  # a row is shared by several drafts
            certain = torch.zeros_like(q).scatter_(1, target.symbols(logits.argmax(1, keepdim=True)), 1.0)
        return torch.where(temperature == 0, certain, q)

    def _survival(self, drafted: DraftedRound, drafts: Tensor, q: Tensor, live: Tensor) -> Tensor:
        kinds, contexts, _ = self._loaded.target.probabilities.shape
        rows = drafted.contexts[:, :-1].T + drafted.round.requests.trial % kinds * contexts
        p = rows_of(self._p, rows).transpose(1, 2).contiguous()
        by_match = (self._loaded.case.verifier.rule or self._loop.verifier.traits.rule) == "match"
        if tree := drafted.round.tree:
            told = None if by_match or drafted.drafts.logits is None else q
            replaced = self._loop.setup.siblings == "with-replacement"
            return oracle.by_tree(p, told, drafts, tree.parents[:, 1:].T, live, replaced)
        if by_match:
            return oracle.by_match(p, drafts, live)
        by_method = oracle.by_block if self._loaded.case.method == "block" else oracle.by_token
        return by_method(p, q, drafts, live)


def moments(events: Tensor) -> Tensor:
    """Sum n events [2, n, B] over the batch, and return their counts, chances and variances as [3, n]."""
    variance = (events[1] * (1 - events[1])).clamp_(min=0)
    return torch.cat([events.sum(2), variance.sum(1)[None]]).double()


def count_tokens(tokens: Tensor, target: Target, layout: TallyLayout) -> dict[str, np.ndarray]:
    """Return the tables of a `Tally` for `tokens` [trials, length]."""
    strata, classes, device = layout.strata, layout.classes, tokens.device
    _, contexts, symbols = target.probabilities.shape
    stratum = torch.arange(len(tokens), device=device) % strata
    class_of = torch.tensor(layout.class_of, device=device)

    def histogram(cells: Tensor, size: int) -> Tensor:
        """Count cells [..., trials] into a table [strata, size]."""
        cells = cells if strata == 1 else cells + stratum * size
        return torch.bincount(cells.flatten(), minlength=strata * size).view(strata, size)

    context, sequence = torch.full_like(stratum, target.first), torch.zeros_like(stratum)
    positions, transitions = [], []
    for position, column in enumerate(map(Tensor.contiguous, tokens.unbind(1))):
        symbol = target.symbols(column)
        pooled = rows_of(class_of, symbol) if layout.pooled else symbol
        positions.append(histogram(pooled, classes))
        transitions.append(torch.add(symbol, context, alpha=symbols))
        context = target.follow(context, column)
        if position < layout.prefix:
            sequence = torch.add(pooled, sequence, alpha=classes)

    pairs = sequence[: len(sequence) - len(sequence) % (2 * strata)].view(-1, 2, strata)
    twins = (pairs[:, 0] == pairs[:, 1]).sum(0)
    tables = {
        "sequences": histogram(sequence, classes**layout.prefix),
        "positions": torch.stack(positions, 1),
        "transitions": histogram(torch.stack(transitions), contexts * symbols).view(-1, contexts, symbols),
        "twins": torch.stack([torch.full_like(twins, len(pairs)), twins], 1),
    }
    return {name: table.cpu().numpy() for name, table in tables.items()}
