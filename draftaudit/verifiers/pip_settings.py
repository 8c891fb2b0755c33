"""Reads where the user's pip looks for packages. It needs no pip."""

import configparser
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from draftaudit.errors import SourceError


class PipSettings(NamedTuple):
    index_url: str | None
    """None means the default index."""
    extra_index_urls: list[str]
    no_index: bool
    find_links: list[str]
    trusted_hosts: list[str]
    cert: str | None
    client_cert: str | None
    proxy: str | None
    timeout: float


def read_pip_settings() -> PipSettings:
    files = configparser.RawConfigParser()
    try:
        files.read(_files(), encoding="utf-8-sig")
        pairs = [
            pair for name in ("global", "install", "download") if name in files for pair in files.items(name)
        ]
        pairs += [(key[4:], value) for key, value in os.environ.items() if key.startswith("PIP_") and value]
        settings = {key.lower().replace("_", "-"): value for key, value in pairs}
        return PipSettings(
            index_url=settings.get("index-url"),
            extra_index_urls=settings.get("extra-index-url", "").split(),
            no_index=settings.get("no-index", "").lower() in ("1", "on", "true", "y", "yes"),
            find_links=settings.get("find-links", "").split(),
            trusted_hosts=settings.get("trusted-host", "").split(),
            cert=settings.get("cert"),
            client_cert=settings.get("client-cert"),
            proxy=settings.get("proxy"),
            timeout=float(settings.get("timeout") or settings.get("default-timeout") or 15),
        )
    except (configparser.Error, ValueError) as error:
        raise SourceError(f"Your pip settings can't be read: {error}") from error


def _files() -> Iterator[Path]:
    """pip's configuration files. Later ones override earlier ones."""
    chosen = os.environ.get("PIP_CONFIG_FILE")
    if chosen == os.devnull:
        return
    for folder in (os.environ.get("XDG_CONFIG_DIRS") or "/etc/xdg").split(os.pathsep):
        yield Path(folder, "pip", "pip.conf")
    yield Path("/etc/pip.conf")
    if not (chosen and Path(chosen).exists()):
        yield Path.home() / ".pip" / "pip.conf"
        yield Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "pip", "pip.conf")
    yield Path(sys.prefix, "pip.conf")
    if chosen:
        yield Path(chosen)
