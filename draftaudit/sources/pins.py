"""Reads and writes pins, which give the SHA-256 of each file of a release that an audit loads.

A pin is a suite file that defines one verifier for each adapter, so any suite can include it.
"""

from collections.abc import Mapping
from pathlib import Path

import yaml
from packaging.utils import canonicalize_version

from draftaudit import storage
from draftaudit.errors import SourceError
from draftaudit.sources.trees import Release

FOLDER = storage.DATA / "kernels" / "pins"


def release(text: str) -> Release:
    """Parse NAME==VERSION, and spell it as its pin does.

    An index takes 0.32 and 0.32.0 for the same release.
    """
    named = Release.parse(text)
    spellings = (file.stem.rpartition("-") for file in FOLDER.glob(f"{named.name}-*.yaml"))
    pinned = (Release(name, version) for name, _, version in spellings if name == named.name)
    wanted = canonicalize_version(named.version)
    return next((one for one in pinned if canonicalize_version(one.version) == wanted), named)


def file_name(release: Release) -> Path:
    return Path(f"{release.name}-{release.version}.yaml")


def verifier_name(adapter: str, release: Release) -> str:
    return f"{adapter}-{release.version}"


def shipped(release: Release) -> dict[str, str]:
    """Return the hashes that draftaudit ships for this release, which are none if it has no pin."""
    file = FOLDER / file_name(release)
    if not file.is_file():
        return {}
    try:
        pin = yaml.load(file.read_bytes(), getattr(yaml, "CBaseLoader", yaml.BaseLoader))
        return {path: sha for entry in pin["verifiers"].values() for path, sha in entry["sha256"].items()}
    except (yaml.YAMLError, AttributeError, KeyError, TypeError) as error:
        raise SourceError(f"The pin {file} is damaged. Restore it, or install draftaudit again.") from error


def render(release: Release, hashes: Mapping[str, Mapping[str, str]]) -> str:
    """Return the text of a pin, given the hashes of the files that each adapter loads."""
    verifiers = {
        verifier_name(adapter, release): {
            "adapter": adapter,
            "package": str(release),
            "sha256": dict(sorted(files.items())),
        }
        for adapter, files in hashes.items()
    }
    body = yaml.safe_dump({"version": 1, "verifiers": verifiers}, sort_keys=False)
    return f"# Written by `draftaudit pin {release}`.\n{body}"
