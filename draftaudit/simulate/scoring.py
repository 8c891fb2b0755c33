"""Sets what happened in each round against what should happen, given all that came before it."""

import numpy as np
import torch
from torch import Tensor

from draftaudit.rounds import Requests
from draftaudit.simulate import oracle
from draftaudit.simulate.batch import Committed
from draftaudit.simulate.loop import DraftedRound, RoundLoop
from draftaudit.simulate.tally import UNIT
from draftaudit.toy.target import rows_of


class Scorer:
    """Pass `step` to the round loop, then read the `tables` of a tally."""

    def __init__(self, loop: RoundLoop) -> None:
        self._players = loop
        self._loaded = loaded = loop.loaded
        self._p = loaded.target.probabilities.flatten(0, 1).float()
        self._class = torch.tensor(loaded.layout.class_of, device=loaded.device)
        self._sums: dict[str, Tensor] = {}

    @property
    def tables(self) -> dict[str, np.ndarray]:
        return {name: (sums * UNIT).round().long().cpu().numpy() for name, sums in self._sums.items()}

    def step(self, requests: Requests) -> Committed:
        drafted = self._players.draft(requests)
        # The verifier comes last, so that it can't change what it is scored against.
        drafts = self._loaded.target.symbols(drafted.drafts.tokens).T.contiguous()
        q = self._q(drafted, drafts)
        if self._loaded.case.has_q:
            self._score_drafts(requests, drafts, q)
        window = drafted.round.window
        limit = (window.depth if window.cap is None else torch.minimum(window.depth, window.cap)).clone()
        steps = torch.arange(len(drafts), device=drafts.device)[:, None]
        survival = self._survival(drafted, drafts, q, steps < window.depth) * (steps < limit)
        committed = self._players.settle(drafted)
        self._score_lengths(requests, survival, steps < committed.counts - 1, limit)
        return committed

    def _q(self, drafted: DraftedRound, drafts: Tensor) -> Tensor:
        """[K, symbols, B]. It is one-hot for a request whose drafts are deterministic."""
        target, logits = self._loaded.target, drafted.drafts.logits
        certain = torch.zeros(len(drafts), len(self._class), drafts.shape[1], device=drafts.device)
        certain.scatter_(1, drafts[:, None], 1.0)
        if logits is None:
            return certain
        temperature = drafted.round.requests.sampling.temperature
        logits = logits.permute(1, 2, 0).contiguous().float()
        weights = ((logits - logits.amax(1, keepdim=True)) / temperature).exp_()
        q = weights.div_(weights.sum(1, keepdim=True))
        if q.shape != certain.shape or self._loaded.case.vocabulary:
            q = q.index_select(1, target.ids)
            q = torch.cat([q, (1 - q.sum(1, keepdim=True)).clamp(min=0)], 1)[:, : certain.shape[1]]
        return torch.where(temperature == 0, certain, q)

    def _survival(self, drafted: DraftedRound, drafts: Tensor, q: Tensor, live: Tensor) -> Tensor:
        kinds, contexts, _ = self._loaded.target.probabilities.shape
        rows = drafted.contexts[:, :-1].T + drafted.round.requests.trial % kinds * contexts
        p = rows_of(self._p, rows).transpose(1, 2).contiguous()
        if self._loaded.rule == "match":
            return oracle.by_match(p, drafts, live)
        by_method = oracle.by_block if self._loaded.case.method == "block" else oracle.by_token
        return by_method(p, q, drafts, live)

    def _score_lengths(self, requests: Requests, survival: Tensor, survived: Tensor, limit: Tensor) -> None:
        """`survival` [K, B] is each draft's chance of acceptance, and `survived` whether it was."""
        window, both = len(survival), torch.stack([survived.float(), survival])
        self._add("survival", torch.cat([_moments(both), _moments_of_mean(both)], 1))

        def at_least(count: Tensor) -> Tensor:
            index = (count - 1).clamp(0, window - 1).expand(2, 1, -1)
            return torch.where(count > 0, both.gather(1, index).squeeze(1) * (count <= window), 1.0)

        finishing = self._loaded.case.length - requests.generated - 1
        events = [(limit > 0).float().expand(2, -1), both[:, 0], 1 - at_least(limit), 1 - at_least(finishing)]
        self._add("events", _moments(torch.stack(events, 1)))

    def _score_drafts(self, requests: Requests, drafts: Tensor, q: Tensor) -> None:
        previous = torch.cat([self._loaded.target.symbols(requests.last)[None], drafts[:-1]])
        if self._loaded.case.engine_noise:  # a later round may draw unspent keys again, which is harmless
            first = (requests.age == 0).nonzero().squeeze(1)
            previous, drafts, q = (tensor.index_select(-1, first) for tensor in (previous, drafts, q))
        classes = self._loaded.layout.classes
        if self._loaded.layout.pooled:
            previous, drafts = rows_of(self._class, previous), rows_of(self._class, drafts)
            q = q.new_zeros(len(q), classes, q.shape[2]).index_add_(1, self._class, q).clamp_(max=1)
        cells = (previous * classes + drafts).flatten()
        observed = torch.bincount(cells, minlength=classes**2).double()
        after = (previous[:, None] == torch.arange(classes, device=q.device)[:, None]).double()
        wide = q.double()
        moments = [(after @ table.transpose(1, 2)).sum(0).flatten() for table in (wide, wide * (1 - wide))]
        # Ties make several favourites, so the event is that the draft is one of them.
        favourites = q == q.amax(1, keepdim=True)
        hit = torch.stack([favourites.gather(1, drafts[:, None]).squeeze(1).float(), (q * favourites).sum(1)])
        self._add("drafts", torch.cat([torch.stack([observed, *moments]), _moments(hit.view(2, 1, -1))], 1))

    def _add(self, name: str, sums: Tensor) -> None:
        self._sums[name] = sums.nan_to_num(0) + self._sums.get(name, 0)


def _moments(events: Tensor) -> Tensor:
    """[3, n]: the sums over the batch of n events [2, n, B], of their chances, and of their variances."""
    variance = (events[1] * (1 - events[1])).clamp_(min=0)
    return torch.cat([events.sum(2), variance.sum(1)[None]]).double()


def _moments_of_mean(nested: Tensor) -> Tensor:
    """[3, 1]: the same for the share that happen of K events [2, K, B], each implying those before."""
    window = nested.shape[1]
    means = nested.mean(1)
    odd = torch.arange(1, 2 * window, 2, device=nested.device)[:, None]
    variance = ((odd * nested[1]).sum(0) / window**2 - means[1] ** 2).clamp_(min=0)
    return torch.cat([means.sum(1), variance.sum()[None]]).double()[:, None]
