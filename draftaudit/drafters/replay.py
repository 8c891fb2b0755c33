"""Drafts again, with our own implementation, the blocks that an engine drafted from an export."""

from functools import partial

import torch
from torch import Tensor

from draftaudit.cases.drafters import Bank
from draftaudit.drafters.context import Cache, Context
from draftaudit.drafters.dspark import DSpark
from draftaudit.drafters.export import Export
from draftaudit.drafters.flashmap import DraftVocabulary, FlashMap, NoiseBank
from draftaudit.drafters.flashmap.state import BankedState, ExactState, State, token_normals
from draftaudit.drafters.layers import TargetWeights


class _Replay:
    """Rebuilds a drafter's context from `history` [B, L], the `lengths` [B] tokens before each anchor."""

    def __init__(self, export: Export, model: DSpark | FlashMap) -> None:
        self._target, self._reader = export.target(), model
        self._weights = TargetWeights(self._target.embedding, self._target.head)

    def _context(self, history: Tensor, lengths: Tensor) -> Context:
        contexts, tokens = self._target.logits.shape
        state = torch.zeros(len(history), dtype=torch.int64)
        states = []
        # The prompt's first token stands for those before it, as in the target.
        for column in [history[:, 0]] * contexts.bit_length() + list(history.unbind(1)):
            state = (state * tokens + column) % contexts
            states.append(state)
        features = self._target.features[torch.stack(states[-history.shape[1] :], dim=1)]
        cache, slots = Cache(self._reader, *history.shape), torch.arange(len(history))
        cache.commit(slots, features, lengths)
        return cache.read(slots)


class DSparkReplay(_Replay):
    def __init__(self, export: Export) -> None:
        self._model = DSpark.load(export.drafter)
        super().__init__(export, self._model)

    def logits(self, history: Tensor, lengths: Tensor, anchors: Tensor, drafts: Tensor) -> Tensor:
        """Return the logits [B, gamma, V], given that `drafts` [B, gamma] were drawn."""
        return self._model.score(self._context(history, lengths), anchors, self._weights, drafts).logits


class FlashMapReplay(_Replay):
    def __init__(self, export: Export, jumps: int | None, bank: Bank | None, draft_vocab_size: int) -> None:
        self._model = FlashMap.load(export.drafter)
        super().__init__(export, self._model)
        self._grid, tokens = self._model.config.grid(jumps), self._model.config.vocab_size
        self._bank = NoiseBank(self._weights.embedding, self._grid, **bank.model_dump()) if bank else None
        self._vocabulary = None
        if 0 < draft_vocab_size < tokens:
            self._vocabulary = DraftVocabulary.load(export.drafter, draft_vocab_size, tokens)

    def logits(self, history: Tensor, lengths: Tensor, anchors: Tensor, noise: tuple[Tensor, ...]) -> Tensor:
        """Return the logits [B, K, V] for the engine's noise.

        That is the bank's rows and seeds [B, K], or else the noise times the embedding [B, K, H].
        """
        embedding = self._weights.embedding
        state: State
        if self._bank:
            rows, seeds = noise
            state = BankedState(self._bank, rows, partial(token_normals, seeds))
        else:
            state = ExactState(noise[0].float() @ embedding.pinverse(), embedding, self._grid)
        context = self._context(history, lengths)
        logits = self._model.draft(context, anchors, self._weights, state, self._vocabulary)
        return self._vocabulary.spread(logits) if self._vocabulary else logits
