"""Compares the logprobs that a verifier reports with the exact ones."""

from functools import lru_cache

import torch
from torch import Tensor
from torch.nn.functional import pad

from draftaudit.drivers.loaded_case import LoadedCase
from draftaudit.drivers.variants import with_parameters
from draftaudit.rounds import Logprobs

_ROUNDING = 1e-3  # far above float32's, and below float16's
_LARGEST_ERROR = 100.0  # that is added up
_NEVER = -1e6  # an engine may force one token with a huge logit, and leave the others finite


def is_wanted(loaded: LoadedCase, trial: Tensor) -> Tensor:
    """Return whether each of these trials asks for logprobs."""
    return _lists(loaded, trial)[0] >= 0


def compare(
    loaded: LoadedCase, trial: Tensor, context: Tensor, tokens: Tensor, counts: Tensor, reported: Logprobs
) -> Tensor:
    """Sum, by row of the round, the tokens judged, their errors, and the wrong values, ranks and lists."""
    target, table = loaded.target, _exact(loaded)
    contexts = target.walk(context, tokens[:, :-1])
    exact = table[(trial % len(table))[:, None], contexts]  # [B, K + 1, symbols]
    own = exact.gather(2, target.symbols(tokens)[..., None])
    rows = torch.arange(own.shape[1], device=own.device)
    judged = (rows < counts[:, None]) & own[..., 0].isfinite()  # `law` reports a forbidden token
    judged &= is_wanted(loaded, trial)[:, None]

    wrong = _differ(reported.values, own[..., 0])
    error = (reported.values - own[..., 0]).abs().nan_to_num(_LARGEST_ERROR).clamp(max=_LARGEST_ERROR) * wrong
    wrong_rank = wrong_list = torch.zeros_like(wrong)
    if reported.ranks is not None:  # equal tokens may be ranked in any order
        best, worst = (exact > own + _ROUNDING).sum(2) + 1, (exact >= own - _ROUNDING).sum(2)
        wrong_rank = (reported.ranks < best) | (reported.ranks > worst)
    if reported.top_ids is not None and reported.top_values is not None:
        wrong_list = _wrong_lists(loaded, trial, exact, reported.top_ids.long(), reported.top_values)
    sums = [(column * judged).sum(0).double() for column in (judged, error, wrong, wrong_rank, wrong_list)]
    return torch.stack(sums)


def _wrong_lists(loaded: LoadedCase, trial: Tensor, exact: Tensor, ids: Tensor, values: Tensor) -> Tensor:
    """Return whether each list of other tokens' logprobs [B, K + 1] is wrong. One that is too short is."""
    sizes, chosen = _lists(loaded, trial)
    chosen, width = chosen[:, None], chosen.shape[1]
    ids, values = (pad(part, (0, width), value=-1)[..., :width] for part in (ids, values))
    known = ids.clamp(0, loaded.target.vocabulary - 1)
    due = exact.gather(2, loaded.target.symbols(known))
    misplaced = torch.where(chosen < 0, _differ(due, exact.topk(width).values), ids != chosen)
    wrong = (ids != known) | misplaced | _differ(values, due)
    return (wrong & (torch.arange(width, device=ids.device) < sizes[:, None, None])).any(2)


def _lists(loaded: LoadedCase, trial: Tensor) -> tuple[Tensor, Tensor]:
    """Return the size [B] of each request's list, and the ids [B, width] that it chose.

    A size of -1 asks for no logprobs, and an id of -1 for the likeliest token in that place.
    """
    tops = loaded.case.wanted_logprobs
    sizes = [-1 if top is None else top if isinstance(top, int) else len(top) for top in tops]
    chosen = torch.full((len(tops), max(0, *sizes)), -1)
    for row, top in zip(chosen, tops, strict=True):
        if isinstance(top, tuple):
            row[: len(top)] = torch.as_tensor(loaded.target.law.ids[list(top)])
    turn = trial % len(tops)
    return torch.tensor(sizes, device=turn.device)[turn], chosen.to(turn.device)[turn]


def _differ(values: Tensor, exact: Tensor) -> Tensor:
    return ~torch.isclose(
        values.double().clamp(min=_NEVER), exact.clamp(min=_NEVER), rtol=1e-5, atol=_ROUNDING
    )


@lru_cache(maxsize=2)
def _exact(loaded: LoadedCase) -> Tensor:
    """Return the exact logprobs [kinds, contexts, symbols].

    A greedy request's processed logprobs are untempered and untruncated.
    """
    case = loaded.case
    if case.logprobs == "raw":
        return torch.tensor(loaded.target.chain.logits, device=loaded.device).log_softmax(1)[None]
    mix = [
        kind if kind.temperature else kind._replace(temperature=1, min_p=0, top_k=0, top_p=1)
        for kind in case.mix
    ]
    return loaded.with_case(with_parameters(case, *mix)).target.probabilities.log()
