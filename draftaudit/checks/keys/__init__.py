"""Defines the `keys` check. Does a random draw that decided one round decide a later one too?"""

import json

import numpy as np

from draftaudit.cases.sampling import in_use
from draftaudit.cases.schema import Case
from draftaudit.checks.base import ALL_GREEDY, COVERED, Check, Planner, Study
from draftaudit.checks.paired.tables import BY_REQUEST, REMEMBERED, PairedCounts
from draftaudit.checks.statistics import most_by_chance
from draftaudit.drivers.chunks import Chunk
from draftaudit.drivers.tally import Exhibit
from draftaudit.verifiers.traits import Traits

# Requests. They are traced one at a time, so the trace grows and shrinks with what the case may spend.
_FEWEST_TRACED, _USUALLY_TRACED, _MOST_TRACED = 12, 64, 256
_WATCHED = "pairing watched the keys of every trial, and none was needed twice"
_COMMON = 0.25  # of the trials
_COINCIDENCE = 1e-12  # the chance that equal words are taken for a fault


class KeysCheck(Check):
    weight = 1
    needs = studies_need = "keys"

    def reason_to_skip(self, case: Case, traits: Traits) -> str | None:
        if case.greedy:
            return ALL_GREEDY
        if case.seeds == "none":
            return "the engine chooses the seeds, so a round can't be replayed with its keys"
        return None if traits.keyed else "the verifier's generator is stateful, so it has no keys"

    def studies(self, planner: Planner, alpha: float) -> dict[str, Study] | str:
        case = planner.case
        if "rounds" not in planner.shows:
            return {"trace": Study(f"{__name__}.in_loop:study_keys", (planner.chunk("keys").seed, alpha))}
        if case.trials == "auto":
            traced = min(_USUALLY_TRACED, max(_FEWEST_TRACED, case.max_trials // 1000))
        else:
            traced = min(_MOST_TRACED, max(_USUALLY_TRACED, case.trials // 4000))
        # Pairing has watched the keys of every trial. What is common there, the trace can't miss.
        paired, exhibit = PairedCounts.of(planner.tally), planner.tally.exhibits.get("keys")
        is_clean = paired is not None and not paired.rereading.any() and not paired.beyond_rounding.any()
        studies = {}
        if _needs_a_trace(planner, paired is not None, is_clean):
            arguments = planner.chunk("keys").seed, _FEWEST_TRACED if is_clean else traced, alpha
            studies["trace"] = Study(f"{__name__}.study:study_keys", arguments)
        if paired and exhibit and (paired.rereading < _COMMON * paired.trials)[paired.rereading > 0].any():
            studies["replay"] = _replay(exhibit)
        if _aliases_beyond_chance(planner):
            studies["alias"] = _replay(planner.tally.exhibits["aliases"])
        return studies or (_WATCHED if is_clean else COVERED)


def _needs_a_trace(planner: Planner, is_paired: bool, is_clean: bool) -> bool:
    """Return whether to trace the case. One with `studies: new-paths` can leave that to pairing."""
    if not is_paired:
        return not planner.covered
    if not is_clean or planner.failed or planner.case.studies == "always":
        return True
    return not planner.covered and not in_use(planner.case.mix)


def _replay(exhibit: Exhibit) -> Study:
    chunk, trial, uniform = json.loads(exhibit.content)
    return Study(f"{__name__}.replay:replay_reread", (Chunk(*chunk), trial, uniform))


def _aliases_beyond_chance(planner: Planner) -> bool:
    """Return whether more trials got one word from two keys than an ideal generator would explain."""
    if (table := planner.tally.tables.get(BY_REQUEST)) is None:
        return False
    # A round reads a word for each draft, one for each coin, and at most two for its last token.
    comparisons = planner.tally.rounds * (2 * planner.case.window.max + 2) * REMEMBERED
    return bool(table[2].sum() > most_by_chance(np.array(comparisons / 2**31), _COINCIDENCE))


CHECK = KeysCheck()
