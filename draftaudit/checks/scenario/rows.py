"""Computes the exact distribution of each token of one reply, and compares the reply with it."""

from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from draftaudit.cases.sampling import Parameters, history_read
from draftaudit.cases.schema import LogprobsMode
from draftaudit.checks.scenario.model import Reference, Wrong
from draftaudit.loop.adapter import EngineLoopAdapter
from draftaudit.loop.messages import Reply, TokenLogprobs
from draftaudit.toy.chain import logarithm
from draftaudit.toy.history import histories_along
from draftaudit.toy.terms import shape

_COLDEST = 0.01  # an engine may raise a lower temperature to this
_NEVER = -60.0  # an engine may force one token with a huge logit, and leave the others finite


class Rows(NamedTuple):
    """Holds a row for each token of a reply."""

    law: np.ndarray  # [n, tokens]: the distribution that the token is drawn from
    logprobs: np.ndarray  # [n, tokens]: what the engine should report
    allowed: np.ndarray  # [n, tokens]: whether a correct engine can give that token, with its rounding
    tied: np.ndarray  # [n]: whether rounding decides the row


def exact_rows(
    reference: Reference,
    adapter: EngineLoopAdapter,
    kind: Parameters,
    reply: Reply,
    mode: LogprobsMode | None,
) -> Rows:
    raw = reference.logits(reply.prompt, reply.tokens)
    histories = histories_along(reply.prompt, reply.tokens, reference.tokens, history_read([kind]))
    penalised = reply.prompt if adapter.penalises_prompt else ()

    def uncut(temperature: float) -> np.ndarray:
        plain = kind._replace(temperature=temperature, min_p=0, top_k=0, top_p=1)
        return logarithm(shape(raw, histories, plain, penalised, adapter.sampling_order).probabilities)

    shaped = shape(raw, histories, kind, penalised, adapter.sampling_order)
    tied = np.any([shaped.empty, *shaped.ties.values()], axis=0)
    logprobs, allowed = logarithm(shaped.probabilities), shaped.probabilities > 0
    # A greedy request's processed logprobs are untempered and untruncated.
    if not (kind.temperature and adapter.logprobs_follow_cuts):
        logprobs = uncut(kind.temperature or 1)
    if not kind.temperature:
        allowed = logprobs >= logprobs.max(axis=1, keepdims=True) - 2 * reference.tolerance
    if mode == "raw" and adapter.raw_is_only_untempered:
        logprobs = uncut(temperature=1)
    elif mode == "raw":
        logprobs = raw - np.logaddexp.reduce(raw, axis=1, keepdims=True)
    if 0 < kind.temperature < _COLDEST:
        tied = np.ones_like(tied)
    return Rows(shaped.probabilities, logprobs, allowed, tied)


def wrong_tokens(reference: Reference, reply: Reply, rows: Rows, is_greedy: bool) -> Iterator[Wrong]:
    """Yield the first token of the reply that the request should never have got, if there is one."""
    for place, token in enumerate(reply.tokens):
        if not (rows.allowed[place, token] or rows.tied[place]):
            due = f"the argmax is {rows.law[place].argmax()}" if is_greedy else "its chance should be 0"
            yield Wrong(f"{reference.name}.wrong-token", f"{_where(reply, place)} is {token}, and {due}")
            return


def wrong_logprobs(reference: Reference, reply: Reply, rows: Rows, listed: int) -> Iterator[Wrong]:
    """Yield the first token of the reply whose logprobs are wrong, if there is one."""
    for place, (token, told) in enumerate(zip(reply.tokens, reply.logprobs or (), strict=True)):
        if not rows.tied[place] and (
            flaw := _flaw(token, told, rows.logprobs[place], listed, reference.tolerance)
        ):
            yield Wrong(f"{reference.name}.wrong-logprobs", f"at {_where(reply, place)}, {flaw}")
            return


def _flaw(token: int, told: TokenLogprobs, row: np.ndarray, listed: int, tolerance: float) -> str | None:
    exact = row.clip(min=_NEVER).tolist()
    for other, value in ((token, told.value), *told.top):
        due = exact[other] if 0 <= other < len(exact) else _NEVER
        if not abs(max(value, _NEVER) - due) <= tolerance:
            return f"the engine gives id {other} the logprob {value:.4f}, and the target {_shown(due)}"
    values = sorted((max(value, _NEVER) for _, value in told.top), reverse=True)
    for rank, due in enumerate(sorted(exact, reverse=True)[:listed]):
        if due > _NEVER and (rank >= len(values) or values[rank] < due - tolerance):
            return f"the list of the likeliest tokens lacks id {exact.index(due)}"
    best = 1 + sum(value > exact[token] + 2 * tolerance for value in exact)
    worst = sum(value >= exact[token] - 2 * tolerance for value in exact)
    if told.rank is not None and exact[token] > _NEVER and not best <= told.rank <= worst:
        return f"the engine gives id {token} the rank {told.rank}, and the target {best}"
    return None


def _shown(logprob: float) -> str:
    return f"{logprob:.4f}" if logprob > _NEVER else "forbids it"


def _where(reply: Reply, place: int) -> str:
    """Name a place in the reply, with the rounds that came before it."""
    rounds: Sequence[int] = [committed for committed in reply.rounds if committed]
    before = rounds[: sum(edge <= place for edge in accumulate(rounds))]
    return f"token {place + 1} of the reply {reply.tokens}" + (
        f" (after rounds of {before})" if set(before) - {1} else ""
    )
