"""The standard battery, aimed at one verifier or several."""

from collections.abc import Sequence
from dataclasses import replace

from draftaudit.cases.load import load_suite
from draftaudit.cases.schema import Suite
from draftaudit.cases.verifiers import VerifierSpec
from draftaudit.simulate.variants import changed
from draftaudit.verifiers.registry import adapter_class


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


def with_variants(suite: Suite) -> Suite:
    """A battery, and its plain modes again on each variant that an adapter names."""
    cases, places = list(suite.cases), dict(suite.places)
    for case in suite.cases:
        verifier, plain = case.verifier, case.name.rpartition("/")[2]
        if plain.count("-") > 1:  # METHOD-DRAFTS-WHAT
            continue
        for variant, options in adapter_class(verifier.adapter).variants.items():
            name = f"{verifier.adapter}-{variant}/{plain}"
            varied = verifier.model_copy(update={"options": verifier.options | options})
            cases.append(changed(case, name=name, verifier=varied))
            places[name] = places[case.name]
    return replace(suite, cases=tuple(cases), places=places)
