"""Turns every kind of target into NumPy tables, as a finite automaton over contexts."""

import itertools
from dataclasses import dataclass

import numpy as np

from draftaudit.cases.parts import MarkovTarget, ModelTarget, RandomTarget, ZipfTarget
from draftaudit.cases.schema import Case, Vocabulary
from draftaudit.errors import InputError


@dataclass(frozen=True)
class Chain:
    logits: np.ndarray  # [contexts, tokens] float64, raw
    successor: np.ndarray  # [contexts, tokens]: the context after each token
    first: int = 0  # the context after the prompt
    names: tuple[str, ...] = ()  # of each context, to follow the word "after"
    drafts: np.ndarray | None = None  # [contexts, tokens]: a recorded draft's raw logits


def build_chain(case: Case) -> Chain:
    spec, prompt = case.target, case.prompt.token
    match spec:
        case MarkovTarget():
            return _markov(logarithm(spec.rows), prompt)
        case RandomTarget():
            rng = np.random.default_rng(spec.seed % 2**64)
            rows = rng.dirichlet([spec.concentration] * spec.tokens, spec.tokens**spec.order)
            return _markov(logarithm(rows), prompt)
        case ZipfTarget():
            rank = np.arange(spec.tokens)
            return _markov((-spec.exponent * np.log1p(rank) - spec.gap * (rank > 0))[None], prompt)
        case ModelTarget():
            from draftaudit.models.enumeration import run_model

            tree = run_model(spec, case.prompt, case.length + case.window.max)
            return Chain(tree.logits, tree.successor, 0, tree.names)
    raise InputError("a recorded target is only rows, and can't be served as a model. Use a toy.")


def _markov(logits: np.ndarray, prompt: int) -> Chain:
    """Build a Markov chain. A context is the last `order` tokens, read as a number in base `tokens`."""
    contexts, tokens = logits.shape
    order = next(n for n in itertools.count() if tokens**n >= contexts)
    successor = (np.arange(contexts)[:, None] * tokens + np.arange(tokens)) % contexts
    recent = itertools.product(range(tokens), repeat=order)
    names = tuple(" ".join(map(str, context)) or "any token" for context in recent)
    return Chain(logits, successor, sum(prompt * tokens**n for n in range(order)), names)


def logarithm(probabilities: np.ndarray | tuple[tuple[float, ...], ...]) -> np.ndarray:
    with np.errstate(divide="ignore"):
        return np.log(np.asarray(probabilities, dtype=np.float64))


def as_served(logits: np.ndarray, case: Case) -> np.ndarray:
    """Shift the logits and round them to the case's dtype, to get the very numbers that the verifier sees."""
    single = (logits + case.logit_shift).astype(np.float32)
    if case.dtype == "bfloat16":  # NumPy lacks it, so round the low half of the bits to nearest even
        bits = single.view(np.uint32)
        single = ((bits + 0x7FFF + ((bits >> 16) & 1)) & 0xFFFF0000).view(np.float32)
    elif case.dtype == "float16":
        with np.errstate(over="ignore"):
            single = single.astype(np.float16)
    return single.astype(np.float64)


def token_ids(tokens: int, vocabulary: Vocabulary | None) -> np.ndarray:
    """Return the id that each of the toy's tokens has in the verifier's vocabulary."""
    if vocabulary is None:
        return np.arange(tokens)
    if vocabulary.ids is not None:
        return np.array(vocabulary.ids)
    # Kernels cut the vocabulary into tiles of a power of two. The last id sits in a partial tile, and the
    # ids on either side of the largest powers of two sit on a boundary whatever the tile's size.
    size = vocabulary.size
    edges = [2**n + side for n in reversed(range(size.bit_length())) for side in (0, -1)]
    candidates = dict.fromkeys(i for i in [size - 1, *edges, *range(tokens)] if i < size)
    return np.sort(list(candidates)[:tokens])
