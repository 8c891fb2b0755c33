"""Sets the logprobs that a verifier reports against the exact ones."""

from functools import lru_cache

import torch
from torch import Tensor

from draftaudit.rounds import Logprobs
from draftaudit.simulate.loaded_case import LoadedCase
from draftaudit.simulate.variants import with_parameters

_ROUNDING = 1e-3  # far above float32's, and below float16's
_LARGEST_ERROR = 100.0  # that is added up
_NEVER = -1e6  # an engine may force one token with a huge logit, and leave the others finite


def compare(
    loaded: LoadedCase, trial: Tensor, context: Tensor, tokens: Tensor, counts: Tensor, reported: Logprobs
) -> Tensor:
    """By row: the tokens judged, the sum of the errors, and how many values, ranks and lists are wrong."""
    target, table = loaded.target, _exact(loaded)
    contexts = target.walk(context, tokens[:, :-1])
    exact = table[(trial % len(table))[:, None], contexts]  # [B, K + 1, symbols]
    own = exact.gather(2, target.symbols(tokens)[..., None])
    rows = torch.arange(own.shape[1], device=own.device)
    judged = (rows < counts[:, None]) & own[..., 0].isfinite()  # `law` reports a forbidden token

    wrong = _differ(reported.values, own[..., 0])
    error = (reported.values - own[..., 0]).abs().nan_to_num(_LARGEST_ERROR).clamp(max=_LARGEST_ERROR) * wrong
    wrong_rank = wrong_list = torch.zeros_like(wrong)
    if reported.ranks is not None:  # equal tokens may be ranked in any order
        best, worst = (exact > own + _ROUNDING).sum(2) + 1, (exact >= own - _ROUNDING).sum(2)
        wrong_rank = (reported.ranks < best) | (reported.ranks > worst)
    if reported.top_ids is not None and reported.top_values is not None:
        ids = reported.top_ids.long().clamp(0, target.vocabulary - 1)
        due = exact.topk(ids.shape[2]).values, exact.gather(2, target.symbols(ids))
        wrong_list = (ids != reported.top_ids) | _differ(reported.top_values, due[0]) | _differ(*due)
        wrong_list = wrong_list.any(2)
    sums = [(column * judged).sum(0).double() for column in (judged, error, wrong, wrong_rank, wrong_list)]
    return torch.stack(sums)


def _differ(values: Tensor, exact: Tensor) -> Tensor:
    return ~torch.isclose(
        values.double().clamp(min=_NEVER), exact.clamp(min=_NEVER), rtol=1e-5, atol=_ROUNDING
    )


@lru_cache(maxsize=2)
def _exact(loaded: LoadedCase) -> Tensor:
    """[kinds, contexts, symbols]. A greedy request's processed logprobs are untempered and untruncated."""
    case = loaded.case
    if case.logprobs == "raw":
        return torch.tensor(loaded.target.chain.logits, device=loaded.device).log_softmax(1)[None]
    mix = [
        kind if kind.temperature else kind._replace(temperature=1, min_p=0, top_k=0, top_p=1)
        for kind in case.mix
    ]
    return loaded.with_case(with_parameters(case, *mix)).target.probabilities.log()
