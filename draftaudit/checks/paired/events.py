"""The events that the paired test compares. Each is a matter of one text alone, whoever wrote it."""

import numpy as np

from draftaudit.cases.parts import FixedProposal
from draftaudit.checks.paired.tables import POSITIONS
from draftaudit.simulate.loaded_case import LoadedCase
from draftaudit.toy.proposals import SampledTable


def discordant(loaded: LoadedCase, kinds: np.ndarray, verifier: np.ndarray, shadow: np.ndarray) -> np.ndarray:
    """The table `DISCORDANT`, for trials of these `kinds` [n] and their two texts [n, length], as symbols."""
    one, other = (_events(loaded, kinds, text[:, :POSITIONS]) for text in (verifier, shadow))
    sides = one & ~other, other & ~one
    return np.array([[side[kinds == kind].sum(0) for side in sides] for kind in range(len(loaded.case.mix))])


def stopped(loaded: LoadedCase, kinds: np.ndarray, text: np.ndarray) -> np.ndarray:
    """A text that has reached a stop token repeats it."""
    stops = np.zeros((len(loaded.case.mix), len(loaded.target.law.ids)), bool)
    for row, kind in zip(stops, loaded.case.mix, strict=True):
        row[list(kind.stop_tokens)] = True
    ended = stops[kinds[:, None], text]
    return np.where(ended.cumsum(1) > 0, np.take_along_axis(text, ended.argmax(1)[:, None], 1), text)


def _events(loaded: LoadedCase, kinds: np.ndarray, text: np.ndarray) -> np.ndarray:
    """[n, positions, events], in the order of `event_name`."""
    case, law, layout, proposal = loaded.case, loaded.target.law, loaded.layout, loaded.proposal(1)
    context, last = np.full(len(text), law.first), np.full(len(text), case.prompt.token)
    likeliest, class_of, found = law.probabilities.argmax(2), layout.class_of, []
    for token in text.T:
        if isinstance(proposal, SampledTable):
            _, states, tokens = proposal.q.shape
            state = context if proposal.by_context else last.clip(max=states - 1)
            favoured = (
                proposal.q[kinds, state, token.clip(max=tokens - 1)]
                > law.probabilities[kinds, context, token]
            )
        else:
            assert isinstance(case.proposal, FixedProposal)
            favoured = token == np.take(case.proposal.next, last, mode="wrap")
        classes = class_of[token, None] == np.arange(layout.classes)
        found.append(np.column_stack([favoured, token == likeliest[kinds, context], classes]))
        context, last = law.successor[context, token], token
    return np.stack(found, 1)
