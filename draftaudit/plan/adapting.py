"""Fits the cases that have `adapt: true` to their source, by switching off the features that it lacks.

Every pair of features that met in a case, and that the source has, still meets in it. So a pairwise cover of
all the features becomes a cover of the source's.
"""

from draftaudit.cases.parts import FixedProposal, FixedWindow, PowerProposal, VerifierSpec
from draftaudit.cases.sampling import Parameters, in_use
from draftaudit.cases.schema import Case
from draftaudit.drivers.variants import changed, with_parameters
from draftaudit.errors import AuditError, Unsupported
from draftaudit.execution.dispatch import Dispatcher, Executors
from draftaudit.omissions import Omission, sentence


class Fitter:
    """Asks the sources of one run what they refuse."""

    def __init__(self, executors: Executors) -> None:
        self._executors = executors
        self._broken: set[VerifierSpec] = set()

    def fitted(self, case: Case) -> tuple[Case, tuple[Omission, ...]]:
        """Return the case as its source can play it, and an omission for each feature that it lost.

        A case that can't be fitted comes back as it is, and the run meets the same refusal.
        """
        fitted, omissions, lacking = case, [], set()
        while case.adapt and (refusal := self._refusal(fitted)):
            feature = str(refusal.facts.get("feature"))
            if feature in lacking or not (simpler := without(fitted, feature)):
                return case, ()
            fitted = simpler
            lacking.add(feature)
            omissions.append(Omission(kind="case", cause="unsupported", what=sentence(str(refusal), False)))
        return fitted, tuple(omissions)

    def _refusal(self, case: Case) -> Unsupported | None:
        try:
            if case.verifier not in self._broken:
                _ = Dispatcher(case, self._executors, 0).prepared
        except Unsupported as refusal:
            return refusal
        except AuditError:  # The run meets the same error, and reports it.
            self._broken.add(case.verifier)
        return None


def without(case: Case, feature: str) -> Case | None:
    """Return the case with one of `needed_features` switched off, or None if it would lose its point."""
    match feature:
        case "block":
            return changed(case, method="standard")
        case "dead_rows":
            return changed(case, window=case.window.model_copy(update={"dead_rows": False, "holes": False}))
        case "ragged":
            return changed(case, window=FixedWindow(max=case.window.max))
        case "engine_noise":
            return changed(case, proposal=case.proposal.model_copy(update={"noise": "fresh"}))
        case "sampled_drafts":
            following = tuple((token + 1) % case.target.tokens for token in range(case.target.tokens))
            return changed(case, proposal=FixedProposal(kind="fixed", next=following))
        case "fixed_drafts":
            return changed(case, proposal=PowerProposal(kind="power", power=0.3))
        case "logit_padding":
            return changed(case, logit_padding=0)
        case "raw_logprobs" | "processed_logprobs":
            return changed(case, logprobs=None)
        case "unseeded":
            return changed(case, seeds="random")
        case _ if feature in Parameters._fields:
            kinds = [kind for kind in case.mix if feature not in in_use([kind])]
            return with_parameters(case, *kinds) if set(in_use(kinds)) - {"temperature"} else None
    return None
