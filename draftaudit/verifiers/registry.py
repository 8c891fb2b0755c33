"""Finds an adapter's class by its name. Listing the names imports no adapter, and so no torch."""

import importlib
from pathlib import Path

from draftaudit import plugins
from draftaudit.errors import InputError
from draftaudit.verifiers.base import BaseAdapter


def adapter_names() -> tuple[str, ...]:
    """The built-in adapters, then those that installed packages register."""
    return tuple(dict.fromkeys((*_built_in(), *plugins.names(plugins.ADAPTERS))))


def adapter_class(name: str) -> type[BaseAdapter]:
    if name in _built_in():
        return importlib.import_module(f"{__package__}.adapters.{name.replace('-', '_')}").ADAPTER
    found = plugins.resolve(plugins.ADAPTERS, name, _built_in())
    if not (isinstance(found, type) and issubclass(found, BaseAdapter)):
        raise InputError(f"The adapter {name!r} must be a subclass of {BaseAdapter.__module__}.BaseAdapter.")
    return found


def _built_in() -> list[str]:
    files = Path(__file__).with_name("adapters").glob("[a-z]*.py")
    return sorted(file.stem.replace("_", "-") for file in files)
