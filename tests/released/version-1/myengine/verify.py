"""The engine of the plug-in in my_adapter.py."""

import torch


def verify(p, q, drafts):
    chances = [table.gather(2, drafts[..., None]).squeeze(2) for table in (p, q)]
    accepted = (torch.rand(drafts.shape) * chances[1] < chances[0]).cumprod(1).sum(1)
    requests = torch.arange(len(drafts))
    target = p[requests, accepted]
    residual = (target - torch.nn.functional.pad(q, (0, 0, 0, 1))[requests, accepted]).clamp(min=0)
    residual = torch.where(residual.sum(1, keepdim=True) > 0, residual, target)
    tokens = torch.nn.functional.pad(drafts, (0, 1))
    tokens[requests, accepted] = torch.multinomial(residual, 1).squeeze(1)
    return tokens.masked_fill(torch.arange(tokens.shape[1]) > accepted[:, None], -1)
