"""Matches a case's grammar, in the place where an engine has xgrammar's matcher."""

import json

from torch import Tensor

from draftaudit.cases.sampling import Grammar


def as_text(grammar: Grammar) -> str:
    """Return the text that a request gives as its grammar."""
    return json.dumps([list(state.items()) for state in grammar])


class AutomatonMatcher:
    """Follows one request through a case's automaton, with the methods of xgrammar's `GrammarMatcher`."""

    def __init__(self, text: str, **unused: object) -> None:
        self._states: list[dict[int, int]] = [dict(state) for state in json.loads(text)]
        self._path = [0]

    def accept_token(self, token: int) -> bool:
        if allowed := token in (state := self._states[self._path[-1]]):
            self._path.append(state[token])
        return allowed

    def rollback(self, num_tokens: int) -> None:
        del self._path[len(self._path) - num_tokens :]

    def fill_next_token_bitmask(self, bitmask: Tensor, index: int) -> None:
        row = bitmask.numpy()[index]
        bits = sum(1 << token for token in self._states[self._path[-1]])
        row.data.cast("B")[:] = bits.to_bytes(row.nbytes, "little")

    def is_terminated(self) -> bool:
        return False

    def reset(self) -> None:
        self._path = [0]
