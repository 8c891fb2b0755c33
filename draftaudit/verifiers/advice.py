"""Tells a user whose source doesn't load what was looked for, what does load, and what to try."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from draftaudit.errors import Misfit, MissingPackage
from draftaudit.sources.source import Source
from draftaudit.sources.trees import Release
from draftaudit.verifiers.base import BaseAdapter

_OTHER_WAYS = (
    "wrap its verifier in a function and check FILE.py:FUNCTION (docs/own-kernel.md), "
    "or audit it as a running server (docs/real-models.md)"
)


def looked_for(name: str, adapter: type[BaseAdapter]) -> str:
    releases = f", and loads {_range(adapter)}" if adapter.verified else ""
    return f"The adapter {name} looks for {' or '.join(adapter.markers)}{releases}."


def unrecognised(text: str, source: Source, adapters: Mapping[str, type[BaseAdapter]]) -> str:
    """Return the message for a source that none of these adapters recognises."""
    packages = source.origin.tree.packages()
    engines = {name: one.markers[0].partition("/")[0] for name, one in adapters.items() if one.markers}
    if near := [name for name, engine in engines.items() if engine in packages]:
        sought = " ".join(looked_for(name, adapters[name]) for name in near)
        return f"No adapter recognises {text}. {sought} Try one of those releases, or {_OTHER_WAYS}."
    for engine in engines.values():
        if any(package.startswith(f"{engine}_") for package in packages):
            return (
                f"No adapter recognises {text}, which has no folder {engine}/. If it is a plug-in, lay it "
                f"over the release that it was made for: draftaudit check {engine}==VERSION --plugin {text}"
            )
    folders = ", ".join(f"{engine}/" for engine in dict.fromkeys(engines.values()))
    return (
        f"No adapter recognises {text}: it has none of the folders {folders}. "
        f"Give the root of the engine's checkout, or {_OTHER_WAYS}."
    )


@contextmanager
def advising(name: str, adapter: type[BaseAdapter], source: Source) -> Iterator[None]:
    """Add the way out to a `Misfit`, unless a patch, the user's own file or a package is the cause."""
    try:
        yield
    except MissingPackage:
        raise
    except Misfit as error:
        if adapter.takes == "tree" and adapter.verified and not source.patched:
            first = f"{adapter.way_out}, " if adapter.way_out else ""
            error.args = (
                f"{str(error).rstrip('.')}. The adapter {name} loads {_range(adapter)}. "
                f"Try {first}one of those releases, or {_OTHER_WAYS}.",
            )
        raise


def _range(adapter: type[BaseAdapter]) -> str:
    first, last = Release.parse(adapter.oldest or adapter.verified[0]), Release.parse(adapter.verified[-1])
    start = f"{first.name} {first.version}"
    return start if first == last else f"{start} to {last.version}"
