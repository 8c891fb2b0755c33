"""The exact law of what a case should generate, in float64, from raw logits and by no engine's code."""

from dataclasses import dataclass, replace

import numpy as np

from draftaudit.cases import limits
from draftaudit.cases.parts import ModelTarget
from draftaudit.cases.sampling import Parameters, history_read
from draftaudit.cases.schema import Case
from draftaudit.errors import InputError
from draftaudit.toy.chain import Chain, as_served, build_chain, token_ids
from draftaudit.toy.history import with_history

OTHER = -1
"""The id of the symbol that stands for every token outside a toy placed in a larger vocabulary."""

_MARGIN = 1e-5  # closer than this to a cut, float32 rounding decides which side a token falls on


@dataclass(frozen=True)
class Law:
    """An automaton over symbols: the toy's tokens, then `OTHER` if the vocabulary has more."""

    probabilities: np.ndarray  # [kinds of request, contexts, symbols]
    successor: np.ndarray  # [contexts, symbols]
    first: int
    ids: np.ndarray  # [symbols]
    names: tuple[str, ...]  # of each context

    def sequences(self, kind: int, length: int) -> np.ndarray:
        """[symbols ** length]: the chance of each sequence, whose first token is its top digit."""
        chance, context = np.ones(1), np.array([self.first])
        for _ in range(length):
            chance = (chance[:, None] * self.probabilities[kind, context]).ravel()
            context = self.successor[context].ravel()
        return chance

    def occupancy(self, kind: int, length: int) -> np.ndarray:
        """[length, contexts]: the law of the context that each token is drawn in."""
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


def exact_law(case: Case) -> tuple[Chain, Law]:
    """The raw logits to serve and the law that they imply, over the same contexts and symbols."""
    chain = build_chain(case)
    chain = replace(chain, logits=as_served(chain.logits, case))
    if not np.isfinite(chain.logits.max(axis=1)).all():
        raise InputError(f"the target's logits overflow {case.dtype}. Use a smaller logit_shift.")
    if any(reads := history_read(case.mix)) and isinstance(case.target, ModelTarget):
        raise InputError("a penalty needs a target that is a table. Use a Markov target, or no penalty.")
    chain, histories = with_history(chain, reads, case.length + case.window.max)
    if case.vocabulary and len(chain.logits) * case.vocabulary.size > limits.SERVED:
        raise InputError(
            f"{len(chain.logits):,} rows of this vocabulary are over the limit of {limits.SERVED:,} logits. "
            "Use a target with fewer tokens, or a smaller vocabulary."
        )
    counts = np.repeat([history.counts for history in histories], len(chain.logits) // len(histories), axis=0)
    ids = token_ids(case.target.tokens, case.vocabulary)
    if case.vocabulary_size > len(ids):
        ids = np.append(ids, OTHER)
        column = ((0, 0), (0, 1))
        logits = np.pad(chain.logits, column, constant_values=-np.inf)
        chain = replace(chain, logits=logits, successor=np.pad(chain.successor, column, mode="edge"))
        counts = np.pad(counts, column)

    shaped = [_shape(_penalise(chain.logits, counts, case.prompt.token, p), p) for p in case.mix]
    names = chain.names or tuple(f"context {n}" for n in range(len(chain.logits)))
    law = Law(np.stack([rows for rows, _ in shaped]), chain.successor, chain.first, ids, names)
    for kind, (_, ties) in enumerate(shaped):
        for cut, tied in ties.items():
            if tied.any() and (met := tied & law.occupancy(kind, case.length + case.window.max).any(0)).any():
                raise InputError(
                    f"{cut} lands on a tie after {names[met.argmax()]}, so correct engines may keep "
                    "different tokens. Move the cut, or give the tied tokens different probabilities."
                )
    return chain, law


def _penalise(logits: np.ndarray, counts: np.ndarray, prompt: int, parameters: Parameters) -> np.ndarray:
    """`counts` [contexts, symbols] says how often each token has been generated."""
    generated = counts > 0
    repeated = generated | (np.arange(logits.shape[1]) == prompt)
    scale = np.where(repeated, parameters.repetition_penalty, 1.0)
    scaled = np.where(logits > 0, logits / scale, logits * scale)
    return scaled - parameters.presence_penalty * generated - parameters.frequency_penalty * counts


def _shape(logits: np.ndarray, parameters: Parameters) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """Apply temperature, min-p, top-k and top-p. Also say in which contexts each of them lands on a tie."""
    temperature, min_p, top_k, top_p = (
        parameters.temperature,
        parameters.min_p,
        parameters.top_k,
        parameters.top_p,
    )
    order = np.argsort(-logits, axis=1, kind="stable")
    ranked = np.take_along_axis(logits, order, axis=1)
    weight = np.exp((ranked - ranked[:, :1]) / (temperature or 1))  # falling, from 1
    ties = {}

    def cut(name: str, keep: np.ndarray, close: np.ndarray | bool = False) -> np.ndarray:
        splits_equals = keep[..., :-1] & ~keep[..., 1:] & (weight[:, 1:] > weight[:, :-1] * (1 - _MARGIN))
        ties[name] = splits_equals.any(axis=1) | (close & (weight > 0)).any(axis=1)
        return weight * keep

    rank = np.arange(logits.shape[1])
    if temperature == 0:
        weight = cut("temperature 0", rank < 1)
    else:
        if min_p > 0:
            weight = cut(
                f"min_p {min_p}", weight >= min_p, (abs(weight - min_p) < _MARGIN * min_p) & (rank > 0)
            )
        if top_k > 0:
            weight = cut(f"top_k {top_k}", rank < top_k)
        if top_p < 1:
            above = (weight.cumsum(axis=1) - weight) / weight.sum(axis=1, keepdims=True)
            close = (abs(above - top_p) < _MARGIN) & (rank > 0)
            weight = cut(f"top_p {top_p}", (above < top_p) | (rank == 0), close)
    probabilities = np.empty_like(weight)
    np.put_along_axis(probabilities, order, weight / weight.sum(axis=1, keepdims=True), axis=1)
    return probabilities, ties
