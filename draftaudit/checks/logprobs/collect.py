"""Compares the logprobs that a verifier reports in each round with the exact ones."""

from typing import cast

from torch import Tensor

from draftaudit.drivers.logprobs import compare, is_wanted
from draftaudit.drivers.scoring import ScoredRound
from draftaudit.verifiers.protocol import ReportsLogprobs


def collect(round: ScoredRound) -> dict[str, Tensor]:
    if not is_wanted(round.loaded, round.requests.trial).any():
        return {}
    reported = cast(ReportsLogprobs, round.verifier).logprobs()
    requests, (tokens, counts, *_) = round.requests, round.committed
    return {"logprobs": compare(round.loaded, requests.trial, requests.context, tokens, counts, reported)}
