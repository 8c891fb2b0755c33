"""Applies each sampling parameter to the exact law. Tables are [contexts, tokens], in float64."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from draftaudit.cases.sampling import Parameters, in_use
from draftaudit.toy.history import Histories

_MARGIN = 1e-5  # closer than this to a threshold, float32 rounding decides which side a token falls on


class ShapedRows(NamedTuple):
    """Holds the law of one kind of request. All but the probabilities are flags, [contexts]."""

    probabilities: np.ndarray
    ties: dict[str, np.ndarray]
    """For each parameter that drops tokens: where rounding would decide which."""
    equal_best: np.ndarray
    """Where a greedy request takes the lowest id among tokens with the very same logit."""
    empty: np.ndarray
    """Where every token is forbidden."""


def shape(
    raw: np.ndarray, histories: Histories, kind: Parameters, prompt: int | Sequence[int], order: Sequence[str]
) -> ShapedRows:
    used, tokens = in_use([kind]), np.arange(raw.shape[1])
    logits = np.where(_forbidden(histories, kind, len(tokens)), -np.inf, raw)
    if kind.thinking_budget or kind.forced_tokens:  # these override the masks, and the target too
        forced = histories.table(lambda history: history.forces(kind))[:, None]
        logits = np.where(forced < 0, logits, np.where(tokens == forced, 0, -np.inf))
    empty = logits.max(axis=1) == -np.inf
    logits[empty, 0] = 0
    counts = histories.table(lambda history: history.counts)
    ties = {}
    for name in (name for name in order if name in used):
        value = getattr(kind, name)
        match name:
            case "logit_bias":
                logits[:, list(value)] += list(value.values())
            case "repetition_penalty":
                scale = np.where((counts > 0) | np.isin(tokens, prompt), value, 1.0)
                logits = np.where(logits > 0, logits / scale, logits * scale)
            case "presence_penalty":
                logits = logits - value * (counts > 0)
            case "frequency_penalty":
                logits = logits - value * counts
            case "temperature":
                logits = logits / (value or 1)
            case "min_p" | "top_k" | "top_p" if kind.temperature:
                logits, ties[f"{name} {value}"] = _truncate(logits, name, value)
    gap = logits - logits.max(axis=1, keepdims=True)
    if kind.temperature:
        return ShapedRows(
            np.exp(gap) / np.exp(gap).sum(axis=1, keepdims=True), ties, np.zeros_like(empty), empty
        )
    best = logits.argmax(axis=1, keepdims=True)
    equal = (gap == 0) & (raw == np.take_along_axis(raw, best, axis=1))
    ties["temperature 0"] = ((gap > -_MARGIN) & ~equal).any(axis=1)
    return ShapedRows((tokens == best).astype(np.float64), ties, equal.sum(axis=1) > 1, empty)


def _forbidden(histories: Histories, kind: Parameters, tokens: int) -> np.ndarray:
    @cache  # many histories differ only in their counts
    def after(suffix: tuple[int, ...], length: int, states: tuple[int, ...]) -> list[bool]:
        endings = {suffix[start:] for start in range(len(suffix) + 1)}
        banned = {word[-1] for word in kind.bad_words if word[:-1] in endings}
        if length < kind.min_tokens:
            banned.update(kind.stop_tokens)
        allowed = set(kind.allowed_tokens or range(tokens)) - banned
        if kind.grammar:
            allowed &= kind.grammar[states[histories.reads.grammars.index(kind.grammar)]].keys()
        return [token not in allowed for token in range(tokens)]

    if not (kind.bad_words or kind.min_tokens or kind.allowed_tokens or kind.grammar):
        return np.zeros(1, dtype=bool)
    return histories.table(lambda history: after(history.suffix, history.length, history.states))


def _truncate(logits: np.ndarray, name: str, value: float) -> tuple[np.ndarray, np.ndarray]:
    """Return the logits after min-p, top-k or top-p, and the contexts in which that lands on a tie."""
    order, rank = np.argsort(-logits, axis=1, kind="stable"), np.arange(logits.shape[1])
    ranked = np.take_along_axis(logits, order, axis=1)
    weight = np.exp(ranked - ranked[:, :1])  # falling, from 1
    if name == "min_p":
        keep, close = weight >= value, abs(weight - value) < _MARGIN * value
    elif name == "top_k":
        keep, close = np.broadcast_to(rank < value, weight.shape), np.zeros(1, dtype=bool)
    else:
        above = (weight.cumsum(axis=1) - weight) / weight.sum(axis=1, keepdims=True)
        keep, close = (above < value) | (rank == 0), abs(above - value) < _MARGIN
    splits_equals = keep[:, :-1] & ~keep[:, 1:] & (weight[:, 1:] > weight[:, :-1] * (1 - _MARGIN))
    truncated = np.empty_like(logits)
    np.put_along_axis(truncated, order, np.where(keep, ranked, -np.inf), axis=1)
    return truncated, splits_equals.any(axis=1) | (close & (rank > 0) & (weight > 0)).any(axis=1)
