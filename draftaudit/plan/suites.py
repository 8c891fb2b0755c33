"""Gathers the cases that a suite file or `check` stands for, and validates them.

Wherever the battery runs, it brings the same further cases: those of the source's other adapters, those of
each adapter's variants, and those of the engine's own loop.
"""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache, lru_cache
from typing import get_args

from packaging.version import Version

from draftaudit import registry
from draftaudit.cases.load import BATTERY, WrittenSuite, load_suite, read_suite
from draftaudit.cases.parsing.mistakes import shown
from draftaudit.cases.parts import PluginProposal, VerifierSpec
from draftaudit.cases.schema import Case, Method, Suite
from draftaudit.drivers.variants import changed
from draftaudit.errors import BrokenPlugin, InputError
from draftaudit.omissions import Omission
from draftaudit.sources.repository import is_git_url
from draftaudit.sources.trees import Release
from draftaudit.toy import law
from draftaudit.verifiers import loading
from draftaudit.verifiers.detect import broken_adapters, detect, extra_adapters, fitting_adapters
from draftaudit.verifiers.loading import adapter_class, at_commits

_validate_law = lru_cache(maxsize=4096)(law.validate)  # many cases differ only in their name and verifier
_NO_PROBES = Omission(
    kind="check",
    cause="requested",
    what="Edge inputs weren't tried.",
    remedy="--probes adds extreme random numbers, drafts of probability 0, and NaN or fully masked logits.",
)
_SIZES = {"trials", "max_trials", "tolerance"}
_WIDEST_MODE = "standard-engine"
"""It runs both the draft sampler and the verifier, so `--quick` tries each variant on it alone."""
_PAIRED_IN_A_VARIANT = 0.003
"""The plain modes count many trials for the generator's sake. On a variant, pairing may stop them sooner."""


def validate_suite(suite: Suite, strict: bool = False, only: Sequence[Case] | None = None) -> None:
    """Raise `InputError`, with the case's place, if an adapter or plug-in is missing or a law is undefined.

    A suite with no cases is refused too, since it would pass whatever the verifier does. Unless `strict`, a
    broken plug-in is left to become the error of its own cases. A run validates `only` the selected cases.
    """
    if not suite.cases:
        raise InputError(f"{suite.path}: this suite has no cases. List some under `cases`, or include them.")
    sound = set()
    for case in only or suite.cases:
        try:
            if case.verifier not in sound:
                loading.validate(case.verifier)
                sound.add(case.verifier)
            if isinstance(case.proposal, PluginProposal):
                registry.resolve(registry.PROPOSAL_PLUGINS, case.proposal.kind)
            if case.name not in suite.vetted:
                _validate_law(case.model_copy(update={"name": "", "verifier": None}))
        except InputError as error:
            if isinstance(error, BrokenPlugin) and not strict:
                continue
            place = suite.places.get(case.name, suite.path)
            message = f"{place}: case {shown(case.name)}: {error}"
            raise InputError(message, code=error.code, **error.facts) from None


def standard_suite(
    source: str,
    adapter: str | None = None,
    plugin: str | None = None,
    probes: bool = False,
    engine: bool = False,
) -> Suite:
    """Return the cases that `check` runs. The arguments are that command's."""
    commits: dict[str, str] = {}
    verifiers = detect(source, adapter, plugin, commits)
    suite = replace(battery(verifiers, probes), commits=commits)
    if suite.battery:
        suite = with_extra_cases(suite, verifiers[0], engine, "--adapter chose another" if adapter else None)
    omissions = list(suite.omissions)
    if suite.battery and not probes:
        omissions.append(_NO_PROBES)
    if not adapter and _is_a_tree(verifiers[0]):
        omissions += broken_adapters()
    command = ["check", source]
    if probes:
        command.append("--probes")
    if plugin:
        command += ["--plugin", plugin]
    if adapter:
        command += ["--adapter", adapter]
    return replace(suite, omissions=tuple(omissions), vetted=frozenset(suite.places), command=tuple(command))


def battery(verifiers: Sequence[VerifierSpec], probes: bool) -> Suite:
    """Return the standard cases on each of these verifiers, and on their adapters' variants."""
    if adapter_class(verifiers[0].adapter).driver.standard_cases != BATTERY:
        return _own_cases(verifiers[0])
    suite = _widened(read_suite(BATTERY, verifiers[0]), lambda main: verifiers[1:])
    cases = (changed(case, optional=True, probes=case.probes if probes else ()) for case in suite.cases)
    return replace(suite, cases=tuple(cases))


