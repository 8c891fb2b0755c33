"""Chooses each bet's tokens at each position of a rollout, and sees if the sampled one was among them."""

import math
from collections.abc import Iterable, Iterator
from itertools import repeat
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import pad

from draftaudit.models.rollouts import Rollout, Sampling
from draftaudit.real.betting import BETS, Floats
from draftaudit.real.laws import TIE, Law, Rows, law_of, normalised

_BINS, _BINS_A_NAT = 256, 8  # the tails are found in a histogram of log p, which is quicker than a sort
_LONGEST_MATCH = 3
_NO_CHANCE = -30  # a logprob


class Scores(NamedTuple):
    """Holds the bets' outcomes at those tokens of a rollout that can be judged."""

    mass: Floats  # [tokens, bets]: the law's mass in each set
    hit: NDArray[np.bool_]  # [tokens, bets]
    unjudged: int
    unique_after: int
    """After this many tokens the rollout is too unlikely for another to match it by chance, or never if 0."""
    drift: Floats | None = None  # [tokens, bets]
    """For a control: an estimate of each drift from its own logprobs, far steadier than `hit` - `mass`."""
    luck: float = 1.0
    """The most that the choice of one token can move that estimate."""


class Slice(NamedTuple):
    """Holds the bets at some consecutive positions."""

    rows: Rows
    law: Law
    p: Tensor  # [T, columns + 1]
    sets: Tensor  # [bets, T, columns + 1]

    def mass(self, law: Tensor) -> Tensor:
        """Return the mass [T, bets] that a law [T, columns + 1] has in each set."""
        return torch.stack([law.where(tokens, 0).sum(1) for tokens in self.sets], 1)


def score(
    rollout: Rollout,
    target: Iterable[Rows],
    draft: Iterable[Rows] | None = None,
    margin: float = TIE,
    is_control: bool = False,
) -> Scores:
    """Score a rollout against the target's rows, which come in slices so that a long one fits in memory."""
    parts, start, luck = [], 0, 0.0
    for bets in slices(rollout, target, draft, margin):
        span = slice(start, start := start + len(bets.p))
        tokens = torch.tensor(rollout.tokens[span], device=bets.p.device)
        place = torch.arange(len(tokens), device=tokens.device), bets.rows.column(tokens)
        mass, hit = bets.mass(bets.p), bets.sets[:, *place].T
        drift, moved = own_drift(bets, rollout, span, place, mass) if is_control else (mass, 1.0)
        parts.append((mass, hit, ~bets.law.unsure[place], bets.p[place], drift))
        luck = max(luck, moved)
    masses, hits, sure, chances, drifts = (
        torch.cat(column).cpu().numpy() for column in zip(*parts, strict=True)
    )
    sampled = np.array(rollout.sampled or [True] * len(sure), dtype=bool)
    judged = sure & sampled
    unlikely = np.log(np.where(judged & (chances > 0), chances, 1)).cumsum() < _NO_CHANCE
    return Scores(
        masses[judged].astype(float).clip(0, [bet.cap for bet in BETS.values()]),
        hits[judged],
        int((sampled & ~sure).sum()),
        int(unlikely.argmax()) + 1 if unlikely.any() else 0,
        drifts[judged].astype(float) if is_control else None,
        luck,
    )


def slices(
    rollout: Rollout, target: Iterable[Rows], draft: Iterable[Rows] | None, margin: float
) -> Iterator[Slice]:
    text, position = rollout.prompt + rollout.tokens, len(rollout.prompt)
    lookups = lookup_drafts(text)
    first_seen = {token: place for place, token in reversed(list(enumerate(text)))}
    earlier: tuple[Tensor, Tensor | None] | None = None
    drafts: Iterable[Rows | None] = repeat(None) if draft is None else draft
    for rows, drafted in zip(target, drafts, strict=False):
        law, (count, width), device = (
            law_of(rows, rollout.sampling, margin),
            rows.logprobs.shape,
            rows.logprobs.device,
        )
        p, ids = law.p, torch.arange(width, device=device)[None] if rows.ids is None else rows.ids
        positions = torch.arange(position, position := position + count, device=device)[:, None]

        seen, places = torch.tensor(list(first_seen.items()), device=device).T
        first = places.new_full((max(int(ids.max()), max(text)) + 2,), len(text)).scatter(0, seen, places)
        listed = {
            "top": _only(rows.logprobs.argmax(1), width),
            "lookup": ids == torch.tensor(lookups[position - count : position], device=device)[:, None],
            "repeat": first[ids] < positions,
            "stale": _previous(rows, p, earlier) > 1000 * p[:, :-1],
        }
        sets = {name: pad(tokens, (0, 1)) for name, tokens in listed.items()} | _tails(
            p, rows.ids is not None
        )
        sets |= {
            "outside": p == 0,
            "far-outside": law.far_outside,
            "unlisted": _only(positions[:, 0] * 0 + width, width + 1),
        }
        sets |= _drafted(rows, p, drafted, rollout.sampling)
        earlier = p[-1:, :-1], None if rows.ids is None else rows.ids[-1:]
        yield Slice(rows, law, p, torch.stack([sets[name] for name in BETS]) & ~law.unsure)


