"""Computes the exact law of what a case should generate, in float64 and by no engine's code."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from draftaudit.cases import limits
from draftaudit.cases.parts import ModelTarget
from draftaudit.cases.recorded import RecordedBlock, RecordedTarget
from draftaudit.cases.sampling import ORDER, Parameters, history_read, in_use
from draftaudit.cases.schema import Case
from draftaudit.errors import InputError
from draftaudit.toy.chain import Chain, as_served, build_chain, token_ids
from draftaudit.toy.history import Histories, reachable, with_history
from draftaudit.toy.recorded import recorded_chain
from draftaudit.toy.terms import shape

OTHER = -1
"""The id of the symbol that stands for every token outside a toy placed in a larger vocabulary."""


@dataclass(frozen=True)
class Law:
    """Gives the exact law as an automaton over symbols: the toy's tokens, then `OTHER` if there are more."""

    probabilities: np.ndarray  # [kinds of request, contexts, symbols]
    successor: np.ndarray  # [contexts, symbols]
    first: int
    ids: np.ndarray  # [symbols]
    names: tuple[str, ...]  # of each context
    unstopped: np.ndarray | None = None
    """A trial that has stopped counts as repeating its stop token. Without that, the rows are these."""
    greedy_ties: bool = False

    def sequences(self, kind: int, length: int) -> np.ndarray:
        """Return the chance of each sequence, as [symbols ** length]. Its first token is its top digit."""
        chance, context = np.ones(1), np.array([self.first])
        for _ in range(length):
            chance = (chance[:, None] * self.probabilities[kind, context]).ravel()
            context = self.successor[context].ravel()
        return chance

    def occupancy(self, kind: int, length: int) -> np.ndarray:
        """Return the law of the context that each token is drawn in, as [length, contexts]."""
        table = np.zeros((length, len(self.successor)))
        table[0, self.first] = 1
        for position in range(1, length):
            flow = table[position - 1, :, None] * self.probabilities[kind]
            table[position] = np.bincount(self.successor.ravel(), flow.ravel(), len(self.successor))
        return table


def validate(case: Case) -> None:
    """Refuse a case whose law isn't well defined. A model needs torch, so it is vetted when it is run."""
    if not isinstance(case.target, ModelTarget):
        exact_law(case)


def exact_law(case: Case, order: Sequence[str] = ORDER) -> tuple[Chain, Law]:
    """Return the raw logits to serve and the law that they imply, over the same contexts and symbols."""
    chain, histories = _served_chain(case, order)
    names = chain.names or tuple(f"context {n}" for n in range(len(chain.logits)))
    shaped = [shape(chain.logits, histories, kind, case.prompt.token, order) for kind in case.mix]
    unstopped = np.stack([rows.probabilities for rows in shaped])
    probabilities = np.stack([_stopping(*pair, histories) for pair in zip(unstopped, case.mix, strict=True)])
    law = Law(
        probabilities, chain.successor, chain.first, token_ids(case.target.tokens, case.vocabulary), names
    )

    greedy_ties = False
    for kind, rows in enumerate(shaped):
        # Drafts may be any tokens, so this holds even of contexts that the law never reaches.
        for context in reachable(chain.successor, chain.first) if rows.empty.any() else ():
            if rows.empty[context]:
                raise InputError(
                    f"no token is left after {names[context]}. Allow one that the target has.",
                    code="input.no-token-left",
                )
        if isinstance(case.target, RecordedBlock):  # the `rows` check allows for its ties
            continue
        if any(tied.any() for tied in (*rows.ties.values(), rows.equal_best)):
            met = law.occupancy(kind, case.length + case.window.max).any(0)
            greedy_ties |= bool((rows.equal_best & met).any())
            for cut, tied in rows.ties.items():
                if (tied & met).any():
                    raise InputError(
                        f"{cut} lands on a tie after {names[(tied & met).argmax()]}, so correct engines may "
                        "keep different tokens. Change its value, or the tied tokens' probabilities.",
                        code="input.tie",
                        cut=cut,
                    )
    stops = "stop_tokens" in in_use(case.mix)
    law = replace(law, unstopped=unstopped if stops else None, greedy_ties=greedy_ties)
    return _with_other(chain, law) if case.vocabulary_size > case.target.tokens else (chain, law)


def _served_chain(case: Case, order: Sequence[str]) -> tuple[Chain, Histories]:
    spec = case.target
    chain = recorded_chain(spec, case, order) if isinstance(spec, RecordedTarget) else build_chain(case)
    chain = replace(chain, logits=as_served(chain.logits, case))
    if not np.isfinite(chain.logits.max(axis=1)).all():
        raise InputError(f"the target's logits overflow {case.dtype}. Use a smaller logit_shift.")
    if any(reads := history_read(case.mix)) and isinstance(case.target, ModelTarget):
        raise InputError("a penalty, or another parameter that reads the output, needs a Markov target.")
    chain, histories = with_history(chain, reads, case.length + case.window.max, case.prompt.token)
    if case.vocabulary and len(chain.logits) * case.vocabulary.size > limits.SERVED:
        raise InputError(
            f"{len(chain.logits):,} rows of this vocabulary are over the limit of {limits.SERVED:,} logits. "
            "Use a target with fewer tokens, or a smaller vocabulary."
        )
    return chain, histories


def _stopping(rows: np.ndarray, kind: Parameters, histories: Histories) -> np.ndarray:
    if not kind.stop_tokens:
        return rows
    last = histories.table(lambda history: history.suffix[-1:] or (-1,))
    return np.where(np.isin(last, kind.stop_tokens), last == np.arange(rows.shape[1]), rows)


def _with_other(chain: Chain, law: Law) -> tuple[Chain, Law]:
    """Add the forbidden symbol that stands for every token outside the toy."""
    column, zeros = ((0, 0), (0, 1)), partial(np.pad, pad_width=((0, 0), (0, 0), (0, 1)))
    successor = np.pad(chain.successor, column, mode="edge")
    chain = replace(chain, logits=np.pad(chain.logits, column, constant_values=-np.inf), successor=successor)
    return chain, replace(
        law,
        probabilities=zeros(law.probabilities),
        successor=successor,
        ids=np.append(law.ids, OTHER),
        unstopped=None if law.unstopped is None else zeros(law.unstopped),
    )
