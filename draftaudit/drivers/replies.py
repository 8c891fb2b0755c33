"""Reads the replies of an engine's own loop: their tokens, what they must never do, and their events."""

from collections import Counter
from itertools import accumulate, pairwise

import numpy as np
import torch
from torch import Tensor

from draftaudit.cases.engine import EngineSpec
from draftaudit.cases.sampling import Parameters
from draftaudit.drivers.endings import Ending
from draftaudit.drivers.events import events_in_rounds
from draftaudit.drivers.loaded_case import LoadedCase
from draftaudit.drivers.logprobs import compare
from draftaudit.drivers.tally import Breach
from draftaudit.loop import toy
from draftaudit.loop.messages import Reply
from draftaudit.rounds import Logprobs

# The gravest comes first. Running past a stop string may spoil the text too, so it comes before that.
_CODES = (
    "contract.wrong-context",
    "contract.invalid-token",
    "contract.differs-from-plain",
    "contract.missing-logprobs",
    "contract.ends-early",
    "contract.past-length",
    "contract.past-stop",
    "contract.past-stop-string",
    "contract.wrong-text",
)


class ReplyReader:
    def __init__(self, loaded: LoadedCase) -> None:
        self._loaded, self._case = loaded, loaded.case
        self._law, self._mix = loaded.target.law, loaded.case.mix
        self._stop_strings = list(map(toy.spelt, (loaded.case.engine or EngineSpec()).stop_strings))
        self.events: Counter[str] = Counter()
        self._breaches: dict[str, str] = {}  # by code, the first of each kind, so that none hides another

    def breach(self, chunk: int) -> Breach | None:
        """Return what the replies should never have done. The gravest kind gives the code."""
        if not self._breaches:
            return None
        code, *others = sorted(self._breaches, key=_CODES.index)
        facts = (("also", " ".join(others)),) if others else ()
        return Breach(chunk, "; and ".join(self._breaches.values()), code=code, facts=facts)

    def tokens(self, replies: list[Reply], seed: int) -> Tensor:
        """Check a reply for each trial, and return their tokens as [trials, length].

        A trial that ends early, as at a stop string, goes on by the exact law. That adds no bias, and hides
        none in the tokens that the engine gave.
        """
        rng, law = np.random.default_rng([seed, 1]), self._law
        table = np.full((len(replies), self._case.length), -1)
        for trial, reply in enumerate(replies):
            valid = self._valid_part(reply, self._mix[trial % len(self._mix)])
            table[trial, : len(valid)] = valid
        kind, context = np.arange(len(table)) % len(self._mix), np.full(len(table), law.first)
        for column in table.T:
            missing = column < 0
            chances = law.probabilities[kind[missing], context[missing]].cumsum(1)
            column[missing] = (chances <= rng.random((len(chances), 1)) * chances[:, -1:]).sum(1)
            context = law.successor[context, column]
        return torch.from_numpy(table)

    def compare_greedy(self, replies: list[Reply], plain: list[Reply]) -> None:
        """Note a breach if a greedy reply differs from its match in `plain`, which had speculation off."""
        for trial, (reply, other) in enumerate(zip(replies, plain, strict=False)):
            if not self._mix[trial % len(self._mix)].temperature and reply.tokens != other.tokens:
                self._refuse(
                    "contract.differs-from-plain",
                    f"a greedy request got {reply.tokens}, and {other.tokens} with speculation off",
                )

    def logprobs(self, replies: list[Reply]) -> Tensor:
        """Return the table that the `logprobs` check judges, with a line for each row of a round."""
        law, width, rounds = self._law, self._case.window.max + 1, []
        tops = self._case.wanted_logprobs
        for trial, reply in enumerate(replies):
            entries, context = reply.logprobs or [], law.first
            if tops[trial % len(tops)] is None:
                continue
            if len(entries) != len(reply.tokens):
                self._refuse(
                    "contract.missing-logprobs",
                    f"a reply of {len(reply.tokens)} tokens lacks logprobs, or has too many",
                )
            elif all(0 <= token < self._case.target.tokens for token in reply.tokens):
                edges = {0, len(entries), *(min(edge, len(entries)) for edge in accumulate(reply.rounds))}
                for start, end in pairwise(sorted(edges)):
                    rows = [min(row, end - 1) for row in range(start, start + width)]
                    tokens = [reply.tokens[row] for row in rows]
                    rounds.append((trial, context, tokens, end - start, [entries[row] for row in rows]))
                    for token in reply.tokens[start:end]:
                        context = int(law.successor[context, token])
        if not rounds:
            return torch.zeros(5, width)
        *columns, reported = zip(*rounds, strict=True)
        values, ranks, top = ([[entry[field] for entry in row] for row in reported] for field in range(3))
        longest = max(1, *(len(listed) for row in top for listed in row))
        top = [[listed + [(-1, 0.0)] * (longest - len(listed)) for listed in row] for row in top]
        ranked = torch.tensor(ranks) if ranks[0][0] is not None else None
        ids, likeliest = torch.tensor(top).unbind(-1)
        trials, contexts, committed, counts = map(torch.tensor, columns)
        told = Logprobs(torch.tensor(values), ranked, ids.long(), likeliest)
        return compare(self._loaded, trials, contexts, committed, counts, told)

    def _refuse(self, code: str, reason: str) -> None:
        self._breaches.setdefault(code, reason)

    def _valid_part(self, reply: Reply, kind: Parameters) -> list[int]:
        tokens, size = reply.tokens, self._case.target.tokens
        if tokens and not 0 <= min(tokens) <= max(tokens) < size:
            place = next(place for place, token in enumerate(tokens) if not 0 <= token < size)
            self._refuse(*stray_token(tokens[place], place, size))
            return tokens[: min(place, self._case.length)]
        ending = Ending.of(tokens, self._case.length, kind.stop_tokens, self._stop_strings)
        for code, reason in ending.breaches(tokens, reply.text):
            self._refuse(code, reason)
        self.events.update(events_in_rounds(reply, kind, ending))
        return tokens[: ending.tokens]


def stray_token(token: int, place: int, tokens: int) -> tuple[str, str]:
    """Return the code and the reason for a token of a reply that isn't among a toy's `tokens`."""
    if token != toy.alarm(toy.vocabulary_for(tokens)):
        return "contract.invalid-token", f"a request got the token {token}, which the target doesn't have"
    return "contract.wrong-context", (
        f"token {place + 1} of a request came from a context that isn't its own: the target read wrong "
        "tokens or positions from the KV cache"
    )
