"""Gives the battery's cases fewer trials when the verifier is a function that loops over its requests.

The choice rests on the lines that the function runs, and never on a clock, so every machine makes the same.
"""

import functools
from collections.abc import Callable

from draftaudit.cases.parts import VerifierSpec
from draftaudit.cases.schema import Case, Suite
from draftaudit.drivers.variants import changed
from draftaudit.errors import AuditError, InputError, Unsupported
from draftaudit.execution.dispatch import Dispatcher, Executors
from draftaudit.omissions import Omission
from draftaudit.verifiers.loading import adapter_class

FEWER_TRIALS = Omission(
    kind="case",
    cause="substituted",
    what="The function takes one request at a time, so the battery ran fewer trials, for wider bounds.",
    remedy="--full gives every case its usual trials.",
)


def loosened(case: Case) -> Case:
    """Return the case with up to three times its tolerance, which takes a ninth of the trials."""
    return changed(case, tolerance=round(min(3 * case.tolerance, (1 + case.tolerance) / 2), 3))


def slowness(suite: Suite, executors: Executors) -> Callable[[VerifierSpec], bool]:
    """Return a function that tells whether a verifier of the suite's battery is slow.

    It asks the first of the battery's cases that the verifier supports, whichever cases are selected.
    """

    @functools.cache
    def is_slow(verifier: VerifierSpec) -> bool:
        try:
            if not adapter_class(verifier.adapter).own_code:
                return False
        except InputError:
            return False
        for case in suite.cases:
            if case.name in suite.battery and case.verifier == verifier:
                try:
                    return Dispatcher(case, executors, 0).per_request
                except Unsupported:
                    continue
                except AuditError:  # the run meets the same error, and reports it
                    break
        return False

    return is_slow
