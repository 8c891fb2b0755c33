"""Provides proposals and windows that are tables. They keep no state, so one serves every chunk."""

import numpy as np
import torch
from torch import Tensor

from draftaudit.cases.drafters import ScheduledWindow
from draftaudit.cases.parts import FixedProposal, PowerProposal, SampledProposal, VaryingWindow
from draftaudit.cases.recorded import RecordedProposal
from draftaudit.cases.schema import Case
from draftaudit.rounds import Drafts, Draw, Requests, Window
from draftaudit.toy.chain import as_served, logarithm
from draftaudit.toy.target import Target, rows_of

_MAX_BLOCKS = 2**13


class FixedTable:
    """Drafts a fixed token after each token, and gives no q."""

    def __init__(self, spec: FixedProposal, case: Case, target: Target) -> None:
        following = np.resize(spec.next, len(target.law.ids))
        steps = [following]
        for _ in range(case.window.max - 1):
            steps.append(following[steps[-1]])
        self._target = target
        self._blocks = target.tokens(torch.tensor(np.stack(steps, axis=1), device=target.device))

    def propose(self, requests: Requests, draw: Draw, noise: torch.Generator) -> Drafts:
        return Drafts(rows_of(self._blocks, self._target.symbols(requests.last)), None)


class SampledTable:
    """Samples drafts from an automaton whose states are the rows of a table of logits.

    With fresh noise it samples from tables made beforehand instead of through `draw`, and takes the whole
    block in one draw when the possible blocks are few. That is most of the speed of a small case.
    """

    def __init__(
        self,
        spec: SampledProposal | PowerProposal | RecordedProposal,
        case: Case,
        target: Target,
        scale: float = 1.0,
    ) -> None:
        """Build the tables for drafts that are sampled at each request's temperature times `scale`."""
        tokens, self._window = case.target.tokens, case.window.max
        self.by_context = not isinstance(spec, SampledProposal)
        if not isinstance(spec, SampledProposal):
            told = drawn = _by_context(spec, case, target)
            successor = target.chain.successor[:, :tokens]
        else:
            told = as_served(logarithm(spec.rows), case)
            drawn = as_served(logarithm(spec.draw_from), case) if spec.draw_from else told
            told, drawn = np.broadcast_arrays(told, drawn)
            successor = np.broadcast_to(np.arange(tokens) % len(told), told.shape)
        self._target, self._states, self._kinds = target, len(told), len(case.mix)
        self._told, self._drawn = target.served(told), target.served(drawn)
        self._successor = torch.tensor(successor, device=target.device)
        # The window check redraws blocks through `draw`, and the engine's sampler is behind it.
        self._through_draw = case.engine_noise or isinstance(case.window, ScheduledWindow)

        self.q = q = np.stack([_tempered(drawn, kind.temperature * scale) for kind in case.mix])
        """[kinds, states, tokens]: the law that the drafts really have. A state is a context or a token."""
        self._blocks: tuple[Tensor, Tensor] | None = None
        if self._states * tokens**self._window <= _MAX_BLOCKS and case.vocabulary is None:
            q = self._tabulate_blocks(q, successor)
        self._alias = AliasTable(q.reshape(self._kinds * self._states, -1), target.device)

    def propose(self, requests: Requests, draw: Draw, noise: torch.Generator) -> Drafts:
        state = requests.context if self.by_context else self._target.symbols(requests.last)
        if not self.by_context and self._states < len(self._target.law.ids):
            state = state.clamp(max=self._states - 1)
        first_row = requests.trial % self._kinds * self._states if self._kinds > 1 else 0
        if self._blocks and not self._through_draw:
            tokens, logits = self._blocks
            block = self._alias.sample(state + first_row, noise)
            return Drafts(rows_of(tokens, block), rows_of(logits, block.add(state, alpha=len(tokens))))

        states, symbols = [], []
        for step in range(self._window):
            if self._through_draw:
                symbol = self._target.symbols(draw(rows_of(self._drawn, state), step))
                symbol = symbol.clamp(max=self._successor.shape[1] - 1)
            else:
                symbol = self._alias.sample(state + first_row, noise)
            states.append(state)
            symbols.append(symbol)
            state = self._successor[state, symbol]
        return Drafts(
            self._target.tokens(torch.stack(symbols, 1)), rows_of(self._told, torch.stack(states, 1))
        )

    def _tabulate_blocks(self, q: np.ndarray, successor: np.ndarray) -> np.ndarray:
        """List every block and its logits from every state, and return their law, [kinds, states, blocks]."""
        blocks = np.indices((q.shape[2],) * self._window).reshape(self._window, -1)
        state = np.arange(self._states)[:, None].repeat(blocks.shape[1], axis=1)
        chance, visited = np.ones(1), []
        for token in blocks:
            visited.append(state)
            chance, state = chance * q[:, state, token], successor[state, token]
        states = torch.tensor(np.stack(visited, axis=-1), device=self._target.device).flatten(0, 1)
        self._blocks = torch.tensor(blocks.T.copy(), device=self._target.device), rows_of(self._told, states)
        return chance


