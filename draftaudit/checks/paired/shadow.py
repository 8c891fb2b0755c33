"""Calls shadow.c, the exact sampler that shadows a verifier, with a case's tables and each round's words."""

import ctypes
import functools
import math
from collections.abc import Mapping
from ctypes import c_double, c_int64, c_void_p
from pathlib import Path

import numpy as np
from torch import Tensor

from draftaudit.backends.machine import find_compiler
from draftaudit.backends.native.build import compiled
from draftaudit.backends.tracing import Uniforms
from draftaudit.checks.finding import DivergedRound
from draftaudit.checks.paired import is_target_only
from draftaudit.checks.paired.roles import Form, Purpose, Role, Roles
from draftaudit.checks.paired.tables import REMEMBERED
from draftaudit.drivers.batch import Committed
from draftaudit.drivers.loaded_case import LoadedCase
from draftaudit.drivers.round_loop import DraftedRound, RoundLoop
from draftaudit.toy.proposals import SampledTable

DIVERGED, BEYOND_ROUNDING, REREAD, ALIASED = 1, 2, 4, 8
"""The bits of a trial's mark."""


def _fields(type: type, names: str) -> list[tuple[str, type]]:
    return [(name, type) for name in names.split()]


class _RoleStruct(ctypes.Structure):
    _fields_ = (
        ("cells", c_void_p),
        *_fields(c_int64, "rows columns"),
        ("width", c_double),
        *_fields(c_int64, "exponential layout batches column stride flipped form numbering"),
    )


class _ChoiceStruct(ctypes.Structure):
    _fields_ = (*_fields(c_int64, "role step token"), *_fields(c_double, "p q uniform threshold"))


class _ShadowStruct(ctypes.Structure):
    _fields_ = (
        *_fields(c_int64, "tokens window length kinds contexts states block own_drafts q_by_context"),
        *_fields(c_void_p, "p q tried successor ids ranking"),
        ("rounding", c_double),
        ("roles", _RoleStruct * len(Purpose)),
        ("noise", ctypes.c_uint64),
        *_fields(c_void_p, "marks texts words word_counts"),
        *_fields(c_int64, "witness witness_count witness_replaced"),
        ("witness_tokens", c_void_p),
        ("witness_margin", c_double),
        ("witness_choice", _ChoiceStruct),
        ("reread", c_int64),
        ("reread_uniform", c_double),
        ("alias", c_int64),
        ("alias_uniform", c_double),
    )


class AnsweredRound:
    """Holds a round and the verifier's answer, laid out as the `Round` of shadow.c."""

    def __init__(self, loaded: LoadedCase, drafted: DraftedRound, committed: Committed) -> None:
        symbols, window = loaded.target.symbols, drafted.round.window
        self.requests = requests = drafted.round.requests
        self.drafts, self.committed = drafted.drafts.tokens, committed
        given = [requests.trial, requests.slot, requests.context, symbols(requests.last), requests.generated]
        given += [symbols(self.drafts), window.rows, window.depth]
        parents = tree.parents if (tree := drafted.round.tree) else None
        tensors: list[Tensor | None] = [*given, window.cap, parents, committed.tokens, committed.counts]
        self._kept = [None if tensor is None else tensor.contiguous() for tensor in tensors]
        addresses = [0 if tensor is None else tensor.data_ptr() for tensor in self._kept]
        self.struct = (c_int64 * (1 + len(addresses)))(len(committed.counts), *addresses)


