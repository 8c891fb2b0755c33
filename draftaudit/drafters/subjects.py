"""Gives the round loop a drafter as its proposal, and a scheduler as its window, once for each chunk."""

import functools

import numpy as np
import torch
from torch import Tensor

from draftaudit.cases.drafters import DSparkProposal, FlashMapProposal, ScheduledWindow
from draftaudit.cases.schema import Case
from draftaudit.drafters.building import BuiltDrafter, DrafterSpec, build, prompt_rows
from draftaudit.drafters.context import Cache, Context
from draftaudit.drafters.dspark import DSpark, schedule
from draftaudit.drafters.flashmap import FlashMap
from draftaudit.errors import InputError
from draftaudit.rounds import Drafts, Draw, Proposal, Requests, Window, WindowPolicy
from draftaudit.toy.chain import token_ids
from draftaudit.toy.target import Target

_AVERAGED_DRAWS = 4


class Feed:
    """Passes the target's hidden states to a drafter and translates token ids, as an engine would."""

    def __init__(
        self, case: Case, spec: DrafterSpec, built: BuiltDrafter, target: Target, slots: int
    ) -> None:
        self._view, self._target = built.view, target
        self._prompt = built.view.features[built.view.first].expand(prompt_rows(case, spec), -1)
        capacity = min(spec.context, len(self._prompt) + case.length)
        self._cache = Cache(built.model, slots, capacity, sliding=True)
        # By slot: whose it is, how many tokens it had generated when last seen, and the target's state then.
        self._trial, self._generated, self._state = torch.full((3, slots), -1, device=target.device)

    def catch_up(self, requests: Requests) -> Context:
        """Commit what the target has read since the last round. Doing so twice changes nothing."""
        slots = requests.slot
        known = (self._trial[slots] == requests.trial) & (self._generated[slots] <= requests.generated)
        new = slots[~known | (requests.age == 0)]
        self._generated[new], self._state[new] = 0, self._view.first
        self._cache.clear(new)
        self._cache.commit(new, self._prompt.expand(len(new), -1, -1))

        seen = self._generated[slots]
        counts = requests.generated - seen
        columns = seen[:, None] + 1 + torch.arange(int(counts.max()), device=slots.device)
        tokens = requests.transcript[requests.trial[:, None], columns.minimum(requests.generated[:, None])]
        states = self._view.walk(self._state[slots], self.own(tokens))
        self._cache.commit(slots, self._view.features[states[:, :-1]], counts)
        self._trial[slots], self._generated[slots] = requests.trial, requests.generated
        self._state[slots] = states.gather(1, counts[:, None])[:, 0]
        return self._cache.read(slots)

    def own(self, tokens: Tensor) -> Tensor:
        """Turn the verifier's ids into the drafter's. Only a broken verifier emits one outside the toy."""
        return self._target.symbols(tokens).clamp(max=len(self._target.ids) - 1)

    def served(self, logits: Tensor) -> Tensor:
        """Spread logits over the verifier's vocabulary, in the case's dtype. Drafts are drawn from these."""
        target = self._target
        wide = logits.new_full((*logits.shape[:-1], target.vocabulary), -torch.inf)
        return wide.index_copy_(-1, target.ids, logits).to(target.dtype)

    def ids(self, tokens: Tensor) -> Tensor:
        return self._target.tokens(tokens)


class DSparkDrafts:
    def __init__(self, spec: DSparkProposal, model: DSpark, built: BuiltDrafter, feed: Feed) -> None:
        self._fault, self._model, self._built, self._feed = spec.fault, model, built, feed

    def propose(self, requests: Requests, draw: Draw, noise: torch.Generator) -> Drafts:
        feed, calibration = self._feed, self._built.calibration
        tokens, logits, base, confidence = self._model.draft(
            feed.catch_up(requests),
            feed.own(requests.last),
            self._built.view.weights,
            lambda logits, step: feed.own(draw(feed.served(logits), step)),
        )
        if confidence is not None:
            confidence = calibration.confidence(confidence) if calibration else confidence.sigmoid()
        if self._fault == "q-without-markov-bias":
            logits = base
        elif self._fault == "untempered-q":
            logits = logits * _temperature(requests)
        return Drafts(feed.ids(tokens), feed.served(logits), confidence)


class FlashMapDrafts:
    def __init__(
        self, spec: FlashMapProposal, model: FlashMap, built: BuiltDrafter, feed: Feed, window: int
    ) -> None:
        self._spec, self._model, self._built, self._feed, self._window = spec, model, built, feed, window

    def propose(self, requests: Requests, draw: Draw, noise: torch.Generator) -> Drafts:
        feed, fault, vocabulary = self._feed, self._spec.fault, self._built.vocabulary
        context, anchors = feed.catch_up(requests), feed.own(requests.last)
        logits = self._flow(context, anchors, noise)
        tokens = torch.stack([draw(row, step) for step, row in enumerate(logits.unbind(1))], dim=1)
        if fault == "q-from-other-noise":
            logits = self._flow(context, anchors, noise)
        elif fault == "q-averaged-over-noise":
            # With the true draw among them, the mean is the right q for the first draft, and for it alone.
            others = [self._flow(context, anchors, noise) for _ in range(_AVERAGED_DRAWS - 1)]
            temperature = _temperature(requests)
            mean = (torch.stack([logits, *others]) / temperature).softmax(dim=-1).mean(dim=0)
            logits = (mean.log() * temperature).to(logits.dtype)
        elif fault == "unmapped-ids" and vocabulary:
            tokens = feed.ids(torch.searchsorted(vocabulary.ids, feed.own(tokens)))
        return Drafts(tokens, logits)

    def _flow(self, context: Context, anchors: Tensor, noise: torch.Generator) -> Tensor:
        """Return the served logits [B, K, V] for a new draw of noise."""
        model, (_, view, _, vocabulary, bank) = self._model, self._built
        shape = len(anchors), model.config.block_size
        state = (
            bank.draw(shape, noise) if bank else model.start(shape[0], view.weights, self._spec.jumps, noise)
        )
        logits = model.draft(context, anchors, view.weights, state, vocabulary)[:, : self._window]
        return self._feed.served(vocabulary.spread(logits) if vocabulary else logits)


