"""Fetches one commit of a git repository, named as pip names it, into a folder of the user's cache."""

import hashlib
import os
import re
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple
from urllib.parse import parse_qs, unquote, urlsplit

from draftaudit import storage
from draftaudit.errors import InputError, SourceError
from draftaudit.sources.cache import unwritable
from draftaudit.sources.trees import is_inside

_SCHEMES = ("https", "http", "ssh", "git", "file")
_HASH = re.compile(r"[0-9a-f]{7,64}")
# A hook that runs draftaudit sets these for its own repository.
_INHERITED = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY")


def is_git_url(text: str) -> bool:
    return text.strip().startswith("git+")


class Revision(NamedTuple):
    url: str
    name: str
    """A branch, a tag, any other ref, or a commit's hash."""
    subdirectory: str = ""

    @classmethod
    def parse(cls, text: str) -> "Revision":
        """Read git+URL[@REVISION][#subdirectory=FOLDER]."""
        example = "such as git+https://example.com/team/engine.git@v1.2"
        try:
            parts = urlsplit(text.strip().removeprefix("git+"))
        except ValueError as error:
            raise InputError(f"The git URL can't be read: {error}. Write one {example}.") from None
        if parts.password or (parts.username and parts.scheme != "ssh"):
            raise InputError(
                "The git URL has a login in it, which reports would show. Give it to git's credential helper."
            )
        path, name = parts.path.rsplit("@", 1) if "@" in parts.path else (parts.path, "HEAD")
        name, subdirectory = unquote(name), parse_qs(parts.fragment).get("subdirectory", [""])[0].strip("/")
        if parts.scheme not in _SCHEMES or not path.strip("/") or not re.fullmatch(r"\w[\w./+-]*", name):
            raise InputError(f"{text!r} must be git+URL@REVISION, {example}.")
        if subdirectory and not is_inside(subdirectory):
            raise InputError(f"The subdirectory of {text!r} must be a folder inside the repository.")
        return cls(f"{parts.scheme}://{parts.netloc}{path}", name, subdirectory)

    def __str__(self) -> str:
        fragment = f"#subdirectory={self.subdirectory}" if self.subdirectory else ""
        return f"git+{self.url}@{self.name}{fragment}"


class Commit(NamedTuple):
    revision: Revision
    """The revision, named by the commit's whole hash."""
    folder: Path

    @property
    def label(self) -> str:
        project = self.revision.url.removesuffix(".git").rstrip("/").rpartition("/")[2]
        return f"{unquote(project)}@{self.revision.name[:10]}"


def check_out(revision: Revision) -> Commit:
    """Return the commit as a folder. A hash is fetched once, but a branch or a tag is looked up each time."""
    home = f"repositories/{hashlib.sha256(revision.url.encode()).hexdigest()[:16]}"
    try:
        top = _cached(home, revision.name) or _fetched(home, revision)
    except OSError as error:
        raise unwritable(error) from None
    if not (top / revision.subdirectory).is_dir():
        raise SourceError(f"{revision} has no folder {revision.subdirectory}.")
    return Commit(revision._replace(name=top.name), top / revision.subdirectory)


def _cached(home: str, name: str) -> Path | None:
    """Return the cached commit whose hash begins with `name`, if there is exactly one."""
    found = list(storage.cache_folder(home).glob(f"{name}*/")) if _HASH.fullmatch(name) else []
    return found[0] if len(found) == 1 else None


def _fetched(home: str, revision: Revision) -> Path:
    ref, wanted = _looked_up(revision)
    if found := _cached(home, wanted):
        return found
    with tempfile.TemporaryDirectory(dir=storage.cache_folder(home), prefix="partial-") as clone:
        if ref or len(wanted) >= 40:
            _git(revision, "init", "--quiet", clone)
            _git(revision, "-C", clone, "fetch", "--quiet", "--depth=1", revision.url, ref or wanted)
            wanted = "FETCH_HEAD"
        else:  # a server can't be asked for a short hash
            _git(revision, "clone", "--quiet", "--filter=blob:none", "--no-checkout", revision.url, clone)
        commit = _git(revision, "-C", clone, "rev-parse", "--verify", f"{wanted}^{{commit}}").strip()

        def fill(folder: Path) -> None:
            _git(revision, "-C", clone, f"--work-tree={folder}", "checkout", "--quiet", "--detach", commit)

        return storage.cached_folder(home, commit, fill)


def _looked_up(revision: Revision) -> tuple[str | None, str]:
    """Return the ref of that name, if there is one, and the hash of the commit."""
    name = revision.name
    listing = _git(revision, "ls-remote", revision.url, name, f"{name}^{{}}")
    hashes = {ref: commit for commit, ref in map(str.split, listing.splitlines())}
    for ref in (name, f"refs/{name}", f"refs/tags/{name}", f"refs/heads/{name}"):
        if ref in hashes:
            return ref, hashes.get(f"{ref}^{{}}", hashes[ref])
    if not _HASH.fullmatch(name):
        raise SourceError(
            f"{revision.url} has no branch or tag {name}. For a commit, give at least 7 digits of its hash."
        )
    return None, name


def _git(revision: Revision, *arguments: str | Path) -> str:
    environment = {name: value for name, value in os.environ.items() if name not in _INHERITED}
    settings = ("-c", "core.autocrlf=false", "-c", f"core.hooksPath={os.devnull}")
    try:
        done = subprocess.run(
            ["git", *settings, *arguments],
            env=environment | {"GIT_TERMINAL_PROMPT": "0", "GIT_LFS_SKIP_SMUDGE": "1"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
        )
    except FileNotFoundError:
        raise SourceError(f"Can't fetch {revision}: git isn't installed.") from None
    if done.returncode:
        said = re.search(r"^(?:fatal|error): (.*)", done.stderr, re.MULTILINE)
        reason = (said[1] if said else done.stderr).strip().rstrip(".")
        reason = reason.replace("Needed a single revision", "no branch or tag leads to such a commit")
        raise SourceError(
            f"Can't fetch {revision}: {reason}. Check the URL, the revision and git's access to the "
            "repository, or give the path of a checkout."
        )
    return done.stdout
