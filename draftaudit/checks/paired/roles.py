"""Describes what a verifier uses each random word for.

A role is an address, which no word's value can move.
"""

from collections.abc import Iterator
from enum import IntEnum
from itertools import product
from typing import NamedTuple

import numpy as np

from draftaudit.backends.tracing import Uniforms

_BATCHES = 4  # calls of one site, in one round, that are told apart


class Purpose(IntEnum):
    COIN = 0
    RESIDUAL = 1
    BONUS = 2
    DRAFT = 3


class RowLayout(IntEnum):
    """Says whether a kernel draws a row of random words for each request, draft or row of logits."""

    REQUEST = 0
    PACKED_DRAFT = 1
    PACKED_LOGITS = 2
    PADDED_DRAFT = 3
    PADDED_LOGITS = 4


class Form(IntEnum):
    """Says how words become a token."""

    RACE = 0
    INVERSE = 1
    INVERSE_BY_RANK = 2  # the distribution function takes the likeliest token first


class Numbering(IntEnum):
    """Says what tells the steps down a tree apart. In a chain these are all the same."""

    NODE = 0
    DEPTH = 1
    FIRST_CHILD = 2  # the place of the first draft that the step tries


class Role(NamedTuple):
    site: str
    layout: RowLayout
    batches: int
    """How many batches' worth of the site's rows come before these."""
    column: int
    stride: int
    """Step i of a round reads `column + stride * i`. A race reads each token's own column instead."""
    flipped: bool
    """The uniform is 1 - u."""
    form: Form
    numbering: Numbering = Numbering.NODE

    def columns(self, window: int, vocabulary: int) -> int:
        return vocabulary if self.form is Form.RACE else self.column + self.stride * window + 1


Roles = dict[Purpose, Role]


def candidates(
    purpose: Purpose, site: str, drawn: Uniforms, requests: int, window: int, is_tree: bool
) -> Iterator[Role]:
    """Yield the roles that a site could have, by the shape of what it drew. The plainest come first."""
    numberings = [Numbering.NODE, Numbering.DEPTH]
    if purpose is Purpose.COIN:
        numberings.append(Numbering.FIRST_CHILD)
    for role in _in_a_chain(purpose, site, drawn, requests, window):
        moves = is_tree and (role.stride or role.layout is not RowLayout.REQUEST)
        yield from (role._replace(numbering=numbering) for numbering in numberings[: None if moves else 1])


def _in_a_chain(purpose: Purpose, site: str, drawn: Uniforms, requests: int, window: int) -> Iterator[Role]:
    rows, columns = len(drawn.cells), int(np.nonzero(drawn.cells >= 0)[1].max(initial=-1)) + 1
    places = [(RowLayout.REQUEST, 0)]
    if purpose is not Purpose.DRAFT:
        places += [(RowLayout.REQUEST, batches) for batches in range(1, min(_BATCHES, rows // requests))]
        places += [(layout, 0) for layout in RowLayout if layout and rows != requests]
    forms = [Form.INVERSE, Form.INVERSE_BY_RANK] if purpose is Purpose.BONUS else [Form.INVERSE]
    for (layout, batches), flipped in product(places, (False,) if drawn.exponential else (False, True)):
        if purpose is not Purpose.COIN and columns > 1:
            yield Role(site, layout, batches, 0, 0, flipped, Form.RACE)
        cells = [(column, 0) for column in range(min(columns, window + 2))]
        if purpose is Purpose.COIN:
            cells = [] if layout is RowLayout.REQUEST else cells[:2]
        cells += [(column, 1) for column in range(2) if columns > 1 or window == 1]
        for (column, stride), form in product(cells, forms):
            yield Role(site, layout, batches, column, stride, flipped, form)