def open_suite(path: str | os.PathLike[str], engine: bool = False) -> Suite:
    """Return a suite as it runs. Where it includes the battery, it gets all the cases that `check` has.

    That takes the list of the source's files, so it raises `SourceError` if the source can't be reached.
    """
    written = read_suite(path)
    commits = written.suite.commits

    @cache
    def adapters_for(main: VerifierSpec) -> list[str]:
        """Return the adapters that `check` would use, or none if this verifier was written for just one."""
        if main.patches or main.options or main.rule or not _is_a_tree(main):
            return []
        names = fitting_adapters(at_commits(main, commits))
        return names if names[:1] == [main.adapter] else []

    suite = _widened(written, lambda main: [_through(name, main) for name in adapters_for(main)[1:]])
    included = {
        (inclusion, case.verifier): None
        for case in written.suite.cases
        if (inclusion := written.battery.get(case.name))
    }
    omissions: list[Omission] = []
    for inclusion, main in included:
        if not _is_valid(main):
            continue
        against = None
        if not adapters_for(main):
            against = "the suite's verifier is written for another adapter"
        elif keys := sorted(inclusion.keys - {"optional", "probes"}):
            against = f"the suite sets the battery's `{keys[0]}`"
        suite = with_extra_cases(suite, main, engine and bool(adapters_for(main)), against, inclusion.prefix)
        if adapters_for(main):
            omissions += broken_adapters()
    if included and not any(case.probes for case in suite.cases):
        omissions.append(
            _NO_PROBES.model_copy(
                update={"remedy": "To run the probes, take `probes: false` out of the suite."}
            )
        )
    return _shaped(replace(suite, omissions=(*suite.omissions, *omissions), command=(os.fspath(path),)))


def with_extra_cases(
    suite: Suite, main: VerifierSpec, required: bool = False, against: str | None = None, prefix: str = ""
) -> Suite:
    """Add the cases of the source's adapters that don't take the battery, named PREFIX + ADAPTER/CASE.

    Unless they are `required`, they become an omission if there is a reason `against` them, or if the release
    is older than their adapter.
    """
    names = extra_adapters(at_commits(main, suite.commits)) if _is_a_tree(main) else []
    if required and not names:
        message = f"--engine: no adapter runs the own loop of {main.package or main.path}."
        raise InputError(message, code="input.no-loop")
    for name in names:
        too_old = _reason_it_is_too_old(main, name)
        if not required and (reason := too_old or against):
            omission = Omission(
                kind="loop",
                cause="unsupported" if too_old else "requested",
                what=f"The engine's own loop didn't run, because {reason}.",
                remedy=f"`check --engine`, or the adapter {name}, runs the loop all the same.",
            )
            suite = replace(suite, omissions=(*suite.omissions, omission))
            continue
        joined = _joined(suite, _own_cases(_through(name, main, options={})), f"{prefix}{name}/")
        suite = replace(joined, extra=suite.extra | (joined.places.keys() - suite.places.keys()))
    return suite


def _own_cases(verifier: VerifierSpec) -> Suite:
    """Return the standard cases of the verifier's driver, and then those of its adapter alone."""
    adapter = adapter_class(verifier.adapter)
    suite = load_suite(adapter.driver.standard_cases, verifier)
    suite = replace(suite, cases=tuple(_thinned(case, adapter.slower_by) for case in suite.cases))
    for name in filter(None, (adapter.own_cases, adapter.state_cases)):
        suite = _joined(suite, load_suite(f"builtin:{name}", verifier), prefix="")
    return replace(suite, cases=tuple(changed(case, optional=True) for case in suite.cases))


