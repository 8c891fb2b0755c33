"""Asks a server for a real model's text, by OpenAI's API alone. Each engine's subclass adds to it."""

import math
import threading
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, NamedTuple, TypeVar

from draftaudit.engines.openai_server.connection import Connection, ServerError, at
from draftaudit.engines.openai_server.drafts import DRAFTED, DraftCounts, counters, drafts_in, own_drafts
from draftaudit.errors import InputError
from draftaudit.models.rollouts import GREEDY, Sampling, TopLogprobs

CROWD = 8
"""The most requests that are in flight at once."""
SENTENCE = "The quick brown fox jumps over the"
_LIST_SIZES = (20, 10, 5, 2)
_NEVER = -1e4  # stands for a logprob of -inf, which each engine spells in its own way

Item = TypeVar("Item")
Result = TypeVar("Result")
Entry = tuple[Any, Any, dict[Any, Any]]
"""A token of a reply as the server wrote it, with its logprob and its list of the likeliest tokens."""


class Request(NamedTuple):
    prompt: list[int]
    max_tokens: int
    sampling: Sampling = GREEDY
    seed: int | None = None
    top_logprobs: int | None = None
    stop: str | None = None
    stop_token: int | None = None
    cache: str | None = None
    """Requests with the same name share their cached prefixes. One with None computes its whole prompt."""


class Reply(NamedTuple):
    tokens: list[int]
    text: str
    length: int
    """The number of tokens, by the server's own count."""
    stopped: bool
    """Whether it ended before `max_tokens` could end it."""
    logprobs: list[float | None]
    """It is shorter than `tokens` if the server left some out, as `top_logprobs` then is."""
    top_logprobs: list[TopLogprobs]
    drafts: DraftCounts
    prompt_length: int | None = None


class Pieces:
    """Numbers the pieces of text of servers that give no token ids. A whole prompt is one piece."""

    def __init__(self) -> None:
        self._numbers: dict[str, int] = {}
        self._texts: list[str] = []
        self._lock = threading.Lock()

    def number(self, text: str) -> int:
        with self._lock:
            if text not in self._numbers:
                self._numbers[text] = len(self._texts)
                self._texts.append(text)
            return self._numbers[text]

    def text(self, numbers: Iterable[int]) -> str:
        return "".join(self._texts[number] for number in numbers)


