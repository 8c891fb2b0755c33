"""Restricts a drafter to the most frequent tokens."""

from pathlib import Path
from typing import NamedTuple, Self

import torch
from torch import Tensor

from draftaudit.drafters import checkpoint
from draftaudit.errors import InputError


class DraftVocabulary(NamedTuple):
    ids: Tensor  # [D], ascending: the token that each index stands for
    total: int  # V

    @classmethod
    def most_frequent(cls, ranking: Tensor, size: int, total: int) -> Self:
        """Keep the first `size` of `ranking`, which lists tokens by falling frequency."""
        ids = ranking[:size].long().unique()
        if len(ids) != size or not size or ids[0] < 0 or ids[-1] >= total:
            raise InputError(f"the ranking doesn't start with {size} different tokens from 0 to {total - 1}.")
        return cls(ids, total)

    @classmethod
    def load(cls, folder: str | Path, size: int, total: int, device: str = "cpu") -> Self:
        path = Path(folder, checkpoint.DRAFT_VOCABULARY)
        ranking = checkpoint.read_tensors(path).get("ids")
        with checkpoint.about(path):
            if ranking is None or ranking.ndim != 1 or ranking.is_floating_point():
                raise InputError("expected a tensor 'ids' that lists tokens by falling frequency.")
            return cls.most_frequent(ranking.to(device), size, total)

    def spread(self, values: Tensor, elsewhere: float = -torch.inf) -> Tensor:
        """Spread values [..., D] over the whole vocabulary. The verifier's q is made from spread logits."""
        return values.new_full((*values.shape[:-1], self.total), elsewhere).index_copy(-1, self.ids, values)


def save_ranking(folder: str | Path, counts: Tensor) -> None:
    """Write the file that `DraftVocabulary.load` reads, from each token's count [V]."""
    ranked, ids = counts.sort(descending=True, stable=True)
    checkpoint.write_tensors(Path(folder, checkpoint.DRAFT_VOCABULARY), {"ids": ids, "counts": ranked})
