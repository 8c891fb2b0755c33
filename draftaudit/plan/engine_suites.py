"""The cases that `check` runs on an engine's own loop."""

from dataclasses import replace
from typing import cast

from packaging.version import Version

from draftaudit.cases.load import load_suite
from draftaudit.cases.parts import VerifierSpec
from draftaudit.cases.schema import Case, Suite
from draftaudit.drivers.variants import changed
from draftaudit.errors import InputError
from draftaudit.loop import EngineLoop
from draftaudit.sources.repository import is_git_url
from draftaudit.sources.trees import Release
from draftaudit.verifiers.detect import fitting_adapters
from draftaudit.verifiers.loading import adapter_class


def engine_battery(verifier: VerifierSpec) -> Suite:
    """The cases for every engine, then those for this one's speculators."""
    adapter = cast(type[EngineLoop], adapter_class(verifier.adapter))
    suite = load_suite("builtin:engine-loop", verifier)
    suite = replace(suite, cases=tuple(_thinned(case, adapter.slower_by) for case in suite.cases))
    if adapter.own_cases:
        suite = _joined(suite, load_suite(f"builtin:{adapter.own_cases}", verifier), prefix="")
    return replace(suite, cases=tuple(changed(case, optional=True) for case in suite.cases))


def _thinned(case: Case, times: int) -> Case:
    """With so many times fewer trials, a bias bound grows by the root of that."""
    assert isinstance(case.trials, int)
    return changed(case, trials=case.trials // times, tolerance=round(case.tolerance * times**0.5, 2))


def with_engine_loop(suite: Suite, source: VerifierSpec, required: bool, against: str | None) -> Suite:
    """With the cases of the source's own loop too, named ADAPTER/CASE.

    Unless it is `required`, the loop is left out if it doesn't boot, or if there is a reason `against` it.
    """
    names = fitting_adapters(source, own_loop=True) if source.adapter != "function" else []
    if required and not names:
        raise InputError(f"--engine: no adapter runs the own loop of {source.package or source.path}.")
    for name in names:
        if not required and (reason := against or _too_old(source, adapter_class(name).verified)):
            note = f"The engine's own loop isn't run, as {reason}. --engine runs it all the same."
            suite = replace(suite, notes=(*suite.notes, note))
            continue
        options = {} if required else {"if_it_boots": True}
        verifier = source.model_copy(update={"adapter": name, "options": options})
        suite = _joined(suite, engine_battery(verifier), prefix=f"{name}/")
    return suite


def _too_old(source: VerifierSpec, verified: tuple[str, ...]) -> str | None:
    """Finding out that it doesn't boot would take a whole wheel, and most of a minute."""
    oldest = min((Version(Release.parse(release).version) for release in verified), default=None)
    release = source.package and not is_git_url(source.package) and Release.parse(source.package)
    if release and oldest and Version(release.version) < oldest:
        return f"its adapter is for {oldest} and later"
    return None


def _joined(suite: Suite, other: Suite, prefix: str) -> Suite:
    cases = (changed(case, name=prefix + case.name) for case in other.cases)
    places = {prefix + name: place for name, place in other.places.items()}
    return replace(suite, cases=(*suite.cases, *cases), places=suite.places | places)
