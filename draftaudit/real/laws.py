"""Turns a reference's raw logprobs into the law that a request's tokens should follow.

A reference may list only its likeliest tokens. Rounding may move a token across a cut, and engines apply
top-k and top-p in different orders. Each of these leaves some tokens *unsure*. Which ones is settled before a
token is drawn, so the others still have a known law, given that one of them came.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import torch
from scipy.special import expit, logit
from torch import Tensor
from torch.nn.functional import pad

from draftaudit.models.rollouts import Sampling, TopLogprobs

TIE = 1e-4
"""Logprobs that are this close may come out in either order, even in float32."""


class Rows(NamedTuple):
    """Holds raw logprobs at some positions: of the whole vocabulary, or of the likeliest tokens."""

    logprobs: Tensor  # [T, columns]
    ids: Tensor | None = None  # [T, columns], padded with -1. None if column i is token i

    @classmethod
    def listing(cls, lists: Sequence[TopLogprobs], device: torch.device | str = "cpu") -> "Rows":
        width = max(1, *map(len, lists))
        ranked = [sorted(listed, key=listed.__getitem__, reverse=True) for listed in lists]
        ids = [tokens + [-1] * (width - len(tokens)) for tokens in ranked]
        values = [
            [listed.get(token, -math.inf) for token in row] for listed, row in zip(lists, ids, strict=True)
        ]
        return cls(torch.tensor(values, device=device), torch.tensor(ids, device=device))

    def take(self, values: Tensor, ids: Tensor | None, fill: float) -> Tensor:
        """Rearrange values of other columns, whose tokens are `ids`, into these rows' columns."""
        width = self.logprobs.shape[1]
        if self.ids is None and ids is None:  # models of one family pad their vocabularies differently
            return pad(values, (0, width - values.shape[1]), value=fill)
        if self.ids is None and ids is not None:
            spread = values.new_full((len(values), width + 1), fill)
            return spread.scatter(1, ids.where((ids >= 0) & (ids < width), width), values)[:, :width]
        assert self.ids is not None
        if ids is None:
            place, found = self.ids, self.ids < values.shape[1]
        else:
            found, place = (self.ids[:, :, None] == ids[:, None, :]).max(2)
        found = found & (self.ids >= 0)
        return values.gather(1, place * found).where(found, fill)

    def column(self, tokens: Tensor) -> Tensor:
        """Return the column of each position's token [T]. An unlisted one gets the column after the last."""
        if self.ids is None:
            return tokens.clamp(max=self.logprobs.shape[1])
        found, place = (self.ids == tokens[:, None]).max(1)
        return place.where(found, self.ids.shape[1])


class Law(NamedTuple):
    """Holds the law at some positions. It has one more column than its `Rows`, for all unlisted tokens."""

    chances: Tensor  # [T, columns + 1], if every unsure token is kept whose chance is known
    unsure: Tensor  # [T, columns + 1]
    far_outside: Tensor  # [T, columns + 1]: a whole logit or more beyond the cut

    @property
    def p(self) -> Tensor:
        """The law, given that the token isn't an unsure one."""
        return normalised(self.chances * ~self.unsure)


def law_of(rows: Rows, sampling: Sampling, margin: float = TIE) -> Law:
    """Return the law. A token whose logprob is within `margin` of a cut is unsure."""
    if not sampling.temperature:
        sampling = Sampling(top_k=1)
    raw = rows.logprobs.nan_to_num(-math.inf, neginf=-math.inf)
    best = raw.amax(1, keepdim=True)
    missing = ~best.isfinite()
    below = raw - best.masked_fill(missing, 0)  # how far each token is below the likeliest
    weights = (below / sampling.temperature).exp()

    # `last` is at least as high as any unlisted token, and `rest` at least as much as their weights' sum.
    last, rest = torch.full_like(best, -math.inf), torch.zeros_like(best)
    if rows.ids is not None:
        last = below.masked_fill(rows.ids < 0, 0).amin(1, keepdim=True)
        rest = (1 - raw.exp().sum(1, keepdim=True)).clamp(min=0) / best.exp()
        rest = (
            rest * (last * (1 / sampling.temperature - 1)).exp()
            if sampling.temperature <= 1
            else rest + math.inf
        )

    low, high = _cut(below, weights, last, rest, sampling, margin)
    maybe = below >= low
    rest_is_known = rows.ids is None or (sampling.temperature == 1 and not sampling.cuts)
    rest_is_unsure = (last >= low) & (not rest_is_known)
    chances = torch.cat((weights * maybe, rest.nan_to_num(0) if rest_is_known else torch.zeros_like(rest)), 1)
    return Law(
        normalised(chances),
        torch.cat((maybe & (below <= high) & below.isfinite(), rest_is_unsure), 1) | missing,
        torch.cat((below, last), 1) < low - 1,
    )


def normalised(weights: Tensor) -> Tensor:
    return weights / weights.sum(1, keepdim=True).clamp(min=1e-30)


def _cut(
    below: Tensor, weights: Tensor, last: Tensor, rest: Tensor, sampling: Sampling, margin: float
) -> tuple[Tensor, Tensor]:
    """Return two heights [T, 1]. Tokens under the lower are surely cut, and over the higher surely kept."""
    low = high = torch.full_like(last, -math.inf)
    if sampling.min_p:
        edge = torch.full_like(last, sampling.temperature * math.log(sampling.min_p))
        low, high = edge - margin, edge + margin
    if not sampling.top_k and sampling.top_p == 1:
        return low, high

    width = below.shape[1]
    top_k = min(sampling.top_k or width, width)
    ranked = below.topk(min(top_k + 1, width)).values
    mass = (ranked[:, :top_k] / sampling.temperature).exp()
    ranked = torch.cat((ranked, last), 1).maximum(last)  # so there is always a first token to be cut
    fewest = most = torch.full_like(last, top_k, dtype=torch.int64)
    if sampling.top_p < 1:
        before = mass.double().cumsum(1) - mass
        # top-p keeps the fewest if it comes after the other cuts, and the most if it sees every token.
        left = (mass * (ranked[:, :top_k] > high)).sum(1, keepdim=True)
        whole = weights.sum(1, keepdim=True) + rest
        less, more = (expit(logit(sampling.top_p) + way * margin / sampling.temperature) for way in (-1, 1))
        fewest = (before < less * left).sum(1, keepdim=True).clamp(min=1)
        most = (before < more * whole).sum(1, keepdim=True).clamp(min=1)
    return low.maximum(ranked.gather(1, most - 1) - margin), high.maximum(ranked.gather(1, fewest) + margin)
