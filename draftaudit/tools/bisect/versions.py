"""Lists the releases of a package, or the commits of a repository, between two ends."""

import os
import re
import subprocess
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from packaging.version import InvalidVersion, Version

from draftaudit.errors import InputError, SourceError
from draftaudit.sources import fetch
from draftaudit.sources.repository import Revision, check_out, is_git_url


class Candidate(NamedTuple):
    name: str
    """A version, or the start of a commit's hash."""
    subject: str
    source: Callable[[], str]
    """Gives what `check` would be told to audit. It may have to fetch that."""


class Span(NamedTuple):
    candidates: list[Candidate]
    """The versions from the good end to the bad one."""
    good_is_older: bool
    noun: str


def span(source: str, good: str, bad: str) -> Span:
    """List the versions of a package's name, a checkout, FILE.py:FUNCTION in one, or git+URL."""
    if is_git_url(source):
        repository = Revision.parse(source)
        with tempfile.TemporaryDirectory() as clone:
            if _git(clone, "clone", "--quiet", "--bare", "--filter=tree:0", repository.url, ".") is None:
                raise SourceError(f"Can't clone {repository.url}. Check the URL, and git's access to it.")
            return _commits(clone, source, good, bad, lambda commit: str(repository._replace(name=commit)))
    file, colon, function = source.rpartition(":") if ".py:" in source else (source, "", "")
    path = Path(file).expanduser().absolute()
    is_name = re.fullmatch(r"[A-Za-z0-9][\w.-]*", source, re.ASCII) and path.suffix != ".py"
    # A folder that happens to have the package's name doesn't turn two versions into commits.
    if is_name and not (path.is_dir() and (_commit(path, good) or not _version(good))):
        return _releases(source, good, bad)
    if not file or not path.exists():
        raise InputError(
            f"There is no file or folder {file!r}. Give a package's name without a version, a checkout, "
            "FILE.py:FUNCTION in one, or git+URL."
        )
    folder = path if path.is_dir() else path.parent
    if not (top := _git(folder, "rev-parse", "--show-toplevel")):
        raise InputError(f"{file} isn't in a git checkout, so it has no commits to search.")
    url, inside = Path(top).as_uri(), path.resolve().relative_to(top)

    def at(commit: str) -> str:
        """Return the source at a commit. That is copied to the cache, so the checkout is only read."""
        return f"{check_out(Revision(url, commit)).folder / inside}{colon}{function}"

    return _commits(top, file, good, bad, at)


def _releases(package: str, good: str, bad: str) -> Span:
    ends = [_version(good), _version(bad)]
    if not (ends[0] and ends[1]):
        word = bad if ends[0] else good
        raise InputError(f"{word!r} isn't a version, and there is no checkout {package!r} to have commits.")
    if ends[0] == ends[1]:
        raise InputError(f"--good and --bad are both {good}. Give two releases.")
    offered = {Version(found.public) for found in map(_version, fetch.versions(package)) if found}
    for end in filter(None, ends):
        if end not in offered:
            nearest = sorted(offered | {end})
            around = (found for found in nearest[max(0, nearest.index(end) - 1) :][:3] if found != end)
            raise InputError(f"{package} has no wheel of {end}. Nearby are {', '.join(map(str, around))}.")
    low, high = sorted((ends[0], ends[1]))
    chosen = [found for found in offered if found in ends or (low < found < high and not found.is_prerelease)]
    candidates = [
        Candidate(str(found), "", partial(str, f"{package}=={found}"))
        for found in sorted(chosen, reverse=ends[0] == high)
    ]
    return Span(candidates, ends[0] == low, "release")


def _version(text: str) -> Version | None:
    try:
        return Version(text)
    except InvalidVersion:
        return None


def _commits(folder: str, name: str, good: str, bad: str, at: Callable[[str], str]) -> Span:
    ends = []
    for word in (good, bad):
        if not (commit := _commit(folder, word)):
            raise InputError(f"{name} has no commit, branch or tag {word!r}. Check the name, or fetch it.")
        ends.append(commit)
    if ends[0] == ends[1]:
        raise InputError(f"{good} and {bad} are the same commit. Give two.")
    for older, newer in (ends, ends[::-1]):
        if line := _ancestry(folder, older, newer):
            candidates = [Candidate(commit[:10], subject, partial(at, commit)) for commit, subject in line]
            return Span(candidates[::-1] if older == ends[0] else candidates, older == ends[0], "commit")
    raise InputError(
        f"Neither of {good} and {bad} descends from the other. Try their `git merge-base` as one end, "
        "or fetch the history between them."
    )


def _commit(folder: str | Path, name: str) -> str | None:
    return _git(folder, "rev-parse", "--verify", "--end-of-options", f"{name}^{{commit}}")


def _ancestry(folder: str, older: str, newer: str) -> list[tuple[str, str]]:
    """List the commits from `newer` back to `older`, by first parents where possible, or else none."""
    log = partial(_git, folder, "rev-list", "--format=%H %P%x00%s")
    listing = f"{log('--ancestry-path', f'{older}..{newer}') or ''}\n{log('-1', older)}"
    commits = {}
    for hashes, null, subject in (line.partition("\0") for line in listing.split("\n")):
        if null:
            commit, *parents = hashes.split()
            commits[commit] = parents, subject
    line = [newer] if newer in commits else []
    while line and line[-1] != older:
        line.append(next(parent for parent in commits[line[-1]][0] if parent in commits))
    return [(commit, commits[commit][1]) for commit in line]


def _git(folder: str | Path, *arguments: str) -> str | None:
    """Run git, and return what it prints, or None if it fails."""
    own = ("GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR")  # set by a hook, for another repository
    environment = {name: value for name, value in os.environ.items() if name not in own}
    try:
        done = subprocess.run(
            ["git", "-C", folder, *arguments],
            env=environment | {"GIT_TERMINAL_PROMPT": "0"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
        )
    except FileNotFoundError:
        raise SourceError("Searching commits needs git, which isn't installed.") from None
    return None if done.returncode else done.stdout.strip()
