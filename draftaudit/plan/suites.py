"""What a run does with a suite first: aim the battery, validate it, and select cases from it."""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, lru_cache
from typing import get_args

from draftaudit import registry
from draftaudit.cases.fields import same_name
from draftaudit.cases.load import BATTERY, WrittenSuite, read_suite
from draftaudit.cases.parsing.mistakes import shown, unknown
from draftaudit.cases.parts import PluginProposal, VerifierSpec
from draftaudit.cases.schema import Case, Method, Suite
from draftaudit.drivers.variants import changed
from draftaudit.errors import BrokenPlugin, InputError
from draftaudit.plan.engine_suites import engine_battery
from draftaudit.plan.options import RunOptions
from draftaudit.toy import law
from draftaudit.verifiers import loading
from draftaudit.verifiers.detect import fitting_adapters, runs_own_loop
from draftaudit.verifiers.loading import adapter_class

_validate_law = lru_cache(maxsize=4096)(law.validate)  # many cases differ only in their name and verifier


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
            _validate_law(case.model_copy(update={"name": "", "verifier": None}))
        except InputError as error:
            if isinstance(error, BrokenPlugin) and not strict:
                continue
            place = suite.places.get(case.name, suite.path)
            raise InputError(f"{place}: case {shown(case.name)}: {error}") from None


def battery(verifiers: Sequence[VerifierSpec], probes: bool) -> Suite:
    """The battery on each of these verifiers, such as those of `detect`, and on their adapters' variants."""
    if runs_own_loop(verifiers[0].adapter):
        return engine_battery(verifiers[0])
    suite = _widened(read_suite(BATTERY, verifiers[0]), lambda main: verifiers[1:])
    cases = (changed(case, optional=True, probes=case.probes if probes else ()) for case in suite.cases)
    return replace(suite, cases=tuple(cases))


def open_suite(path: str | os.PathLike[str]) -> Suite:
    """A suite as it runs: where it includes the battery, it gets all the cases that `check` has.

    That takes the list of the source's files, so it raises `SourceError` if the source can't be reached.
    """
    return _shaped(_widened(read_suite(path), cache(_further)))


def _shaped(suite: Suite) -> Suite:
    """An engine's own settings, among a verifier's options, have the last word on a case."""
    cases, notes = [], []
    for case in suite.cases:
        shaped = adapter_class(case.verifier.adapter).shaped(case) if _is_valid(case.verifier) else case
        cases.append(shaped)
        keys = (key for key in Case.model_fields if getattr(shaped, key) != getattr(case, key))
        notes += [f"The verifier's options set some cases' `{key}`, as the engine would." for key in keys]
    return replace(suite, cases=tuple(cases), notes=(*suite.notes, *dict.fromkeys(notes)))


def _further(main: VerifierSpec) -> Sequence[VerifierSpec]:
    """Patches, options and a rule are written for one adapter, so a verifier that has any stays alone."""
    if main.patches or main.options or main.rule or not (main.package or main.path):
        return ()
    names = fitting_adapters(main) if adapter_class(main.adapter).takes == "tree" else []
    further = names[1:] if names[:1] == [main.adapter] else []
    return [main.model_copy(update={"adapter": name}) for name in further]


def _widened(written: WrittenSuite, further: Callable[[VerifierSpec], Sequence[VerifierSpec]]) -> Suite:
    """A further adapter's cases are named ADAPTER/CASE, and a variant's ADAPTER-VARIANT/CASE."""
    suite, prefixes = written
    others: list[tuple[str, VerifierSpec, Case]] = []
    variants: list[tuple[str, VerifierSpec, Case]] = []
    for case in suite.cases:
        if case.name not in prefixes or not _is_valid(case.verifier):
            continue
        prefix, name = prefixes[case.name], case.name.removeprefix(prefixes[case.name])
        verifiers = further(case.verifier)
        others += [(f"{prefix}{verifier.adapter}/{name}", verifier, case) for verifier in verifiers]
        for verifier in (case.verifier, *verifiers) if _takes_variants(name) else ():
            for variant, options in adapter_class(verifier.adapter).variants.items():
                varied = verifier.model_copy(update={"options": options | verifier.options})
                if varied != verifier:
                    variants.append((f"{prefix}{verifier.adapter}-{variant}/{name}", varied, case))
    cases, places = list(suite.cases), dict(suite.places)
    for name, verifier, case in others + variants:
        if name not in places:
            cases.append(changed(case, name=name, verifier=verifier))
            places[name] = places[case.name]
    return replace(suite, cases=tuple(cases), places=places)


def _takes_variants(name: str) -> bool:
    """Whether it is METHOD-DRAFTS, a mode with nothing else in the way, or that with raw logprobs."""
    method, _, drafts = name.removesuffix("-raw-logprobs").partition("-")
    return method in get_args(Method) and "-" not in drafts


def _is_valid(verifier: VerifierSpec) -> bool:
    """If it isn't, `validate_suite` will say why, and where."""
    try:
        loading.validate(verifier)
    except InputError:
        return False
    return True


def select_cases(suite: Suite, options: RunOptions) -> list[Case]:
    names = {same_name(case.name) for case in suite.cases}
    for name in options.cases:
        if same_name(name) not in names:
            raise InputError(f"{suite.path}: {unknown('case', name, [case.name for case in suite.cases])}")
    wanted, parts = set(map(same_name, options.cases)), [same_name(part) for part in options.matching]
    flags = {"trials": options.trials, "tolerance": options.tolerance}
    imposed = {key: value for key, value in flags.items() if value is not None}
    cases = [
        changed(case, **imposed) if imposed else case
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
