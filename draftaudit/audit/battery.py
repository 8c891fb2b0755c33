"""The standard battery, aimed at one verifier or several."""

from collections.abc import Sequence
from dataclasses import replace

from draftaudit.cases.load import load_suite
from draftaudit.cases.schema import Suite
from draftaudit.cases.verifiers import VerifierSpec
from draftaudit.simulate.variants import changed


def battery(verifiers: Sequence[VerifierSpec], probes: bool) -> Suite:
    """Unsupported cases are left out. A later verifier's cases have its adapter's name as a prefix."""
    cases, places = [], {}
    for number, verifier in enumerate(verifiers):
        suite = load_suite("builtin:battery", verifier)
        for case in suite.cases:
            name = f"{verifier.adapter}/{case.name}" if number else case.name
            cases.append(changed(case, name=name, optional=True, probes=case.probes if probes else ()))
            places[name] = suite.places[case.name]
    return replace(suite, cases=tuple(cases), places=places)