class Shadow:
    """Plays the rounds of one chunk in exact arithmetic, on the verifier's own random words."""

    def __init__(self, loop: RoundLoop) -> None:
        loaded, proposal, trials, seed = loop.loaded, loop.proposal, loop.chunk.trials, loop.chunk.seed
        case, target = loaded.case, loaded.target
        # A target-only shadow takes the verifier's drafts as given, however they were chosen.
        target_only = is_target_only(case, loop.verifier.traits)
        tokens = case.target.tokens
        table = proposal if isinstance(proposal, SampledTable) and not target_only else None
        self.draws_the_drafts = case.engine_noise and not target_only
        self.rounding = rounding(loaded)
        self.marks = np.zeros(trials, np.uint8)
        self.texts = np.zeros((trials, case.length), np.int32)
        """From the round in which a trial diverged, the shadow's own symbols plus 1."""
        self._ids, self._tokens = target.law.ids, np.zeros(case.window.max + 1, np.int64)
        self._arrays = {
            "p": np.ascontiguousarray(target.probabilities.numpy()[..., :tokens]),
            "tried": np.zeros(tokens),
            "successor": np.ascontiguousarray(target.law.successor[:, :tokens], np.int64),
            "ids": np.ascontiguousarray(self._ids, np.int64),
            "marks": self.marks,
            "texts": self.texts,
            "words": np.zeros((loop.chunk.batch, REMEMBERED), np.uint32),
            "word_counts": np.zeros(loop.chunk.batch, np.uint32),
            "witness_tokens": self._tokens,
            **({"q": np.ascontiguousarray(table.q)} if table else {}),
        }
        self._struct = _ShadowStruct(
            tokens,
            case.window.max,
            case.length,
            *self._arrays["p"].shape[:2],
            states=table.q.shape[1] if table else 1,
            block=case.method == "block",
            own_drafts=self.draws_the_drafts,
            q_by_context=bool(table and table.by_context),
            rounding=self.rounding,
            noise=int(np.random.SeedSequence(seed).generate_state(1, np.uint64)[0]),
            witness_margin=-1,
            **{name: array.ctypes.data for name, array in self._arrays.items()},
        )

    def compare(self, round: AnsweredRound, roles: Roles, words: Mapping[Purpose, Uniforms | None]) -> None:
        """Play the round, and mark the trials that diverge. This erases the words that it reads."""
        for purpose, role in roles.items():
            self._assign(purpose, role, words[purpose])
        _library().compare(ctypes.byref(self._struct), round.struct)

    def agreement(self, round: AnsweredRound, purpose: Purpose, role: Role, words: Uniforms) -> float:
        """Return the share of the verifier's choices that the role explains, or -1 if it made none."""
        self._assign(purpose, role, spare := words._replace(cells=words.cells.copy()))
        share = _library().agreement(ctypes.byref(self._struct), round.struct, c_int64(purpose))
        self._assign(purpose, role, None)
        del spare
        return share

    def witness(self, round: AnsweredRound) -> DivergedRound | None:
        """Return the divergence of the round just compared, if it has the chunk's widest margin so far."""
        found, choice = self._struct, self._struct.witness_choice
        if (request := found.witness) < 0:
            return None
        return DivergedRound(
            seed=int(round.requests.seed[request]),
            round=int(round.requests.age[request]) + 1,
            start=int(round.requests.start[request]),
            drafts=tuple(round.drafts[request].tolist()),
            verifier=tuple(round.committed.tokens[request, : int(round.committed.counts[request])].tolist()),
            exact=self._tokens[: found.witness_count].tolist(),
            choice=Purpose(choice.role).name.lower(),
            step=choice.step + 1,
            token=int(self._ids[choice.token]),
            p=choice.p,
            q=choice.q,
            uniform=choice.uniform,
            threshold=choice.threshold if choice.role == Purpose.COIN else None,
            margin=found.witness_margin,
            replaced=(None, "missing", "drawn before", "drawn before")[found.witness_replaced],
        )

    def repeats(self) -> dict[str, tuple[int, float]]:
        """Return requests of the round just compared that met a word again, each with the word's uniform.

        Under "keys" is one whose key had been drawn before. Under "aliases" is one that had another key.
        """
        found = self._struct
        both = {"keys": (found.reread, found.reread_uniform), "aliases": (found.alias, found.alias_uniform)}
        return {name: repeat for name, repeat in both.items() if repeat[0] >= 0}

    def _assign(self, purpose: Purpose, role: Role, words: Uniforms | None) -> None:
        if role.form is Form.INVERSE_BY_RANK and "ranking" not in self._arrays:
            self._arrays["ranking"] = np.argsort(-self._arrays["p"], kind="stable")
            self._struct.ranking = self._arrays["ranking"].ctypes.data
        source = (words.cells.ctypes.data, *words.cells.shape, *words[1:]) if words else (None, 0, 0, 0, 0)
        self._struct.roles[purpose] = _RoleStruct(*source, *role[1:])


def rounding(loaded: LoadedCase) -> float:
    """Return how far float32 may move a chance: a few units in the last place of the largest scaled logit."""
    case, logits = loaded.case, loaded.target.chain.logits
    coldest = min((kind.temperature for kind in case.mix if kind.temperature), default=1)
    # A token that is far below the likeliest has too small a chance for its own error to count.
    largest = np.abs(logits.max(1)).max() / coldest
    return 2.0**-22 * (2 + math.log2(case.target.tokens) + float(largest))


@functools.cache
def _library() -> ctypes.CDLL:
    source = Path(__file__).with_suffix(".c").read_text()
    library = ctypes.CDLL(str(compiled("the shadow sampler", source, find_compiler())))
    library.agreement.restype = c_double
    return library
