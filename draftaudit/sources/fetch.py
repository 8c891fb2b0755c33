"""Finds a release's wheel where the user's pip would look, and reads members of it without the rest."""

import configparser
import logging
import os
import re
import ssl
import sys
import tempfile
import weakref
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any, NamedTuple, cast

import remotezip
import requests
from requests.adapters import HTTPAdapter, Retry
from unearth import Link, PackageFinder
from unearth.auth import MultiDomainBasicAuth
from unearth.fetchers import Fetcher, PyPIClient

from draftaudit import storage
from draftaudit.errors import SourceError
from draftaudit.sources.trees import Release

_GAP = 2**18  # bytes that are cheaper to read past than to skip with a new request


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
    """Yield pip's configuration files. Later ones override earlier ones."""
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


class OpenWheel:
    """Reads a release's wheel from the index.

    It takes the wheel for Linux on x86-64 on every machine, since only the source files matter.
    """

    def __init__(self, release: Release) -> None:
        self._release = release
        self._open = ExitStack()
        weakref.finalize(self, self._open.close)
        self.downloaded = False
        """The server doesn't serve parts of a file, so the whole wheel had to come."""
        with _explaining(self._release, _OR_A_PATH):
            settings = read_pip_settings()
            self.archive = self._open.enter_context(self._archive(_find(release, settings), settings))

    def read_all(self, paths: Iterable[str]) -> Iterator[tuple[str, bytes]]:
        """Yield each of these members with its content. Members that lie close together share a request."""
        with _explaining(self._release, _OR_A_PATH):
            members = sorted(map(self.archive.getinfo, paths), key=lambda member: member.header_offset)
            if isinstance(self.archive, remotezip.RemoteZip):
                self.archive.fp.set_position_to_size(_request_sizes(self.archive, members))
            yield from ((member.filename, self.archive.read(member)) for member in members)

    def _archive(self, link: Link, settings: PipSettings) -> zipfile.ZipFile:
        if link.is_file:
            return zipfile.ZipFile(link.file_path)
        url = link.url_without_fragment
        session = self._open.enter_context(_session(link, settings))
        options = {"timeout": settings.timeout, "verify": session.verify}
        try:
            # Some indexes refuse a range that counts from the end of the file.
            return remotezip.RemoteZip(
                url, session=session, support_suffix_range=False, allow_redirects=True, **options
            )
        except (remotezip.RemoteZipError, zipfile.BadZipFile):
            self.downloaded = True
        file = self._open.enter_context(tempfile.TemporaryFile(dir=storage.cache_folder("engines")))  # noqa: SIM115
        _stream(session, link, settings, file, lambda done, total: None)
        return zipfile.ZipFile(file)


def _request_sizes(wheel: zipfile.ZipFile, members: list[zipfile.ZipInfo]) -> dict[int, int]:
    """Return how many bytes to request at each member's offset, to reach the end of its close neighbours."""
    starts = sorted(member.header_offset for member in wheel.infolist())
    ends = dict(zip(starts, [*starts[1:], wheel.start_dir], strict=True))
    sizes, following, end = {}, 2**63, 0
    for start in (member.header_offset for member in reversed(members)):
        if following - ends[start] > _GAP:
            end = ends[start]
        sizes[start], following = end - start, start
    return sizes


def download(
    release: Release,
    file: IO[bytes],
    progressed: Callable[[int, int | None], None],
    for_this_python: bool = False,
) -> None:
    """Write the release's whole wheel to `file`. `progressed` is told the bytes so far, and their total."""
    with _explaining(release, ""):
        settings = read_pip_settings()
        link = _find(release, settings, for_this_python)
        if link.is_file:
            file.write(link.file_path.read_bytes())
            return
        with _session(link, settings) as session:
            _stream(session, link, settings, file, progressed)


def _stream(
    session: requests.Session,
    link: Link,
    settings: PipSettings,
    file: IO[bytes],
    progressed: Callable[[int, int | None], None],
) -> None:
    url = link.url_without_fragment
    with session.get(url, stream=True, timeout=settings.timeout, verify=session.verify) as response:
        response.raise_for_status()
        for part in response.iter_content(2**20):
            file.write(part)
            progressed(file.tell(), int(response.headers.get("Content-Length", 0)) or None)


_OR_A_PATH = ", or give the verifier a `path` to a wheel or a checkout"


