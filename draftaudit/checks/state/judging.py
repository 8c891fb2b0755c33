"""Finds the first token of a reply whose row is wrong, and says what the engine had done just before it."""

from bisect import bisect_right
from itertools import accumulate

import numpy as np

from draftaudit.checks.scenario.judging import Judge, SoundReply
from draftaudit.checks.scenario.model import Scenario, Wrong
from draftaudit.drivers.shrunk_models import row_errors
from draftaudit.loop.messages import Reply

WRONG_ROW, WITHOUT_DRAFTS = "state.wrong-logprobs", "state.step-without-drafts"
_TOLD = 6  # rounds


class StateJudge(Judge):
    """Looks at whole rows before it looks at tokens, since a wrong state spoils a row long before a token."""

    def _compare(self, scenario: Scenario, reply: Reply) -> Wrong | SoundReply:
        errors = row_errors(self.reference.logits(reply.prompt, reply.tokens), reply)
        for place in np.flatnonzero(errors > self.reference.tolerance)[:1]:
            code, history = _history(reply, int(place))
            reason = (
                f"the logprobs of a reply's token {place + 1} are off by {errors[place]:.2g}, where rounding "
                f"explains {self.reference.tolerance:.2g}: {history}"
            )
            return Wrong(code, reason)
        return super()._compare(scenario, reply)


def _history(reply: Reply, place: int) -> tuple[str, str]:
    """Return the code of a wrong row at this place, and a clause on the prompt and the rounds before it."""
    rounds = [
        (drafts, committed) for drafts, committed in zip(reply.drafts, reply.rounds, strict=True) if committed
    ]
    own = bisect_right(list(accumulate(committed for _, committed in rounds)), place)
    prompt = f"a prompt of length {len(reply.prompt)}" + (f" ({reply.cached} cached)" if reply.cached else "")
    if not own:
        return WRONG_ROW, f"it directly follows {prompt}"
    earlier = [f"{committed - 1} of {drafts}" for drafts, committed in rounds[1:own]]
    accepted = f"{'..., ' if earlier[_TOLD:] else ''}{', '.join(earlier[-_TOLD:])}"
    before = f"{prompt}, and rounds that accepted {accepted} drafts" if earlier else prompt
    drafts = rounds[own][0] if own < len(rounds) else 0
    code = WITHOUT_DRAFTS if not drafts and rounds[own - 1][1] > 1 else WRONG_ROW
    return code, f"its round had {drafts or 'no'} drafts, and came after {before}"
