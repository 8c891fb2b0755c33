"""Defines the `logprobs` check.

Is each reported value and rank the target's, for its token and its position?
"""

from draftaudit.cases.schema import Case
from draftaudit.checks.base import Check, Counts
from draftaudit.checks.finding import Finding
from draftaudit.drivers.tally import UNIT
from draftaudit.verifiers.traits import Traits

_SUBJECTS = {
    "logprobs.value": "logprob",
    "logprobs.rank": "rank",
    "logprobs.list": "list of other tokens' logprobs",
}


class LogprobsCheck(Check):
    needs = "tokens"
    collector = f"{__name__}.collect:collect"

    def reason_to_skip(self, case: Case, traits: Traits) -> str | None:
        return None if case.logprobs else "the case asks for no logprobs"

    def judge(self, counts: Counts, alpha: float) -> Finding | None:
        if "logprobs" not in counts.tally.tables:
            return None
        tokens, error, *wrong = counts.tally.tables["logprobs"] / UNIT
        for (code, subject), by_row in zip(_SUBJECTS.items(), wrong, strict=True):
            if by_row.any():
                size = f", by {error.sum() / by_row.sum():.3g} on average" if subject == "logprob" else ""
                rows = ", ".join(str(row + 1) for row in by_row.nonzero()[0][:8])
                reason = (
                    f"the {subject} was wrong for {by_row.sum():,.0f} of {tokens.sum():,.0f} tokens{size}"
                )
                return Finding(status="fail", reason=f"{reason}. Their places in a round: {rows}", code=code)
        if not tokens.any():
            return Finding(
                status="inconclusive",
                reason="every token was a forbidden one, so no logprob was compared",
                code="logprobs.none",
            )
        return Finding(status="pass")


CHECK = LogprobsCheck()
