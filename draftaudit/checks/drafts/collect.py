"""Compares each draft with the q that the verifier was told."""

import torch
from torch import Tensor

from draftaudit.drivers.scoring import ScoredRound, moments
from draftaudit.toy.target import rows_of


def collect(round: ScoredRound) -> dict[str, Tensor]:
    """Count which class of token was drafted after which, and how often the draft was q's likeliest token."""
    loaded, requests, drafts, q = round.loaded, round.requests, round.drafts, round.q
    class_of = torch.tensor(loaded.layout.class_of, device=loaded.device)
    previous = torch.cat([loaded.target.symbols(requests.last)[None], drafts[:-1]])
    if loaded.case.engine_noise:  # a later round may draw unspent keys again, which is harmless
        first = (requests.age == 0).nonzero().squeeze(1)
        previous, drafts, q = (tensor.index_select(-1, first) for tensor in (previous, drafts, q))
    classes = loaded.layout.classes
    if loaded.layout.pooled:
        previous, drafts = rows_of(class_of, previous), rows_of(class_of, drafts)
        q = q.new_zeros(len(q), classes, q.shape[2]).index_add_(1, class_of, q).clamp_(max=1)
    cells = (previous * classes + drafts).flatten()
    observed = torch.bincount(cells, minlength=classes**2).double()
    after = (previous[:, None] == torch.arange(classes, device=q.device)[:, None]).double()
    wide = q.double()
    exact = [(after @ table.transpose(1, 2)).sum(0).flatten() for table in (wide, wide * (1 - wide))]
    # Ties make several favourites, so the event is that the draft is one of them.
    favourites = q == q.amax(1, keepdim=True)
    hit = torch.stack([favourites.gather(1, drafts[:, None]).squeeze(1).float(), (q * favourites).sum(1)])
    return {"drafts": torch.cat([torch.stack([observed, *exact]), moments(hit.view(2, 1, -1))], 1)}
