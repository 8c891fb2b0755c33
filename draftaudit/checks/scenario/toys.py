"""Makes a case's toy the reference of its scenarios."""

from collections.abc import Sequence, Set

import numpy as np

from draftaudit.cases.sampling import MASKS
from draftaudit.cases.schema import Case, LogprobsMode
from draftaudit.checks.finding import Finding
from draftaudit.checks.scenario.model import Wrong
from draftaudit.checks.scenario.study import study
from draftaudit.drivers.loaded_case import LoadedCase
from draftaudit.drivers.replies import stray_token
from draftaudit.drivers.workloads import tables_of
from draftaudit.loop import toy

_OWN_SHARE = (
    0.75  # of a prompt's tokens are the toy's own, which an n-gram drafter needs. The rest are fillers
)


def study_toy(loaded: LoadedCase, seed: int, alpha: float, explains: bool) -> Finding:
    return study(loaded, ToyReference(loaded.case), seed, alpha, explains)


class ToyReference:
    name = "scenario"
    mode: LogprobsMode = "processed"
    block = 16
    longest_reply = 14

    def __init__(self, case: Case) -> None:
        self.tokens, self.listed = case.target.tokens, min(case.target.tokens, 20)
        tables = tables_of(case)
        self.tables: toy.ToyTables | None = tables
        self._target, self._vocabulary = tables.target, toy.vocabulary_for(self.tokens)
        # It is far above float32's rounding of a tempered logit, and usually below float16's.
        coldest = min(kind.temperature or 1 for kind in case.mix)
        self.tolerance = 1e-3 + 1e-6 * float(abs(self._target[np.isfinite(self._target)]).max()) / coldest
        # If the target forbids tokens, other masks or another context might leave a request with none.
        self._last_token = None if np.isfinite(self._target).all() else case.prompt.token
        self.unfit: Set[str] = frozenset(() if self._last_token is None else MASKS)

    def prompt(self, rng: np.random.Generator, beginning: Sequence[int], length: int) -> list[int]:
        ending = self.follow_up(rng, 0 if len(beginning) + 3 > length > 1 else 2)[:length]
        free = length - len(ending)
        if not free:
            return ending
        fillers = rng.integers(toy.FILLERS, size=free) + self._vocabulary - toy.SPARE
        text = np.where(rng.random(free) < _OWN_SHARE, rng.integers(self.tokens, size=free), fillers)
        text[: len(beginning)] = beginning[:free]
        if not toy.is_sealed(text, self._vocabulary):
            toy.seal(text[None], self._vocabulary)
        return text.tolist() + ending

    def follow_up(self, rng: np.random.Generator, length: int) -> list[int]:
        if self._last_token is None:
            return rng.integers(self.tokens, size=length).tolist()
        return [self._last_token] * max(length, toy.ORDER)

    def logits(self, prompt: Sequence[int], tokens: Sequence[int]) -> np.ndarray:
        text = np.array([*prompt, *tokens])
        places = np.arange(len(prompt) - 1, len(text) - 1)
        latest = text[(places[:, None] - np.arange(toy.ORDER)).clip(min=0)]
        return self._target[latest @ self.tokens ** np.arange(toy.ORDER) % len(self._target)]

    def stray(self, token: int, place: int) -> Wrong:
        return Wrong(*stray_token(token, place, self.tokens))
