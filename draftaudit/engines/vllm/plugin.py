"""Plays a round through the V1 runner's samplers as a hardware plug-in has replaced them."""

import ast
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import replace
from typing import NamedTuple

from draftaudit.engines.vllm import VllmPlugin
from draftaudit.engines.vllm.ascend import PACKAGE as ASCEND
from draftaudit.engines.vllm.ascend import Ascend
from draftaudit.engines.vllm.v1 import V1Adapter, V1Verifier
from draftaudit.errors import InputError, Misfit
from draftaudit.rounds import Outcome, Round
from draftaudit.sources.deferral import imports_of
from draftaudit.sources.side_effects import assignments
from draftaudit.sources.source import Source
from draftaudit.verifiers.traits import Setup

_SAMPLING = "vllm.v1.sample"
_BASES = {
    "sampler": f"{_SAMPLING}.sampler.Sampler",
    "rejection_sampler": f"{_SAMPLING}.rejection_sampler.RejectionSampler",
}


class PluginAdapter(V1Adapter):
    options: VllmPlugin.Options
    verified = VllmPlugin.verified
    oldest = verified[0]

    def __init__(self, source: Source, options: VllmPlugin.Options) -> None:
        self.ascend = None
        if f"{ASCEND}/__init__.py" in source.origin.plugin_files:
            self.ascend = Ascend(source, options)
        elif options.additional_config:
            raise InputError("The option `additional_config` is read only for vllm-ascend.")
        super().__init__(source, options)

        changes = list(_changes(source))
        for module in dict.fromkeys(module for module, role, _ in changes if not role):
            source.module(module)
        for role in _BASES:
            classes = [(module, name) for module, found, name in changes if found == role]
            if len(classes) > 1:
                names = " and ".join(map(".".join, classes))
                raise Misfit(f"{source.label} has both {names}, and the adapter can't tell which one serves.")
            for module, name in classes:
                setattr(self, role, source.require(module, name))
                source.follow(getattr(self, role))
        if not changes:
            raise Misfit(
                f"The plug-in in {source.label} has no subclass of {' or '.join(_BASES.values())}, and sets "
                f"nothing in {_SAMPLING}, so none of its code would be audited."
            )
        self.replaced = sorted({name for _, _, name in changes})
        self.supported_features -= {"engine_noise"}  # a plug-in has proposers of its own
        if self.ascend:
            self.supported_features |= self.ascend.features

    def stand_in_for_the_platform(self) -> None:
        super().stand_in_for_the_platform()
        self.source.stand_in("vllm.triton_utils", HAS_TRITON=self.options.operators == "triton")
        if self.ascend:
            self.ascend.stand_in_for_the_device()

    def start(self, setup: Setup) -> "PluginVerifier":
        return PluginVerifier(self, setup)


class PluginVerifier(V1Verifier):
    def __init__(self, engine: PluginAdapter, setup: Setup) -> None:
        self._on_device = engine.ascend.serving(setup) if engine.ascend else nullcontext
        with self._on_device():
            super().__init__(engine, setup)
        not_run = ["the plug-in's runners, its proposers and its patches outside the V1 runner's samplers"]
        not_run += engine.ascend.not_run(setup) if engine.ascend else []
        self.traits = replace(
            self.traits,
            not_run=(*self.traits.not_run, *not_run),
            notes=(*self.traits.notes, f"The plug-in supplies {', '.join(engine.replaced)}."),
        )

    def verify(self, round: Round) -> Outcome:
        with self._on_device():
            return super().verify(round)


class _Change(NamedTuple):
    module: str
    role: str | None
    """A key of `_BASES` for a subclass, and None for an assignment."""
    name: str


def _changes(source: Source) -> Iterator[_Change]:
    """Yield the plug-in's subclasses of the samplers, and its assignments to names in their modules."""
    sampling = source.spelt(_SAMPLING)
    roles = {source.spelt(base): role for role, base in _BASES.items()}
    for path in source.origin.plugin_files:
        if sampling.encode() not in (code := source.as_patched(path)):
            continue
        module = path.removesuffix(".py").removesuffix("/__init__").replace("/", ".")
        package = path.rpartition("/")[0].replace("/", ".")
        try:
            tree = ast.parse(code)
        except SyntaxError as error:
            raise Misfit(f"Can't read {path}:{error.lineno}: {error.msg}") from None
        subclasses = [(roles[base], name) for name, base in _bases(tree, package) if base in roles]
        yield from (_Change(module, role, name) for role, name in subclasses)
        assigned = [one for one in assignments(tree, package) if one[1].startswith(source.spelt("vllm."))]
        ours = {line: target for line, target in assigned if target.startswith(f"{sampling}.")}
        yield from (_Change(module, None, target.removeprefix(f"{sampling}.")) for target in ours.values())
        if ours and (others := {line for line, _ in assigned} - ours.keys()):
            # Its patches on the rest of the engine would import all of that.
            wanted = (one for one in tree.body if not isinstance(one, ast.Import | ast.ImportFrom))
            source.excerpt(module, *({statement.lineno for statement in wanted} - others))


def _bases(tree: ast.Module, package: str) -> Iterator[tuple[str, str]]:
    """Yield each class of a module, with the full name of each base that it imports."""
    imported = {
        one.name: one.name if one.binds_top else ".".join(filter(None, (one.module, one.attribute)))
        for statement in tree.body
        for one in imports_of(statement, package)
    }
    for node in tree.body:
        if isinstance(node, ast.ClassDef):
            for first, dot, rest in (ast.unparse(base).partition(".") for base in node.bases):
                if first in imported:
                    yield node.name, f"{imported[first]}{dot}{rest}"
