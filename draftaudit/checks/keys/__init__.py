"""The `keys` check: does a random draw that decided one round decide a later one too?"""

import json

from draftaudit.cases.schema import Case
from draftaudit.checks.base import ALL_GREEDY, Check, Planner, Study
from draftaudit.checks.paired.tables import PairedCounts
from draftaudit.drivers.chunks import Chunk
from draftaudit.verifiers.traits import Traits

# Requests. They are traced one at a time, so the trace grows and shrinks with what the case may spend.
_FEWEST_TRACED, _USUALLY_TRACED, _MOST_TRACED = 12, 64, 256
_COMMON = 0.25  # of the trials


class KeysCheck(Check):
    weight = 1

    def reason_to_skip(self, case: Case, traits: Traits) -> str | None:
        if case.greedy:
            return ALL_GREEDY
        if case.seeds == "none":
            return "the engine chooses the seeds, so a round can't be replayed with its keys"
        return None if traits.keyed else "the verifier's generator is stateful, so it has no keys"

    def studies(self, planner: Planner, alpha: float) -> dict[str, Study]:
        case = planner.case
        if case.trials == "auto":
            traced = min(_USUALLY_TRACED, max(_FEWEST_TRACED, case.max_trials // 1000))
        else:
            traced = min(_MOST_TRACED, max(_USUALLY_TRACED, case.trials // 4000))
        # Pairing has watched the keys of every trial. What is common there, the trace can't miss.
        paired, exhibit = PairedCounts.of(planner.tally), planner.tally.exhibits.get("keys")
        if paired and not paired.rereading.any() and not paired.beyond_rounding.any():
            traced = _FEWEST_TRACED
        studies = {
            "trace": Study(f"{__name__}.study:study_keys", (planner.chunk("keys").seed, traced, alpha))
        }
        if paired and exhibit and paired.rereading.sum() < _COMMON * paired.trials.sum():
            chunk, trial, uniform = json.loads(exhibit.content)
            studies["replay"] = Study(f"{__name__}.replay:replay_reread", (Chunk(*chunk), trial, uniform))
        return studies


CHECK = KeysCheck()