def _temperature(requests: Requests) -> Tensor:
    """Return the temperatures [B, 1, 1], with 1 for a greedy request."""
    temperature = requests.sampling.temperature
    return temperature.where(temperature > 0, 1)[:, None, None]


class Scheduled:
    def __init__(self, spec: ScheduledWindow, ids: np.ndarray, slots: int, device: str) -> None:
        """Make a scheduler. `ids` holds the id of each of the toy's tokens in the verifier's vocabulary."""
        self._spec = spec
        rows = range(1, spec.group * (spec.max + 1) + 1)
        speeds = spec.speeds or [1 / (1 + count / (4 * spec.group)) for count in rows]
        self._speeds = torch.tensor(speeds, dtype=torch.float64, device=device)
        self._ids = torch.tensor(ids, device=device)
        self._table = None
        if spec.confidence:
            table = np.stack([np.broadcast_to(row, len(ids)) for row in spec.confidence])
            self._table = torch.tensor(table, dtype=torch.float32, device=device)
        # One place more than the lag, so that a round that is played again finds the same old confidences.
        self._past = torch.ones(slots, spec.lag + 1, spec.max, device=device)

    def cut(self, requests: Requests, drafts: Drafts) -> Window:
        depth = self._depth(requests, self._confidence(requests, drafts))
        full = torch.full_like(depth, self._spec.max)
        if self._spec.capped:
            return Window(full, full, depth)
        return Window(full if self._spec.dead_rows else depth, depth)

    def _confidence(self, requests: Requests, drafts: Drafts) -> Tensor:
        """Return the confidences [B, K], from the window's table or else from the drafter."""
        if self._table is not None:
            previous = torch.cat([requests.last[:, None], drafts.tokens[:, :-1]], dim=1)
            own = torch.searchsorted(self._ids, previous).clamp(max=len(self._ids) - 1)
            return self._table.T.gather(0, own)
        if drafts.confidence is None:
            raise InputError(
                "the window reads the drafts' confidences, and the proposal gave none. "
                "Return them with the drafts, or give the window a 'confidence' table."
            )
        return drafts.confidence.float()

    def _depth(self, requests: Requests, confidence: Tensor) -> Tensor:
        spec = self._spec
        if spec.kind == "threshold":
            return schedule.threshold(confidence, spec.threshold)
        groups, group = (requests.trial // spec.group).unique(return_inverse=True)
        seat = group, requests.trial % spec.group

        def seated(values: Tensor) -> Tensor:
            return values.new_zeros(len(groups), spec.group, *values.shape[1:]).index_put_(seat, values)

        present = seated(torch.ones_like(group, dtype=torch.bool))
        if spec.kind == "early-stop":
            return schedule.early_stop(seated(confidence), self._speeds, present)[seat]
        forecast = confidence if spec.kind == "look-ahead" else self._lagged(requests, confidence)
        return schedule.budgeted(seated(confidence), seated(forecast), self._speeds, present)[seat]

    def _lagged(self, requests: Requests, confidence: Tensor) -> Tensor:
        """Return the confidences of `lag` rounds ago, or ones for a request that is too new to have them."""
        lag, age = self._spec.lag, requests.age
        self._past[requests.slot, age % (lag + 1)] = confidence
        return self._past[requests.slot, (age - lag) % (lag + 1)].where(age[:, None] >= lag, 1)


_built = functools.lru_cache(maxsize=4)(build)


def make_proposal(case: Case, target: Target, slots: int) -> Proposal:
    """Make the proposal of a case whose proposal is of kind dspark or flashmap."""
    spec = case.proposal
    assert isinstance(spec, DSparkProposal | FlashMapProposal)
    with torch.inference_mode(False):  # it may have to be fitted
        built = _built(case, spec, target.device)
    feed = Feed(case, spec, built, target, slots)
    if isinstance(spec, DSparkProposal):
        assert isinstance(built.model, DSpark)
        return DSparkDrafts(spec, built.model, built, feed)
    assert isinstance(built.model, FlashMap)
    return FlashMapDrafts(spec, built.model, built, feed, case.window.max)


def make_window(case: Case, slots: int, device: str) -> WindowPolicy:
    """Make the window policy of a case whose window is scheduled."""
    assert isinstance(case.window, ScheduledWindow)
    return Scheduled(case.window, token_ids(case.target.tokens, case.vocabulary), slots, device)