@contextmanager
def _explaining(release: Release | str, way_out: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # two HTTP libraries, TLS and zip each have errors of their own
        reason = re.sub(r"://[^/\s]*@", "://", str(error) or type(error).__name__).rstrip(".")
        raise SourceError(
            f"Can't fetch {release}: {reason}. Check the release's name, the network and your pip "
            f"settings{way_out}."
        ) from None


def _find(release: Release, settings: PipSettings, for_this_python: bool = False) -> Link:
    place, wheels = next(_offers(release.name, str(release), settings, for_this_python))
    return _with_login(max(wheels, key=_preference), place)


def versions(name: str) -> set[str]:
    """Return every version of a package that has a wheel, yanked ones included."""
    with _explaining(name, ""):
        offers = _offers(name, name, read_pip_settings())
        return {link.filename.split("-")[1] for _, wheels in offers for link in wheels}


def _offers(
    name: str, requirement: str, settings: PipSettings, for_this_python: bool = False
) -> Iterator[tuple[str, list[Link]]]:
    """Yield each place that has wheels: local folders, the index, then extra ones. Raise if none has."""
    indexes = [settings.index_url or PackageFinder().sources[0]["url"], *settings.extra_index_urls]
    places: list[tuple[list[str], list[str]]] = [([], [place]) for place in settings.find_links]
    places += [] if settings.no_index else [([index], []) for index in indexes]
    failure, offered = None, False
    logging.getLogger("unearth").addHandler(_SILENCE)
    with _client(settings) as client:
        for index_urls, find_links in places:
            finder = PackageFinder(
                cast(Fetcher, client),
                index_urls=index_urls,
                find_links=find_links,
                ignore_compatibility=not for_this_python,
                only_binary=[name],
            )
            try:
                links = [found.link for found in finder.find_matches(requirement, allow_yanked=True)]
            except Exception as error:
                failure = failure or error
                continue
            if wheels := [link for link in links if link.is_wheel]:
                offered = True
                yield [*index_urls, *find_links][0], wheels
    if not offered:
        raise failure or LookupError("the package index offers no wheel of it")


_SILENCE = logging.NullHandler()


def _preference(link: Link) -> tuple[bool, bool, bool, str]:
    """Rank a wheel so that every machine chooses the same, and the plain release before its variants."""
    name = link.filename
    return ("+" not in name, "linux" in name and "x86_64" in name, name.endswith("-any.whl"), name)


def _with_login(link: Link, index: str) -> Link:
    """Add the login from the index's URL to a link on the same host."""
    login, _, host = Link(index).parsed.netloc.rpartition("@")
    if login and link.parsed.netloc == host and link.parsed.scheme == Link(index).parsed.scheme:
        return Link(link.parsed._replace(netloc=f"{login}@{host}").geturl())
    return link


def _certificates(settings: PipSettings) -> str | None:
    return settings.cert or os.environ.get("REQUESTS_CA_BUNDLE") or os.environ.get("CURL_CA_BUNDLE")


def _trust(settings: PipSettings) -> ssl.SSLContext:
    """Return TLS settings that trust the system's, certifi's and the user's certificates, like pip's."""
    context = ssl.create_default_context()
    # Python 3.13 sets this by default. It refuses many a company's own certificate, which pip accepts.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    for trusted in filter(None, (requests.utils.DEFAULT_CA_BUNDLE_PATH, _certificates(settings))):
        context.load_verify_locations(**{"capath" if Path(trusted).is_dir() else "cafile": trusted})
    if settings.client_cert:
        context.load_cert_chain(settings.client_cert)
    return context


class _Trusting(HTTPAdapter):
    def __init__(self, context: ssl.SSLContext | None, retry: Retry) -> None:
        self._context = context
        super().__init__(max_retries=retry)

    def init_poolmanager(self, *args: Any, **kwargs: Any) -> None:
        super().init_poolmanager(*args, **kwargs, ssl_context=self._context)

    def proxy_manager_for(self, proxy: str, **kwargs: Any) -> Any:
        return super().proxy_manager_for(proxy, **kwargs, ssl_context=self._context)


def _client(settings: PipSettings) -> PyPIClient:
    return PyPIClient(
        auth=MultiDomainBasicAuth(prompting=False),  # a login from the URL or from .netrc, as in pip
        trusted_hosts=settings.trusted_hosts,
        verify=_trust(settings),
        timeout=settings.timeout,
        proxy=settings.proxy,
        follow_redirects=True,
    )


def _session(link: Link, settings: PipSettings) -> requests.Session:
    session = requests.Session()
    host = link.parsed.netloc.rpartition("@")[2]
    unchecked = {host, link.parsed.hostname} & set(settings.trusted_hosts)
    session.verify = False if unchecked else _certificates(settings) or True
    session.cert = settings.client_cert
    if settings.proxy:
        session.proxies = {"http": settings.proxy, "https": settings.proxy}
    retry = Retry(total=3, backoff_factor=0.3, status_forcelist=(429, 500, 502, 503, 504))
    for scheme in ("http://", "https://"):
        session.mount(scheme, _Trusting(None if unchecked else _trust(settings), retry))
    return session
