"""Talks HTTP to the server at the user's address and to no other, so it follows no proxy or redirect."""

import json
import os
import re
import time
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import requests
from requests.adapters import HTTPAdapter

from draftaudit.errors import AuditError, InputError

_BUSY = (requests.codes.too_many_requests, requests.codes.service_unavailable)
_PAUSES = (0.5, 1, 2, 4, 8, 16)  # seconds before each retry, unless the server names its own
_LONGEST_PAUSE = 30
_HANG_UPS = 2  # that are retried, as a server may close a connection just as it is used again
_LARGEST_REPLY = 2**28  # bytes
_QUOTED = 200  # characters


class ServerError(AuditError):
    """Raised when a server can't be reached, or gives a reply that can't be used."""

    code = "server"
    said = ""
    """What the server said, if the message leaves it out because it may repeat a user's text."""

    @property
    def is_refusal(self) -> bool:
        """Whether the server is at work, and turned down this kind of request."""
        return self.facts.get("status") in (400, 404, 405, 422, 500, 501)


class _Response(NamedTuple):
    status: int
    text: str
    retry_after: str


def api_address(url: str) -> str:
    """Return where the API begins, such as http://127.0.0.1:8080/v1, or raise `ValueError` with advice."""
    advice = "give a whole address, such as http://127.0.0.1:8080/v1"
    try:
        parts = urlsplit(url.strip())
        (parts.hostname or "").encode("idna")  # it refuses an empty label, as in a..b
        is_whole = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:  # its message may quote a password
        is_whole = False
    if not is_whole:
        raise ValueError(advice)
    if "@" in parts.netloc or parts.query or parts.fragment:
        raise ValueError("it may hold no password or query, as reports show it. Put a key in the environment")
    path = parts.path.rstrip("/").removesuffix("/completions").removesuffix("/chat")
    return parts._replace(path=path or "/v1").geturl()


class Connection:
    """Sends requests to one server, from any thread.

    A path that starts with a slash is taken from the server's root, and any other from where its API begins.
    """

    def __init__(self, url: str, key_variable: str | None, timeout: float, concurrency: int) -> None:
        self.url, self.key_variable, self._timeout = url, key_variable, timeout
        self.may_quote = True
        """Whether an error may quote the server. Set it to False before users' text is sent."""
        self._session = requests.Session()
        self._session.trust_env = False
        self._session.mount(url.partition(":")[0], HTTPAdapter(pool_maxsize=concurrency))
        self._key = _key_in(key_variable) if key_variable else ""
        if self._key:
            self._session.headers["Authorization"] = f"Bearer {self._key}"

    def close(self) -> None:
        self._session.close()

    def address(self, path: str) -> str:
        return self.url.removesuffix("/v1") + path if path.startswith("/") else f"{self.url}/{path}"

    def json(self, path: str, body: dict[str, Any] | None = None) -> Any:
        """Return the server's answer to a POST of the body, or to a GET if there is none."""
        return self._parsed(self.text(path, body), path)

    def events(self, path: str, body: dict[str, Any]) -> list[Any]:
        """Return the events of a streamed reply."""
        lines = re.split(r"\r\n?|\n", self.text(path, body))
        data = (line.removeprefix("data:").strip() for line in lines if line.startswith("data:"))
        events = [self._parsed(text, path) for text in data if text != "[DONE]"]
        if not events or any(at(event, "error") for event in events):
            raise self.error(f"gave no whole stream at {path}", said=str(events[-1:]))
        return events

    def text(self, path: str, body: dict[str, Any] | None = None) -> str:
        response = self._send(path, body)
        for pause in _PAUSES:
            if response.status not in _BUSY:
                break
            asked = response.retry_after
            time.sleep(min(float(asked), _LONGEST_PAUSE) if asked.isdecimal() else pause)
            response = self._send(path, body)
        if response.status != requests.codes.ok:
            problem = f"answered {path} with status {response.status}"
            raise self.error(problem, said=response.text, status=response.status)
        return response.text

    def error(self, problem: str, said: str | None = None, **facts: str | int) -> ServerError:
        """Return an error that says what the server did, and quotes what it `said` if that is allowed."""
        if said is not None and self.may_quote:
            problem += f": {self.quoted(said)}"
        elif said is not None:
            problem += ". report.html has its words."
        error = ServerError(f"The server at {self.url} {problem}", code=None, **facts)
        error.said = self.without_key(said or "")[: 10 * _QUOTED]
        return error

    def quoted(self, text: str) -> str:
        text = self.without_key(text)
        return repr(text if len(text) <= _QUOTED else text[:_QUOTED] + "...")

    def without_key(self, text: str) -> str:
        """Hide the key in something that the server said, since an error may echo it."""
        for spelling in (self._key, json.dumps(self._key)[1:-1]) if self._key else ():
            text = text.replace(spelling, "KEY")
        return text

    def _parsed(self, text: str, path: str) -> Any:
        try:
            return json.loads(text)
        except (ValueError, RecursionError):
            raise self.error(
                f"answered {path} with something that isn't JSON", said=text, unreadable=1
            ) from None

    def _send(self, path: str, body: dict[str, Any] | None, hang_ups: int = _HANG_UPS) -> _Response:
        method, deadline = "GET" if body is None else "POST", time.monotonic() + self._timeout
        options: dict[str, Any] = dict(json=body, timeout=self._timeout, allow_redirects=False, stream=True)
        try:
            with self._session.request(method, self.address(path), **options) as response:
                content = bytearray()
                for part in response.iter_content(2**16):
                    content += part
                    if time.monotonic() > deadline:
                        raise TimeoutError
                    if len(content) > _LARGEST_REPLY:
                        raise self.error(f"answered {path} with over {_LARGEST_REPLY // 2**20} MiB.")
        except (requests.RequestException, TimeoutError) as error:
            cause = _root_cause(error)
        else:
            text = content.decode(errors="replace")
            return _Response(response.status_code, text, response.headers.get("Retry-After", ""))
        if hang_ups and isinstance(cause, ConnectionResetError | BrokenPipeError):
            return self._send(path, body, hang_ups - 1)
        raise self._unreachable(cause)

    def _unreachable(self, cause: BaseException) -> ServerError:
        if isinstance(cause, TimeoutError):
            return self.error(
                f"gave no answer within {self._timeout:g} seconds. If it is only slow, raise the timeout."
            )
        why = self.quoted(str(cause)) if self.may_quote else type(cause).__name__
        return self.error(f"can't be reached, or hung up: {why}. Check that it is running.")


def at(document: Any, *path: str | int) -> Any:
    """Return what a JSON document holds at this path of keys and indices, or None."""
    for step in path:
        if isinstance(step, int):
            document = document[step] if isinstance(document, list) and step < len(document) else None
        else:
            document = document.get(step) if isinstance(document, dict) else None
    return document


def _root_cause(error: BaseException) -> BaseException:
    while deeper := error.__cause__ or error.__context__:
        error = deeper
    return error


def _key_in(variable: str) -> str:
    key = os.environ.get(variable, "").strip()
    if re.fullmatch(r"[!-~]+", key):
        return key
    # Someone may have given the key itself, in place of its variable's name.
    named = variable if re.fullmatch(r"[A-Z]+(_[A-Z]+)*", variable) else "a variable"
    message = f"The key should be in {named}, which is unset or holds no key. Export it, and give its name."
    raise InputError(message, code="input.key")
