"""Makes a Markov table into a model that reads its context from an engine's KV cache.

A toy writes each token, and its position plus one, into the token's KV slot. It then reads the whole context
back through the engine's own tables. The latest tokens choose the row of logits, so a wrong rollback changes
the law. The rest is checked: positions must count up, and a prompt's filler tokens have a checksum. A target
whose context fails that answers with the `alarm` token, which the request can't otherwise get.
"""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Literal, NamedTuple, TypeVar

import numpy as np
import torch
from tokenizers import Tokenizer, decoders, models
from torch import Tensor

ORDER = 4
"""The highest order that a table may have."""
FILLERS = 13  # a prime, for the checksum
SPARE = FILLERS + 1
FEATURES = ORDER + 1
"""The width of a hidden state, which holds the latest tokens and whether the context is damaged."""
_FIRST_LETTER = 0x100  # from here on, no character is a space

_Array = TypeVar("_Array", np.ndarray, Tensor)
Call = Literal["context", "target logits", "draft logits"]
listeners: list[Callable[[Call], None]] = []
"""Each is told whenever a toy reads a context or gives logits."""


def announce(call: Call) -> None:
    for listener in listeners:
        listener(call)


def letter(token: int) -> str:
    return chr(_FIRST_LETTER + token)


def spelt(tokens: Iterable[int]) -> str:
    return "".join(map(letter, tokens))


def tokens_of(text: str) -> tuple[int, ...]:
    return tuple(ord(character) - _FIRST_LETTER for character in text)


def write_tokenizer(folder: Path, vocabulary: int) -> None:
    tokenizer = Tokenizer(models.BPE({letter(token): token for token in range(vocabulary)}, []))
    tokenizer.decoder = decoders.Fuse()
    tokenizer.save(str(folder / "tokenizer.json"))
    (folder / "tokenizer_config.json").write_text('{"tokenizer_class": "PreTrainedTokenizerFast"}')


def vocabulary_for(tokens: int) -> int:
    """Return the size of a vocabulary that holds the toy's tokens, and the spare ones at its end."""
    return -(-(tokens + SPARE) // 32) * 32


def alarm(vocabulary: int) -> int:
    return vocabulary - 1


def _weights(places: _Array) -> _Array:
    return places % (FILLERS - 1) + 1


def seal(prompts: np.ndarray, vocabulary: int) -> None:
    """Make the last column of `prompts` [B, n] the filler that brings each row's checksum to 0."""
    values, weights = prompts[:, :-1] - (vocabulary - SPARE), _weights(np.arange(prompts.shape[1]))
    total = (values.clip(min=0) * weights[:-1]).sum(1)
    prompts[:, -1] = -total * pow(int(weights[-1]), -1, FILLERS) % FILLERS + vocabulary - SPARE


def is_sealed(prompt: np.ndarray, vocabulary: int) -> bool:
    """Return whether the fillers of a prompt [n] have the checksum 0."""
    return not (prompt - (vocabulary - SPARE)).clip(min=0) @ _weights(np.arange(len(prompt))) % FILLERS


def read_context(tokens: Tensor, positions: Tensor, request: Tensor, place: Tensor, size: int) -> Tensor:
    """Return the hidden states [T, FEATURES] of T rows, each at a `place` of a `request`.

    `tokens` and `positions` [B, L] are what each request's KV slots hold, and `size` is the vocabulary's.
    """
    announce("context")
    places = torch.arange(tokens.shape[1], device=tokens.device)
    place = place.clamp(0, len(places) - 1)
    values = tokens - (size - SPARE)
    values = values * ((values >= 0) & (values < FILLERS)) * _weights(places)
    misplaced = (positions != places + 1).cumsum(1)
    damaged = (values.cumsum(1)[request, place] % FILLERS != 0) | (misplaced[request, place] != 0)
    latest = tokens[
        request[:, None], (place[:, None] - torch.arange(ORDER, device=place.device)).clamp(min=0)
    ]
    return torch.cat([latest, damaged[:, None]], 1)


class ToyTables(NamedTuple):
    """Holds the logits [contexts, tokens] of both models.

    A context is the latest tokens, read as a number.
    """

    target: np.ndarray
    draft: np.ndarray

    def target_logits(self, hidden: Tensor, size: int) -> Tensor:
        """Return logits [T, size] for hidden states [T, FEATURES or more]."""
        announce("target logits")
        alarming = torch.full((size,), -torch.inf, dtype=hidden.dtype)
        alarming[alarm(size)] = 0
        return torch.where(hidden[:, FEATURES - 1, None] != 0, alarming, _rows(self.target, hidden, size))

    def draft_logits(self, hidden: Tensor, size: int) -> Tensor:
        announce("draft logits")
        return _rows(self.draft, hidden, size)


def _rows(table: np.ndarray, hidden: Tensor, size: int) -> Tensor:
    contexts, tokens = table.shape
    digits = hidden[:, :ORDER].long() * tokens ** torch.arange(ORDER)
    rows = torch.from_numpy(table).to(hidden.dtype)[digits.sum(1) % contexts]
    return torch.nn.functional.pad(rows, (0, size - tokens), value=-torch.inf)