class GreedyTable(SampledTable):
    """Drafts the likeliest token of each row, and gives the verifier no q."""

    def propose(self, requests: Requests, draw: Draw, noise: torch.Generator) -> Drafts:
        return super().propose(requests, draw, noise)._replace(logits=None)


def _by_context(spec: PowerProposal | RecordedProposal, case: Case, target: Target) -> np.ndarray:
    """Return the proposal's logits [contexts, tokens], as the verifier gets them."""
    if isinstance(spec, PowerProposal):
        return _raised(target.chain.logits[:, : case.target.tokens], spec.power, case)
    assert target.chain.drafts is not None
    logits = as_served(target.chain.drafts, case)
    return logarithm(_tempered(logits, 0)) if spec.greedy else logits


def _raised(logits: np.ndarray, power: float, case: Case) -> np.ndarray:
    """Return the logits of p ** power. A token that the target forbids stays forbidden."""
    with np.errstate(invalid="ignore"):
        return as_served(np.where(np.isinf(logits), -np.inf, (logits - case.logit_shift) * power), case)


def _tempered(logits: np.ndarray, temperature: float) -> np.ndarray:
    if temperature == 0:
        return (np.arange(logits.shape[1]) == logits.argmax(axis=1, keepdims=True)).astype(np.float64)
    weight = np.exp((logits - logits.max(axis=1, keepdims=True)) / temperature)
    return weight / weight.sum(axis=1, keepdims=True)


_HISTORIES = 256


class FixedCut:
    def __init__(self, size: int) -> None:
        self._size = size

    def cut(self, requests: Requests, drafts: Drafts) -> Window:
        rows = torch.full_like(requests.slot, self._size)
        return Window(rows, rows if drafts.tree is None else drafts.tree.live.sum(1) - 1)


class VaryingCut:
    """Looks the window up by the number of tokens committed and the last of them."""

    def __init__(self, spec: VaryingWindow, device: str) -> None:
        # Irrational strides spread even the first few histories evenly over all the pairs allowed.
        history = np.arange(_HISTORIES)
        rows = spec.max - (history * 0.618034 % 1 * (spec.max - spec.min + 1)).astype(np.int64)
        short = spec.min + ((0.5 + history * 0.414214) % 1 * (rows - spec.min + 1)).astype(np.int64)
        if spec.capped:
            tables = [np.full_like(rows, spec.max)] * 2 + [rows]
        else:
            tables = [rows, short if spec.dead_rows else rows]
        self._tables = [torch.tensor(table, device=device) for table in tables]

    def cut(self, requests: Requests, drafts: Drafts) -> Window:
        history = torch.add(requests.last, requests.generated, alpha=3).bitwise_and_(_HISTORIES - 1)
        return Window(*(table.index_select(0, history) for table in self._tables))


class AliasTable:
    """Samples any row of a table by Walker's alias method, at a cost that doesn't grow with the row."""

    def __init__(self, probabilities: np.ndarray, device: str) -> None:
        """Build the table from `probabilities` [rows, outcomes]."""
        self._outcomes = probabilities.shape[1]
        keep, alias = map(np.array, zip(*map(_pair_up, probabilities), strict=True))
        own = np.broadcast_to(np.arange(self._outcomes), alias.shape)
        self._threshold = torch.tensor((own + keep).ravel(), device=device)
        self._choices = torch.tensor(np.stack([own, alias], axis=-1).ravel(), device=device)

    def sample(self, rows: Tensor, noise: torch.Generator) -> Tensor:
        """Sample one outcome [B] from each of `rows` [B]."""
        point = torch.rand(len(rows), dtype=torch.float64, device=rows.device, generator=noise)
        point *= self._outcomes
        cell = torch.add(point.long(), rows, alpha=self._outcomes)
        aliased = point >= self._threshold.index_select(0, cell)
        return self._choices.index_select(0, aliased.long().add_(cell, alpha=2))


def _pair_up(row: np.ndarray) -> tuple[list[float], list[int]]:
    """Top each light outcome's cell up from a heavy one, and return each cell's own share and its alias."""
    share = (row * len(row)).tolist()
    alias = list(range(len(row)))
    light = [i for i, value in enumerate(share) if value < 1]
    heavy = [i for i, value in enumerate(share) if value >= 1]
    while light and heavy:
        small, large = light.pop(), heavy[-1]
        alias[small] = large
        share[large] -= 1 - share[small]
        if share[large] < 1:
            light.append(heavy.pop())
    return share, alias
