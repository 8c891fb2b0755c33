"""Turns a suite's description of a verifier into an adapter with the engine's code loaded."""

import pkgutil
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from packaging.utils import InvalidWheelFilename, parse_wheel_filename
from pydantic import BaseModel, ValidationError

from draftaudit import registry
from draftaudit.cases.parsing.mistakes import shown, unknown
from draftaudit.cases.parts import VerifierSpec
from draftaudit.errors import InputError, Misfit, SourceError, Unsupported
from draftaudit.sources import pins
from draftaudit.sources.cache import CachedWheel
from draftaudit.sources.own_source import OwnSource
from draftaudit.sources.repository import Revision, check_out, is_git_url
from draftaudit.sources.source import Origin, Source
from draftaudit.sources.trees import Bundle, Folder, Overlay, Release, Wheel
from draftaudit.verifiers.advice import advising, looked_for
from draftaudit.verifiers.base import ROUND_LOOP, BaseAdapter, DriverSpec, needed_features
from draftaudit.verifiers.plugins import open_plugin
from draftaudit.verifiers.traits import Setup

if TYPE_CHECKING:
    from draftaudit.verifiers.protocol import Verifier


class LoadedEngine(NamedTuple):
    """Holds an adapter and the source that it has loaded."""

    adapter: Any
    """A `BaseAdapter`, with the methods of `protocol.Adapter` or of `protocol.WholeEngine`."""
    source: Source
    name: str
    """The adapter's name."""
    identity: str | None = None
    """A hash of the source, if it may change between two runs as a checkout or a branch does."""

    def require(self, setup: Setup) -> None:
        """Raise `Unsupported` if the setup needs a feature that the adapter doesn't declare."""
        for feature, description in needed_features(setup).items():
            if feature not in self.adapter.supported_features:
                message = f"{self.source.label}, through the adapter {self.name}, has no {description}"
                raise Unsupported(message, feature=feature)

    def start(self, setup: Setup) -> "Verifier":
        self.require(setup)
        with advising(self.name, type(self.adapter), self.source):
            return self.adapter.start(setup)


def validate(spec: VerifierSpec) -> None:
    """Raise `InputError` if the adapter is unknown, or its source or options are wrong. Nothing is read."""
    adapter = adapter_class(spec.adapter)
    _options(adapter, spec)
    if spec.package and spec.path:
        raise InputError("A verifier takes `package` or `path`, but not both.")
    if spec.plugin and not adapter.takes_plugin:
        raise InputError(f"The adapter {spec.adapter} takes no `plugin`. For one of vLLM's, use vllm-plugin.")
    if adapter.takes_plugin and not spec.plugin:
        raise InputError(f"The adapter {spec.adapter} needs a `plugin`: a release, a git URL or a path.")
    if spec.plugin and not Path(spec.plugin).is_absolute():
        (Revision if is_git_url(spec.plugin) else Release).parse(spec.plugin)
    if adapter.takes == "nothing":
        if spec.package or spec.path or spec.patches or spec.sha256:
            raise InputError(f"The adapter {spec.adapter} takes no `package`, `path`, `patches` or `sha256`.")
    elif adapter.takes == "file":
        if not spec.path or spec.path.suffix != ".py":
            raise InputError(
                f"The adapter {spec.adapter} needs a `path` to one Python file. "
                "A function's name goes in `options: {function: NAME}`."
            )
    elif spec.package:
        (Revision if is_git_url(spec.package) else Release).parse(spec.package)
    elif not (spec.path or adapter.default_path):
        example = f", such as {adapter.verified[-1]}," if adapter.verified else ""
        raise InputError(f"The adapter {spec.adapter} needs a `package`{example} or a `path`.")


def load(spec: VerifierSpec, shipped: Mapping[str, bytes] | None = None) -> LoadedEngine:
    """Load the verifier. `shipped` is an earlier load's `Source.bundle()`, read in the source's place."""
    validate(spec)
    adapter = adapter_class(spec.adapter)
    origin = Origin.unbundle(shipped) if shipped else locate(spec, adapter)
    release = origin.release if spec.package else None
    pinned = pins.shipped(release) if release else {}
    source = (OwnSource if adapter.own_code else Source)(origin, (pinned, spec.sha256), spec.patches)
    for path in spec.sha256:
        source.original(path)
    if adapter.markers and not adapter.recognises(source):
        raise SourceError(
            f"{looked_for(spec.adapter, adapter)} It doesn't fit {origin.name}. "
            "`draftaudit check SOURCE` finds the adapters that do."
        )
    implementation = pkgutil.resolve_name(adapter.implemented_by) if adapter.implemented_by else adapter
    try:
        with advising(spec.adapter, adapter, source):
            instance = implementation(source, _options(adapter, spec))
    except Misfit as error:
        error.facts["stage"] = "load"
        raise
    source.check_patches()
    source.check_side_effects()
    if adapter.verified and (spec.plugin or str(origin.release)) not in adapter.verified:
        source.notes.append(f"The adapter {spec.adapter} wasn't verified on {origin.name}.")
    if release and not pinned and not spec.sha256:
        source.notes.append(
            f"{release.name} {release.version} isn't pinned. `draftaudit pin {release}` writes a pin."
        )
    may_change = spec.path or spec.plugin or (spec.package and not release)
    return LoadedEngine(instance, source, spec.adapter, source.identity() if may_change else None)


