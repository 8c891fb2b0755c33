"""Turns recorded rows into a chain, and finds the tokens that rounding may put on either side of a cut."""

from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from draftaudit.cases.recorded import RecordedBlock, RecordedTarget, open_rows
from draftaudit.cases.sampling import Parameters, Reads
from draftaudit.cases.schema import Case
from draftaudit.errors import InputError
from draftaudit.toy.chain import Chain, as_served
from draftaudit.toy.history import with_history
from draftaudit.toy.terms import shape

_MARGIN = 1e-4  # ten times a toy's, as an engine sums a whole vocabulary in float32
_SEARCHED = 1024  # rows, for some that are clear of ties


class Doubt(NamedTuple):
    tokens: np.ndarray  # [tokens] bool: a correct engine may keep or drop each of these
    mass: float  # the most that this changes the row by, in total variation


def recorded_chain(spec: RecordedTarget, case: Case, order: Sequence[str]) -> Chain:
    """Return a chain in which every token leads to the next row, and the last row to the first.

    A case's own trials are judged against one exact law, so they get the first rows that leave no doubt.
    """
    file = open_rows(spec.path)
    if isinstance(spec, RecordedBlock):
        numbers = list(spec.numbers)
    else:
        served = (
            (row, as_served(file.logits("target", row), case)) for row in range(min(spec.rows, _SEARCHED))
        )
        clear = (
            row for row, logits in served if not any(doubt(logits, kind, order).mass for kind in case.mix)
        )
        if not (numbers := list(islice(clear, case.length + case.window.max))):
            raise InputError(
                f"a cut lands on a tie in every row of {spec.path.name}, so correct engines may keep "
                "different tokens. Record more rows, or change the cut.",
                code="input.tie",
            )
    logits = {model: np.stack([file.logits(model, row) for row in numbers]) for model in file.tensors}
    successor = np.roll(np.arange(len(numbers)), -1)[:, None].repeat(file.tokens, axis=1)
    names = tuple(f"the context of row {row}" for row in numbers)
    return Chain(logits["target"], successor, 0, names, logits.get("draft"))


def doubt(logits: np.ndarray, kind: Parameters, order: Sequence[str]) -> Doubt:
    """Find the tokens of one served row of `logits` [tokens] that a correct engine may keep or drop."""
    row, none = logits[None], np.zeros(len(logits), dtype=bool)
    if not np.isfinite(logits.max()) or (
        kind.temperature and (kind.top_k, kind.top_p, kind.min_p) == (0, 1, 0)
    ):
        return Doubt(none, 0.0)
    _, histories = with_history(Chain(row, np.zeros(row.shape, dtype=int)), Reads(), 1, 0)

    def law(**changes: float) -> np.ndarray:
        return shape(row, histories, kind._replace(**changes), 0, order).probabilities[0]  # type: ignore[arg-type]

    whole = law(temperature=kind.temperature or 1, top_k=0, top_p=1, min_p=0)
    if not kind.temperature:
        best = whole >= whole.max() * (1 - _MARGIN)
        return Doubt(best, 1.0) if best.sum() > 1 else Doubt(none, 0.0)
    last = np.sort(whole)[-min(kind.top_k, len(whole))]
    top_k = kind.top_k and int((whole >= last * (1 - _MARGIN)).sum())
    shift = _MARGIN * (kind.top_p < 1)
    most = law(top_k=top_k, top_p=min(1, kind.top_p + shift), min_p=kind.min_p * (1 - _MARGIN)) > 0
    fewest = law(top_p=kind.top_p - shift, min_p=min(1, kind.min_p * (1 + _MARGIN))) > 0
    lowest, highest = whole[most].min() * (1 - _MARGIN), whole[fewest].min() * (1 + _MARGIN)
    if not ((whole >= lowest) & ~fewest).any():
        return Doubt(none, 0.0)
    # The last token that is surely kept is in doubt only if one that may go is its equal.
    has_equal = (whole[~fewest] >= whole[fewest].min() * (1 - _MARGIN)).any()
    tokens = (whole >= lowest) & ((whole <= highest) if has_equal else ~fewest)
    return Doubt(tokens, min(1.0, float(whole[tokens].sum() / whole[fewest].sum())))
