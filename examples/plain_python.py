"""Verifies drafts in plain torch. Audit it with: draftaudit check examples/plain_python.py:verify"""

import torch
from torch import Tensor


def verify(
    target_probs: Tensor,  # [B, K + 1, V]
    draft_tokens: Tensor,  # [B, K]
    draft_probs: Tensor,  # [B, K, V]
) -> tuple[Tensor, Tensor]:
    """Return the tokens [B, K + 1], and how many of them count for each request [B]."""
    p = target_probs[:, :-1].gather(2, draft_tokens[..., None]).squeeze(2)
    q = draft_probs.gather(2, draft_tokens[..., None]).squeeze(2)
    accepted = (torch.rand_like(p) * q < p).cumprod(1).sum(1)

    # One more token, from max(p - q, 0). After the last draft there is no q to subtract.
    requests = torch.arange(len(accepted), device=accepted.device)
    target = target_probs[requests, accepted]
    residual = (target - torch.nn.functional.pad(draft_probs, (0, 0, 0, 1))[requests, accepted]).clamp(min=0)
    residual = torch.where(residual.sum(1, keepdim=True) > 0, residual, target)
    tokens = torch.nn.functional.pad(draft_tokens, (0, 1))
    tokens[requests, accepted] = torch.multinomial(residual, 1).squeeze(1)
    return tokens, accepted + 1
