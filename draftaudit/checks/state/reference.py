"""Makes a shrunk model's teacher-forced rows the reference of a case's scenarios."""

from collections.abc import Sequence, Set

import numpy as np

from draftaudit.cases.engine import EngineSpec
from draftaudit.cases.schema import Case, LogprobsMode
from draftaudit.checks.scenario.model import Wrong
from draftaudit.loop.toy import ToyTables
from draftaudit.models.shrunk import VOCABULARY
from draftaudit.models.shrunk.architectures import is_recurrent
from draftaudit.models.shrunk.teacher import teacher_for

_SURPRISES = 0.2  # of a prompt's tokens. The rest follow the model, so that n-gram drafts are often right


class ShrunkReference:
    name = "state"
    mode: LogprobsMode = "raw"
    tokens = listed = VOCABULARY
    longest_reply = 32
    unfit: Set[str] = frozenset()
    tables: ToyTables | None = None

    def __init__(self, case: Case) -> None:
        spec = case.engine or EngineSpec()
        self._teacher, self._shortest = teacher_for(spec.architecture, case.dtype), spec.shortest_prompt
        self.tolerance, self.logits = self._teacher.tolerance, self._teacher.logits
        # An engine enlarges its blocks until one can hold a recurrent state.
        self.block = 64 if is_recurrent(spec.architecture) else 16

    def prompt(self, rng: np.random.Generator, beginning: Sequence[int], length: int) -> list[int]:
        length = max(length, self._shortest)
        text = list(beginning[:length]) or [int(rng.integers(VOCABULARY))]
        while len(text) < length:
            chances = None if rng.random() < _SURPRISES else self._teacher.usual_next[text[-1]]
            text.append(int(rng.choice(VOCABULARY, p=chances)))
        return text

    def follow_up(self, rng: np.random.Generator, length: int) -> list[int]:
        return rng.integers(VOCABULARY, size=length).tolist()

    def stray(self, token: int, place: int) -> Wrong:
        reason = f"token {place + 1} of a reply is {token}, and the model has only {VOCABULARY} tokens"
        return Wrong("state.wrong-token", reason)