def at_commits(spec: VerifierSpec, commits: dict[str, str]) -> VerifierSpec:
    """Return the verifier with its git sources named by commit, so that a branch can't move during a run.

    `commits` remembers each answer, and a source that it has isn't looked up again.
    """
    update = {}
    for key, url in (("package", spec.package), ("plugin", spec.plugin)):
        if url and is_git_url(url):
            if url not in commits:
                commits[url] = str(check_out(Revision.parse(url)).revision)
            update[key] = commits[url]
    return spec.model_copy(update=update) if update else spec


def locate(spec: VerifierSpec, adapter: type[BaseAdapter]) -> Origin:
    """Find the verifier's source, and lay its plug-in over it."""
    origin = _with_its_name(_engine(spec, adapter), adapter)
    if not spec.plugin:
        return origin
    plugin = open_plugin(spec.plugin)
    return origin._replace(
        tree=Overlay(origin.tree, plugin.folder, plugin.files),
        name=f"{origin.name} with {plugin.name}",
        root=None,
        plugin_files=plugin.files,
    )


def _with_its_name(origin: Origin, adapter: type[BaseAdapter]) -> Origin:
    """Note the package's name if this is a renamed fork, which has the adapter's markers elsewhere."""
    if not adapter.finds_renamed or adapter.recognises(Source(origin)):
        return origin
    usual = adapter.markers[0].partition("/")[0]
    packages = sorted(filter(str.isidentifier, origin.tree.packages()))
    forks = (origin._replace(renamed=(usual, package)) for package in packages)
    return next((fork for fork in forks if adapter.recognises(Source(fork))), origin)


def _engine(spec: VerifierSpec, adapter: type[BaseAdapter]) -> Origin:
    if spec.package and is_git_url(spec.package):
        commit = check_out(Revision.parse(spec.package))
        return _in_folder(commit.folder, commit.label, adapter)
    if spec.package:
        release = pins.release(spec.package)
        wheel = CachedWheel(release, wanted=(*pins.shipped(release), *spec.sha256))
        return Origin(wheel, f"{release.name} {release.version}", release=release)
    path = spec.path or adapter.default_path
    if path is None:
        return Origin(Bundle({}), spec.adapter)
    if not path.exists():
        raise SourceError(f"The verifier's path {path} doesn't exist.")
    path = path.resolve()
    name = path.name if spec.path else spec.adapter
    if path.is_dir():
        return _in_folder(path, name, adapter)
    if path.suffix == ".py":
        return Origin(Folder(path.parent), name, path.parent, entry=path.name)
    named = None
    with suppress(InputError, InvalidWheelFilename):
        project, version, *_ = parse_wheel_filename(name)
        named = Release.parse(f"{project}=={version}")
    return Origin(Wheel(path), name, release=named)


def _in_folder(path: Path, name: str, adapter: type[BaseAdapter]) -> Origin:
    """Find the root of a checkout. Its package may be a level down, or the very folder that was named."""
    roots = (path, path / "python", path / "src", path.parent)
    origins = [Origin(Folder(root), name, root) for root in roots]
    named = [_with_its_name(origin, adapter) for origin in origins]
    # Above a folder, only that folder itself can be the fork that the user means.
    named = [one for one in named if one.root != path.parent or (one.renamed or [path.name])[-1] == path.name]
    return next((one for one in named if adapter.recognises(Source(one))), origins[0])


def _options(adapter: type[BaseAdapter], spec: VerifierSpec) -> BaseModel:
    known = adapter.Options.model_fields
    if stray := [key for key in spec.options if key not in known]:
        advice = (
            unknown("option", stray[0], known) if known else f"it has no options, such as {shown(stray[0])}."
        )
        raise InputError(f"The adapter {spec.adapter}: {advice}")
    try:
        return adapter.Options.model_validate(spec.options)
    except ValidationError as error:
        problem = error.errors()[0]
        subject = f"The option {shown(problem['loc'][0])}" if problem["loc"] else "The options"
        reason = problem["msg"].removeprefix("Value error, ").rstrip(".")
        raise InputError(f"{subject} of the adapter {spec.adapter}: {reason}.") from None


def adapter_names() -> tuple[str, ...]:
    """Return the names of the built-in adapters, and then of those that installed packages register."""
    return tuple(dict.fromkeys((*registry.ADAPTERS, *registry.names(registry.ADAPTER_PLUGINS))))


def driver_of(adapter: str) -> DriverSpec:
    """Return the adapter's driver, or the usual one if the adapter can't be imported here."""
    try:
        return adapter_class(adapter).driver
    except InputError:
        return ROUND_LOOP


def adapter_class(name: str) -> type[BaseAdapter]:
    if name in registry.ADAPTERS:
        return pkgutil.resolve_name(registry.ADAPTERS[name])
    found = registry.resolve(registry.ADAPTER_PLUGINS, name, registry.ADAPTERS)
    if not (isinstance(found, type) and issubclass(found, BaseAdapter)):
        raise InputError(f"The adapter {name!r} must be a subclass of {BaseAdapter.__module__}.BaseAdapter.")
    return found