def lookup_drafts(text: list[int]) -> list[int]:
    """Return, for each position, what followed the latest earlier match of the tokens before it, or -2."""
    following: dict[tuple[int, ...], int] = {}
    drafts = []
    for position, token in enumerate(text):
        endings = [tuple(text[position - n : position]) for n in range(min(_LONGEST_MATCH, position), 0, -1)]
        drafts.append(next((following[ending] for ending in endings if ending in following), -2))
        following.update(dict.fromkeys(endings, token))
    return drafts


def _only(columns: Tensor, width: int) -> Tensor:
    return torch.arange(width, device=columns.device) == columns[:, None]


def _previous(rows: Rows, p: Tensor, earlier: tuple[Tensor, Tensor | None] | None) -> Tensor:
    """Return the chance that each token had one position earlier. `earlier` is the last slice's last row."""
    chances, ids = earlier or (torch.zeros_like(p[:1, :-1]), None if rows.ids is None else rows.ids[:1])
    ids = None if ids is None or rows.ids is None else torch.cat((ids, rows.ids[:-1]))
    return rows.take(torch.cat((chances, p[:-1, :-1])), ids, 0)


def _tails(p: Tensor, has_unlisted: bool) -> dict[str, Tensor]:
    bins = (-_BINS_A_NAT * p.log()).clamp(0, _BINS - 1).long()
    if has_unlisted:  # each of them is less likely than any listed token, whatever they sum to
        bins[:, -1] = _BINS - 1
    rarer = p.new_zeros(len(p), _BINS).scatter_add(1, bins, p).flip(1).cumsum(1)
    caps = {name: bet.cap for name, bet in BETS.items() if name.startswith("tail")}
    return {name: bins >= _BINS - (rarer < cap).sum(1, keepdim=True) for name, cap in caps.items()}


def _drafted(rows: Rows, p: Tensor, drafted: Rows | None, sampling: Sampling) -> dict[str, Tensor]:
    if drafted is None:
        return dict.fromkeys(("draft-top", "draft-over"), torch.zeros_like(p, dtype=torch.bool))
    drafted = Rows(drafted.logprobs.to(p.device))
    q = rows.take(law_of(drafted, sampling).chances[:, :-1], None, 0)
    q = pad(q, (0, 1)) if rows.ids is None else torch.cat((q, 1 - q.sum(1, keepdim=True)), 1)
    top = rows.column(drafted.logprobs.argmax(1))
    return {"draft-top": _only(top.where(top < p.shape[1] - 1, -1), p.shape[1]), "draft-over": q > p}


def own_drift(
    bets: Slice, control: Rollout, span: slice, place: tuple[Tensor, Tensor], mass: Tensor
) -> tuple[Tensor, float]:
    """Estimate each drift [T, bets] of a control, and say how far one token's luck can move the estimate.

    The tokens that the control lists count by their chances. The others count by the token that was drawn.
    """
    rows, sampling = bets.rows, control.sampling
    own = torch.full_like(rows.logprobs, math.nan)
    if control.top_logprobs:
        own = rows.take(*Rows.listing(control.top_logprobs[span], own.device), math.nan)
    guess = guessed_logprobs(rows.logprobs, own, sampling)
    chances = normalised(law_of(rows._replace(logprobs=guess), sampling).chances * ~bets.law.unsure)
    unlisted = pad(own.isnan(), (0, 1), value=True)

    weight = unlisted[place].to(mass.dtype)
    if control.logprobs and sampling == Sampling() and rows.ids is None:
        # Only here do all engines mean the same by a logprob. A token as likely as we guessed is no news.
        given = mass.new_tensor([math.nan if value is None else value for value in control.logprobs[span]])
        weight *= (1 - (guess[place] - given).exp()).nan_to_num(1)
    luck = bets.sets[:, *place].T.to(mass.dtype) - bets.mass(normalised(chances * unlisted))
    return bets.mass(chances) - mass + weight[:, None] * luck, max(
        float(weight.abs().max()), float(sampling.cuts)
    )


def guessed_logprobs(reference: Tensor, own: Tensor, sampling: Sampling) -> Tensor:
    """Fill the NaNs among a control's `own` logprobs with the reference's, scaled to the mass left over."""
    listed = ~own.isnan()
    left, theirs = (
        (1 - one.exp().where(listed, 0).sum(1, keepdim=True)).clamp(min=1e-6) for one in (own, reference)
    )
    guess = reference + (left / theirs).log()
    if sampling.cuts:  # no unlisted token may take a listed one's place
        guess = guess.minimum(own.where(listed, math.inf).amin(1, keepdim=True) - 10 * TIE)
    return own.where(listed, guess)
