"""Gives each `@triton.autotune` configuration a case of its own, since a GPU may take any of them."""

from collections.abc import Iterator, Sequence

from draftaudit.cases.parts import VerifierSpec
from draftaudit.drivers.variants import changed
from draftaudit.errors import AuditError, Unsupported
from draftaudit.execution.dispatch import Dispatcher, Executors
from draftaudit.plan.model import PlannedCase
from draftaudit.verifiers.base import ROUND_LOOP
from draftaudit.verifiers.loading import adapter_class

_STUDY = "draftaudit.drivers.pace:autotuning_of"


def with_each_configuration(cases: Sequence[PlannedCase], executors: Executors) -> Iterator[PlannedCase]:
    """Yield the cases. One whose kernels have n configurations becomes n cases, which share its alpha.

    A release that its adapter was verified on has no such kernel, and isn't asked. If a launch has a choice
    that wasn't planned for, the run can't pass.
    """
    untuned: set[tuple] = set()
    for planned in cases:
        case, count = planned.case, 1
        source = (case.verifier.path, case.verifier.package)
        is_open = planned.driver == ROUND_LOOP.name and not case.autotune and source not in untuned
        if is_open and any(source) and not _is_verified(case.verifier):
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


def _is_verified(verifier: VerifierSpec) -> bool:
    try:
        return verifier.package in adapter_class(verifier.adapter).verified
    except AuditError:  # The run meets the same error, and reports it.
        return False
