"""What a run does with a suite first: validate it, select cases from it, or aim the battery."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

from draftaudit import registry
from draftaudit.audit.options import RunOptions
from draftaudit.cases.fields import same_name
from draftaudit.cases.load import load_suite
from draftaudit.cases.parsing.mistakes import shown, unknown
from draftaudit.cases.parts import PluginProposal, VerifierSpec
from draftaudit.cases.schema import Case, Suite
from draftaudit.errors import BrokenPlugin, InputError
from draftaudit.simulate.variants import changed
from draftaudit.toy import law
from draftaudit.verifiers import loading
from draftaudit.verifiers.loading import adapter_class

_validate_law = lru_cache(maxsize=4096)(law.validate)  # pytest vets the whole suite for each of its cases


def validate_suite(suite: Suite, strict: bool = False) -> None:
    """Raise `InputError`, with the case's place, unless every adapter and plug-in is there and every law is
    well defined. A suite with no cases is refused too: it would pass whatever the verifier does.

    Unless `strict`, a broken plug-in is left to become the error of its own cases.
    """
    if not suite.cases:
        raise InputError(f"{suite.path}: this suite has no cases. List some under `cases`, or include them.")
    sound = set()
    for case in suite.cases:
        try:
            if case.verifier not in sound:
                loading.validate(case.verifier)
                sound.add(case.verifier)
            if isinstance(case.proposal, PluginProposal):
                registry.resolve(registry.PROPOSAL_PLUGINS, case.proposal.kind)
            _validate_law(case)
        except InputError as error:
            if isinstance(error, BrokenPlugin) and not strict:
                continue
            place = suite.places.get(case.name, suite.path)
            raise InputError(f"{place}: case {shown(case.name)}: {error}") from None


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


def select_cases(suite: Suite, options: RunOptions) -> list[Case]:
    names = {same_name(case.name) for case in suite.cases}
    for name in options.cases:
        if same_name(name) not in names:
            raise InputError(f"{suite.path}: {unknown('case', name, [case.name for case in suite.cases])}")
    wanted, parts = set(map(same_name, options.cases)), [same_name(part) for part in options.matching]
    cases = [
        case if options.trials is None else changed(case, trials=options.trials)
        for case in suite.cases
        if not wanted or same_name(case.name) in wanted
        if not parts or any(part in same_name(case.name) for part in parts)
    ]
    if not cases:
        raise InputError(
            f"{suite.path}: no {'selected ' * bool(wanted)}case has "
            f"{' or '.join(map(shown, options.matching))} in its name. `draftaudit validate` lists the cases."
        )
    for case in cases if options.shard else ():
        if case.trials == "auto":
            raise InputError(
                f"{suite.places[case.name]}: case {shown(case.name)} has `trials: auto`, and a shard can't "
                "know when to stop. Give it a number of trials, or pass --trials."
            )
    return cases
