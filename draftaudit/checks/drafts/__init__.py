"""Defines the `drafts` check. Do a drafter's tokens follow the q that it reports?"""

import numpy as np

from draftaudit.cases.schema import Case
from draftaudit.checks.base import ALL_GREEDY, Check, Counts, unmodelled_settings
from draftaudit.checks.finding import Finding
from draftaudit.checks.statistics import Scores
from draftaudit.checks.tables import as_id, class_name, shares
from draftaudit.verifiers.traits import Traits


class DraftsCheck(Check):
    weight = 1
    collector = f"{__name__}.collect:collect"

    def reason_to_skip(self, case: Case, traits: Traits) -> str | None:
        if case.greedy:
            return ALL_GREEDY
        if case.is_tree and case.has_q:
            return "it is for a chain, and a fault in how siblings are sampled is left to `law`"
        return unmodelled_settings(traits) if case.has_q else "the drafts are deterministic, and have no q"

    def judge(self, counts: Counts, alpha: float) -> Finding:
        tally, law, layout = counts.tally, counts.law, counts.layout
        scores = Scores.of(tally.tables["drafts"])
        after = scores.observed[:-1].reshape(layout.classes, -1).sum(1)
        draws = np.append(after.repeat(layout.classes), after.sum())
        p_value, worst = scores.test(draws)
        if p_value > alpha:
            return Finding(status="pass", p_value=p_value)
        seen, due = shares(scores.observed[worst] / draws[worst], scores.expected[worst] / draws[worst])
        if worst == len(draws) - 1:
            reason = f"{seen} of drafts were the drafter's likeliest token. By its q it should be {due}"
        else:
            previous, draft = (class_name(law, layout, number) for number in divmod(worst, layout.classes))
            reason = (
                f"after {as_id(previous)}, the draft was {as_id(draft)} in {seen} of draws. "
                f"By the drafter's q it should be {due}"
            )
        return Finding(status="fail", reason=reason, code="drafts.not-from-q", p_value=p_value)


CHECK = DraftsCheck()