def _thinned(case: Case, times: int) -> Case:
    """Divide the case's trials by `times`. A bound grows by the root of that, and so does the tolerance."""
    if case.trials == "auto":
        return case
    return changed(case, trials=case.trials // times, tolerance=round(case.tolerance * times**0.5, 2))


def _reason_it_is_too_old(source: VerifierSpec, name: str) -> str | None:
    """Say so if the release is older than the adapter. To find out by trying would take most of a minute."""
    adapter = adapter_class(name)
    known = [adapter.oldest] if adapter.oldest else adapter.verified
    oldest = min((Version(Release.parse(release).version) for release in known), default=None)
    release = source.package and not is_git_url(source.package) and Release.parse(source.package)
    if release and oldest and Version(release.version) < oldest:
        return f"its adapter is for {oldest} and later"
    return None


def _joined(suite: Suite, other: Suite, prefix: str) -> Suite:
    """Add the other suite's cases under a prefix. Where a name is taken, the suite's own case stays."""
    cases = (changed(case, name=prefix + case.name) for case in other.cases)
    places = {prefix + name: place for name, place in other.places.items()}
    added = (case for case in cases if case.name not in suite.places)
    return replace(suite, cases=(*suite.cases, *added), places=places | suite.places)


def _shaped(suite: Suite) -> Suite:
    """Let each adapter change its cases to match the engine's own settings among the verifier's options."""
    cases, notes = [], []
    for case in suite.cases:
        shaped = adapter_class(case.verifier.adapter).shaped(case) if _is_valid(case.verifier) else case
        cases.append(shaped)
        keys = (key for key in Case.model_fields if getattr(shaped, key) != getattr(case, key))
        notes += [f"The verifier's options set some cases' `{key}`, as the engine would." for key in keys]
    return replace(suite, cases=tuple(cases), notes=(*suite.notes, *dict.fromkeys(notes)))


def _widened(written: WrittenSuite, further: Callable[[VerifierSpec], Sequence[VerifierSpec]]) -> Suite:
    """Repeat the battery's cases on the `further` verifiers, as ADAPTER/CASE, and on each variant.

    Where the suite gives the battery sizes of its own, pairing doesn't cut those short.
    """
    suite, inclusions = written
    resized = {name for name, inclusion in inclusions.items() if inclusion.keys & _SIZES}
    counted = {name for name in resized if "paired_tolerance" not in inclusions[name].keys}
    asked = (changed(case, paired_tolerance=None) if case.name in counted else case for case in suite.cases)
    suite = replace(suite, cases=tuple(asked))
    others: list[tuple[str, VerifierSpec, Case]] = []
    variants: list[tuple[str, VerifierSpec, Case]] = []
    for case in suite.cases:
        if case.name not in inclusions or not _is_valid(case.verifier):
            continue
        prefix = inclusions[case.name].prefix
        name, verifiers = case.name.removeprefix(prefix), further(case.verifier)
        others += [(f"{prefix}{verifier.adapter}/{name}", verifier, case) for verifier in verifiers]
        smaller: dict[str, object] = {"quick": case.quick and name == _WIDEST_MODE}
        if case.name not in resized and not case.paired_tolerance:
            smaller["paired_tolerance"] = _PAIRED_IN_A_VARIANT
        for label, varied in _variants((case.verifier, *verifiers), name):
            shaped = adapter_class(varied.adapter).shaped(changed(case, verifier=varied, **smaller))
            variants.append((f"{prefix}{label}/{name}", varied, shaped))
    cases, places = list(suite.cases), dict(suite.places)
    for name, verifier, case in others + variants:
        if name not in places:
            cases.append(changed(case, name=name, verifier=verifier))
            places[name] = places[case.name]
    return replace(suite, cases=tuple(cases), places=places, battery=frozenset(inclusions.keys() - resized))


def _variants(verifiers: Sequence[VerifierSpec], name: str) -> Iterator[tuple[str, VerifierSpec]]:
    """Yield each variant of each verifier that gets the case of this name, with its label ADAPTER-VARIANT."""
    for verifier in verifiers:
        adapter = adapter_class(verifier.adapter)
        for variant, options in adapter.variants.items():
            chosen = adapter.variant_cases.get(variant)
            if not (name in chosen if chosen else _takes_variants(name)):
                continue
            varied = verifier.model_copy(update={"options": options | verifier.options})
            if varied != verifier:
                yield f"{verifier.adapter}-{variant}", varied


def _takes_variants(name: str) -> bool:
    """Return whether the case is a plain mode, named METHOD-DRAFTS, or such a mode with raw logprobs."""
    method, _, drafts = name.removesuffix("-raw-logprobs").partition("-")
    return method in get_args(Method) and "-" not in drafts


def _through(adapter: str, verifier: VerifierSpec, **changes: object) -> VerifierSpec:
    return verifier.model_copy(update={"adapter": adapter} | changes)


def _is_a_tree(verifier: VerifierSpec) -> bool:
    """Return whether the verifier names a package or a checkout, which other adapters may recognise too."""
    return bool(verifier.package or verifier.path) and adapter_class(verifier.adapter).takes == "tree"


def _is_valid(verifier: VerifierSpec) -> bool:
    """Return whether the verifier is well formed. If it isn't, `validate_suite` will say why, and where."""
    try:
        loading.validate(verifier)
    except InputError:
        return False
    return True
