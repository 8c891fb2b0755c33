"""Gives each `@triton.autotune` configuration a case of its own, since a GPU may take any of them."""

from collections.abc import Iterator, Sequence

from draftaudit.drivers.variants import changed
from draftaudit.errors import AuditError, Unsupported
from draftaudit.execution.dispatch import Dispatcher, Executors
from draftaudit.plan.model import PlannedCase
from draftaudit.verifiers.base import ROUND_LOOP

_STUDY = "draftaudit.drivers.pace:autotuning_of"


def with_each_configuration(cases: Sequence[PlannedCase], executors: Executors) -> Iterator[PlannedCase]:
    """Yield the cases. One whose kernels have n configurations becomes n cases, which share its alpha.

    Only the user's own code is asked: a function, a checkout or a repository. Asking a release would delay
    every run, so if one of its kernels is autotuned, the report has an omission instead.
    """
    untuned: set[tuple] = set()
    for planned in cases:
        case, count = planned.case, 1
        source = (case.verifier.path, case.verifier.package)
        is_own = case.verifier.path or (case.verifier.package or "").startswith("git+")
        if is_own and planned.driver == ROUND_LOOP.name and not case.autotune and source not in untuned:
            try:
                is_used, count = Dispatcher(case, executors, 0).submit("study", _STUDY, slow=True).result()
            except AuditError as error:  # The run meets the same error, and reports it.
                is_used = isinstance(error, Unsupported)
            if not is_used:
                untuned.add(source)
        if count == 1:
            yield planned
            continue
        for number in range(1, count + 1):
            name = case.name if number == 1 else f"{case.name}-autotune-{number}"
            changes = {
                "case": changed(case, name=name, autotune=number),
                "fingerprint": planned.fingerprint if number == 1 else f"{planned.fingerprint}-{number}",
                "alpha": planned.alpha / count,
            }
            yield planned.model_copy(update=changes)
