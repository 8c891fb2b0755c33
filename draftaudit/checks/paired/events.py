"""Defines the events that the paired test compares. Each depends on one text alone, whoever wrote it."""

from itertools import pairwise

import numpy as np

from draftaudit.cases.parts import FixedProposal
from draftaudit.cases.trees import BeamProposal, NgramProposal, StaticTreeProposal
from draftaudit.checks.paired.tables import POSITIONS
from draftaudit.drivers.loaded_case import LoadedCase
from draftaudit.toy.proposals import SampledTable


def discordant(loaded: LoadedCase, kinds: np.ndarray, verifier: np.ndarray, shadow: np.ndarray) -> np.ndarray:
    """Return the table `DISCORDANT` for trials of these `kinds` [n], from both their texts [n, length]."""
    one, other = (_events(loaded, kinds, text[:, :POSITIONS]) for text in (verifier, shadow))
    sides = one & ~other, other & ~one
    return np.array([[side[kinds == kind].sum(0) for side in sides] for kind in range(len(loaded.case.mix))])


def stopped(loaded: LoadedCase, kinds: np.ndarray, text: np.ndarray) -> np.ndarray:
    """Return the texts with each stop token repeated to the end, as the tally counts them."""
    stops = np.zeros((len(loaded.case.mix), len(loaded.target.law.ids)), bool)
    for row, kind in zip(stops, loaded.case.mix, strict=True):
        row[list(kind.stop_tokens)] = True
    ended = stops[kinds[:, None], text]
    return np.where(ended.cumsum(1) > 0, np.take_along_axis(text, ended.argmax(1)[:, None], 1), text)


def _events(loaded: LoadedCase, kinds: np.ndarray, text: np.ndarray) -> np.ndarray:
    """Return whether each event happened, as [n, positions, events] in the order of `event_name`."""
    case, law, layout = loaded.case, loaded.target.law, loaded.layout
    context, last = np.full(len(text), law.first), np.full(len(text), case.prompt.token)
    likeliest, class_of, found = law.probabilities.argmax(2), layout.class_of, []
    for token in text.T:
        favoured = _favoured(loaded, kinds, context, last, token)
        classes = class_of[token, None] == np.arange(layout.classes)
        found.append(np.column_stack([favoured, token == likeliest[kinds, context], classes]))
        context, last = law.successor[context, token], token
    return np.stack(found, 1)


def _favoured(
    loaded: LoadedCase, kinds: np.ndarray, context: np.ndarray, last: np.ndarray, token: np.ndarray
) -> np.ndarray:
    """Return whether the proposal offers each `token` [n] more readily than the target does."""
    spec, tokens = loaded.case.proposal, loaded.case.target.tokens
    p, column = loaded.target.law.probabilities[kinds, context, token], token.clip(max=tokens - 1)
    if isinstance(spec, FixedProposal):
        return token == np.take(spec.next, last, mode="wrap")
    if isinstance(spec, NgramProposal):
        known = [before * tokens + after for text in spec.corpus for before, after in pairwise(text)]
        return np.isin(last % tokens * tokens + column, known)
    if isinstance(spec, StaticTreeProposal | BeamProposal):
        return np.array(spec.rows)[last % len(spec.rows), column] > p
    table = loaded.proposal(1)
    assert isinstance(table, SampledTable)
    state = context if table.by_context else last.clip(max=table.q.shape[1] - 1)
    return table.q[kinds, state, column] > p