class Server:
    engine = "an OpenAI-compatible server"
    has_ids = False
    """Whether its tokens are the model's own ids, with the end token among them."""
    takes_stop_tokens = False
    lists_every_token = True
    """Whether a reply with logprobs has an entry for each of its tokens."""

    def __init__(self, connection: Connection, model: str, pieces: Pieces) -> None:
        self.connection, self.model, self._pieces = connection, model, pieces
        self.list_size = 0
        """How many of the likeliest tokens it lists, or 0 if it gives no logprobs."""
        self._lock = threading.Lock()
        self._drafts, self._requests, self._tokens = DraftCounts(), 0, 0

    def greet(self) -> None:
        """Learn what the server allows, from requests that hold none of the user's text."""
        prompt = self.tokenize(SENTENCE)
        self.generate(Request(prompt, 1))
        for size in _LIST_SIZES:
            with unless_refused():
                if listed := self.generate(Request(prompt, 1, top_logprobs=size)).top_logprobs:
                    self.list_size = min(size, len(listed[0])) if len(listed[0]) > 1 else 0
                break

    def tokenize(self, prompt: str | list[dict[str, Any]]) -> list[int]:
        if not isinstance(prompt, str):
            message = (
                f"The server at {self.connection.url} can't apply its chat template. Give plain prompts."
            )
            raise InputError(message, code="input.no-template")
        return [self._pieces.number(prompt)]

    def spell(self, tokens: list[int]) -> str:
        return self._pieces.text(tokens)

    def gives_raw_logprobs(self, sampling: Sampling) -> bool:
        """Return whether its logprobs are known to give the law of the tokens that it samples."""
        return False

    def wire(self, request: Request) -> tuple[str, dict[str, Any]]:
        """Return the path and the body of a request."""
        body = self._completion(request)
        if request.top_logprobs is None and self.list_size:
            body["logprobs"] = 1  # nothing else in a reply tells its tokens apart
        return "completions", body

    def streamed_wire(self, request: Request) -> tuple[str, dict[str, Any]]:
        return "completions", self._completion(request) | {"stream": True}

    def generate(self, request: Request) -> Reply:
        answer = self.connection.json(*self.wire(request))
        with self._reading(answer):
            reply = self._reply(answer, request)
            if not isinstance(reply.text, str) or not isinstance(reply.length, int):
                raise TypeError
        self._count(request.max_tokens, reply.drafts)
        return reply

    def stream(self, request: Request) -> str:
        """Return the text of a streamed reply."""
        return "".join(str(at(event, "choices", 0, "text") or "") for event in self._events(request))

    def chat(self, question: str, max_tokens: int, stream: bool) -> tuple[str, str]:
        """Return the reasoning and the answer of a greedy chat."""
        body: dict[str, Any] = {"model": self.model, "messages": [{"role": "user", "content": question}]}
        body |= self._sampling(GREEDY) | {"max_tokens": max_tokens, "stream": stream}
        if stream:
            parts = [
                at(one, "choices", 0, "delta") for one in self.connection.events("chat/completions", body)
            ]
        else:
            parts = [at(self.connection.json("chat/completions", body), "choices", 0, "message")]
        self._count(max_tokens, DraftCounts())
        reasoning = (at(part, "reasoning_content") or at(part, "reasoning") or "" for part in parts)
        return "".join(map(str, reasoning)), "".join(str(at(part, "content") or "") for part in parts)

    def window(self, requests: Sequence[Request]) -> int:
        """Return the most drafts in a round of these requests, if only a request of its own can tell."""
        return 0

    def score(self, prompt: list[int], tokens: list[int]) -> list[TopLogprobs]:
        """Return the likeliest tokens before each of `tokens`. No draft has a part in this."""
        return self.walk(prompt + tokens, range(len(prompt), len(prompt) + len(tokens)))

    def walk(self, text: list[int], ends: Sequence[int]) -> list[TopLogprobs]:
        """Return the likeliest tokens after each prefix of the text, by a request for one token.

        Each request finds the one before it in the cache, so the step between two ends is its batch size.
        """
        if not self.list_size or not ends:
            return [{} for _ in ends]
        with self._own_cache() as cache:
            replies = [
                self.generate(Request(text[:end], 1, GREEDY, None, self.list_size, cache=cache))
                for end in ends
            ]
        lists = [reply.top_logprobs[0] if reply.top_logprobs else {} for reply in replies]
        if self.has_ids:
            return lists
        # Text may be cut into other tokens when it comes back as a prompt. Their number then gives it away.
        start = self.generate(Request(text[:1], 1)).prompt_length
        kept = (
            start and reply.prompt_length == start + end - 1 for end, reply in zip(ends, replies, strict=True)
        )
        return [
            listed if same or end == 1 else {} for listed, same, end in zip(lists, kept, ends, strict=True)
        ]

    def together(self, ask: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        """Call `ask` on each item, with several in flight at once."""
        with ThreadPoolExecutor(CROWD) as pool:
            return list(pool.map(ask, items))

    @contextmanager
    def watching(self) -> Iterator[Callable[[], DraftCounts]]:
        """Give a function that returns the drafts of our own requests since the block began."""
        self._drafts, self._requests, self._tokens = DraftCounts(), 0, 0
        before = counters(self.connection)

        def drafts() -> DraftCounts:
            if self._drafts.drafted or DRAFTED not in before:
                return self._drafts
            return own_drafts(before, counters(self.connection), self._requests, self._tokens)

        yield drafts

    def _sampling(self, sampling: Sampling) -> dict[str, Any]:
        return {"top_p": 1.0, "presence_penalty": 0.0, "frequency_penalty": 0.0} | sampling.fields

    def _completion(self, request: Request) -> dict[str, Any]:
        """Return the body for /v1/completions."""
        body = {
            "model": self.model,
            "prompt": request.prompt if self.has_ids else self.spell(request.prompt),
            "max_tokens": request.max_tokens,
            "seed": request.seed,
            "logprobs": request.top_logprobs,
            "stop": request.stop and [request.stop],
            "stop_token_ids": None if request.stop_token is None else [request.stop_token],
        }
        return {key: value for key, value in body.items() if value is not None} | self._sampling(
            request.sampling
        )

    def _reply(self, answer: Any, request: Request) -> Reply:
        choice, number = answer["choices"][0], self._pieces.number
        entries, length = completion_entries(choice), at(answer, "usage", "completion_tokens")
        if request.max_tokens > 1:
            entries = _spelling(entries, choice["text"], length)
        return Reply(
            [number(token) for token, _, _ in entries]
            if self.list_size
            else list(map(number, choice["text"])),
            choice["text"],
            length or len(entries),
            choice.get("finish_reason") != "length",
            *read_entries(entries, request, lambda token: number(str(token))),
            drafts_in(answer),
            at(answer, "usage", "prompt_tokens"),
        )

    def _events(self, request: Request, **more: Any) -> list[Any]:
        path, body = self.streamed_wire(request)
        events = self.connection.events(path, body | more)
        self._count(request.max_tokens, DraftCounts())
        return events

    @contextmanager
    def _own_cache(self) -> Iterator[str]:
        yield uuid.uuid4().hex

    def _ids(self, path: str, body: dict[str, Any]) -> list[int]:
        answer = self.connection.json(path, body)
        with self._reading(answer):
            return token_ids(answer["tokens"])

    @contextmanager
    def _reading(self, answer: Any) -> Iterator[None]:
        """Turn whatever is missing or misshapen in an answer into an error."""
        try:
            yield
        except (LookupError, TypeError, ValueError, AttributeError, OverflowError):
            raise self.connection.error(
                "gave a reply that can't be read", said=str(answer), unreadable=1
            ) from None

    def _count(self, tokens: int, drafts: DraftCounts) -> None:
        with self._lock:
            self._drafts, self._requests = self._drafts.plus(drafts), self._requests + 1
            self._tokens += tokens


@contextmanager
def unless_refused() -> Iterator[None]:
    """Leave the block quietly if the server turns a request down."""
    try:
        yield
    except ServerError as error:
        if not error.is_refusal:
            raise


def completion_entries(choice: Any) -> list[Entry]:
    """Return the logprobs of a completion's choice, which servers write in either of OpenAI's two shapes."""
    if content := at(choice, "logprobs", "content"):
        return [
            (
                one["token"],
                one["logprob"],
                {top["token"]: top["logprob"] for top in one.get("top_logprobs") or ()},
            )
            for one in content
        ]
    tokens, values, lists = (
        at(choice, "logprobs", key) for key in ("tokens", "token_logprobs", "top_logprobs")
    )
    return [(token, at(values, i), at(lists, i) or {}) for i, token in enumerate(tokens or ())]


def _spelling(entries: list[Entry], text: str, length: int | None) -> list[Entry]:
    """Return the first entries, as far as their tokens surely spell the text one for one.

    Part of a character has no spelling of its own, and a server may skip it or give it the whole character.
    """
    skips = length is not None and len(entries) < length - 1
    for count, (token, _, _) in enumerate(entries):
        if not token or "\ufffd" in token or not text.startswith(token) or (skips and not token.isascii()):
            return entries[:count]
        text = text.removeprefix(token)
    return entries


def read_entries(
    entries: Sequence[Entry], request: Request, number: Callable[[Any], int] = int
) -> tuple[list[float | None], list[TopLogprobs]]:
    """Return the tokens' own logprobs, and their lists."""
    lists = []
    for token, _, listed in entries:
        # A server may add the token that it drew. A list must not depend on that, so it is taken out again.
        added = len(listed) > (request.top_logprobs or 0)
        lists.append(
            {number(key): logprob(value) for key, value in listed.items() if not added or key != token}
        )
    return [None if value is None else logprob(value) for _, value, _ in entries], lists


def logprob(value: Any) -> float:
    return _NEVER if value is None or math.isnan(value) else max(min(float(value), -_NEVER), _NEVER)


def token_ids(values: Any) -> list[int]:
    if not isinstance(values, list) or not all(type(value) is int and 0 <= value < 2**31 for value in values):
        raise TypeError
    return values
