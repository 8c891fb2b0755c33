"""Defines DSpark's confidence head, and its Markov heads, which correct a draft by the one before it.

`hidden` is the backbone's output for a draft, and `previous` is the token before that draft.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from draftaudit.rounds import Draw


class VanillaHead(nn.Module):
    """Adds a bias of low rank that depends on the previous token alone."""

    def __init__(self, vocabulary: int, rank: int, width: int) -> None:
        super().__init__()
        self.markov_w1 = nn.Embedding(vocabulary, rank)
        self.markov_w2 = nn.Linear(rank, vocabulary, bias=False)

    def step(self, previous: Tensor, hidden: Tensor, state: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """Return the bias [B, V] of one draft, and the state for the next. A block starts with no state."""
        embedded = self.markov_w1(previous)
        latent, after = self._mix(embedded, hidden, torch.zeros_like(embedded) if state is None else state)
        return self.markov_w2(latent), after

    def sample(self, base: Tensor, anchors: Tensor, hidden: Tensor, draw: Draw) -> tuple[Tensor, Tensor]:
        """Draw drafts [B, gamma] from `base` [B, gamma, V], and return them with their corrected logits."""
        tokens, corrected, state = [anchors], [], None
        for step in range(base.shape[1]):
            bias, state = self.step(tokens[-1], hidden[:, step], state)
            corrected.append(base[:, step] + bias)
            tokens.append(draw(corrected[-1], step))
        return torch.stack(tokens[1:], dim=1), torch.stack(corrected, dim=1)

    def forward(self, base: Tensor, previous: Tensor, hidden: Tensor) -> Tensor:
        """Return the corrected logits [B, gamma, V] of a block whose `previous` tokens are known."""
        embedded = self.markov_w1(previous)
        state, latents = torch.zeros_like(embedded[:, 0]), []
        for step in range(base.shape[1]):
            latent, state = self._mix(embedded[:, step], hidden[:, step], state)
            latents.append(latent)
        return base + self.markov_w2(torch.stack(latents, dim=1))

    def _mix(self, embedded: Tensor, hidden: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        """Return what `markov_w2` is applied to, and the next state. Both are [B, rank]."""
        return embedded, state


class GatedHead(VanillaHead):
    """Lets the backbone decide how much each channel of the previous token counts."""

    def __init__(self, vocabulary: int, rank: int, width: int) -> None:
        super().__init__(vocabulary, rank, width)
        self.gate_proj = nn.Linear(width + rank, rank)

    def _mix(self, embedded: Tensor, hidden: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        return self.gate_proj(torch.cat([hidden, embedded], dim=-1)).sigmoid() * embedded, state


class RnnHead(VanillaHead):
    """Runs a gated recurrence over all the earlier drafts of the block."""

    def __init__(self, vocabulary: int, rank: int, width: int) -> None:
        super().__init__(vocabulary, rank, width)
        self.joint_proj = nn.Linear(2 * rank + width, 3 * rank)

    def _mix(self, embedded: Tensor, hidden: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        keep, fresh, output = self.joint_proj(torch.cat([state, embedded, hidden], dim=-1)).chunk(3, dim=-1)
        return output.tanh(), torch.lerp(fresh.tanh(), state, keep.sigmoid())


HEADS = {"vanilla": VanillaHead, "gated": GatedHead, "rnn": RnnHead}


class ConfidenceHead(nn.Module):
    """Predicts whether a draft is accepted, given that the earlier ones are. It never sees that draft."""

    def __init__(self, width: int, rank: int) -> None:
        """Make the head. With rank 0 it reads the backbone alone."""
        super().__init__()
        self.proj = nn.Linear(width + rank, 1)
        self._with_markov = rank > 0

    def forward(self, hidden: Tensor, embedded: Tensor) -> Tensor:
        """Return float32 logits [B, gamma]. `embedded` [B, gamma, rank] embeds the previous tokens."""
        inputs = torch.cat([hidden, embedded], dim=-1) if self._with_markov else hidden
        return functional.linear(inputs.float(), self.proj.weight.float(), self.proj.bias.float())[..., 0]
