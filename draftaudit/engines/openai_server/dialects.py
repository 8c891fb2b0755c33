"""Speaks to vLLM, SGLang and llama.cpp in their own fields, which give token ids and teacher forcing."""

import queue
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise
from typing import Any

from draftaudit.engines.openai_server.connection import Connection, ServerError, at
from draftaudit.engines.openai_server.drafts import drafts_in
from draftaudit.engines.openai_server.server import (
    CROWD,
    SENTENCE,
    Entry,
    Pieces,
    Reply,
    Request,
    Server,
    completion_entries,
    read_entries,
    token_ids,
    unless_refused,
)
from draftaudit.errors import InputError
from draftaudit.models.rollouts import Sampling, TopLogprobs


class _ScoresPrompts(Server):
    """Holds what vLLM and SGLang share. Both can score a whole text in one request."""

    has_ids = takes_stop_tokens = True
    _scores_prompts = False

    def greet(self) -> None:
        super().greet()
        first, *others = self.tokenize(SENTENCE)
        with unless_refused():  # some kinds of speculation rule it out
            self._scores_prompts = bool(self.list_size) and all(self._prompt_lists([first], others) or [{}])

    def tokenize(self, prompt: str | list[dict[str, Any]]) -> list[int]:
        return self._ids(
            "/tokenize", {"model": self.model, "prompt" if isinstance(prompt, str) else "messages": prompt}
        )

    def spell(self, tokens: list[int]) -> str:
        body = {"model": self.model, "tokens": tokens, "skip_special_tokens": False}
        answer = self.connection.json("/detokenize", body) if tokens else None
        return str(at(answer, "prompt") or at(answer, "text") or "")

    def score(self, prompt: list[int], tokens: list[int]) -> list[TopLogprobs]:
        if not self._scores_prompts or not tokens:
            return super().score(prompt, tokens)
        return self._prompt_lists(prompt, tokens) or [{} for _ in tokens]

    def _prompt_lists(self, prompt: list[int], tokens: list[int]) -> list[TopLogprobs]:
        """Score the text in one request. Return nothing if the answer doesn't match its tokens."""
        request = Request(prompt + tokens, 1, top_logprobs=self.list_size)
        path, body = self.wire(request)
        answer = self.connection.json(path, body | self._scoring(len(prompt)))
        self._count(1, drafts_in(None))
        with self._reading(answer):
            entries = self._prompt_entries(answer, request.prompt)[-len(tokens) :]
            return read_entries(entries, request)[1] if [token for token, _, _ in entries] == tokens else []

    def _scoring(self, start: int) -> dict[str, Any]:
        """Return the fields that ask for the prompt's logprobs, from this position on."""
        raise NotImplementedError

    def _prompt_entries(self, answer: Any, prompt: list[int]) -> list[Entry]:
        raise NotImplementedError

    def _sampling(self, sampling: Sampling) -> dict[str, Any]:
        neutral = {
            "top_k": -1,
            "min_p": 0.0,
            "repetition_penalty": 1.0,
        }  # the model's own defaults may not be
        return neutral | super()._sampling(sampling)

    def _completion(self, request: Request) -> dict[str, Any]:
        return super()._completion(request) | {"cache_salt": request.cache or uuid.uuid4().hex}


class VllmServer(_ScoresPrompts):
    engine = "vLLM"

    def gives_raw_logprobs(self, sampling: Sampling) -> bool:
        return True

    def wire(self, request: Request) -> tuple[str, dict[str, Any]]:
        return "completions", self._completion(request) | {
            "return_token_ids": True,
            "return_tokens_as_token_ids": True,
        }

    def _reply(self, answer: Any, request: Request) -> Reply:
        choice = answer["choices"][0]
        entries = read_entries(
            completion_entries(choice), request, lambda name: int(name.removeprefix("token_id:"))
        )
        length, stopped = answer["usage"]["completion_tokens"], choice["finish_reason"] != "length"
        return Reply(
            token_ids(choice["token_ids"]), choice["text"], length, stopped, *entries, drafts_in(answer)
        )

    def _scoring(self, start: int) -> dict[str, Any]:
        return {"prompt_logprobs": self.list_size}

    def _prompt_entries(self, answer: Any, prompt: list[int]) -> list[Entry]:
        rows = at(answer, "choices", 0, "prompt_logprobs") or []
        lists = [{int(token): entry["logprob"] for token, entry in (row or {}).items()} for row in rows]
        if len(lists) != len(prompt):
            return []
        return [(token, listed.get(token), listed) for token, listed in zip(prompt, lists, strict=True)]


class SglangServer(_ScoresPrompts):
    """Uses SGLang's own /generate, since its OpenAI API names the listed tokens only by their text."""

    engine = "SGLang"

    def gives_raw_logprobs(self, sampling: Sampling) -> bool:
        return sampling.temperature in (0, 1)  # it divides by the temperature first

    def wire(self, request: Request) -> tuple[str, dict[str, Any]]:
        body = self._completion(request)
        sampling = self._sampling(request.sampling) | {"max_new_tokens": request.max_tokens}
        sampling |= {name: body[name] for name in ("stop", "stop_token_ids") if name in body}
        if request.seed is not None:
            sampling["sampling_seed"] = request.seed
        return "/generate", {
            "input_ids": request.prompt,
            "sampling_params": sampling,
            "return_logprob": request.top_logprobs is not None,
            "top_logprobs_num": request.top_logprobs or 0,
            "cache_salt": body["cache_salt"],
        }

    def _reply(self, answer: Any, request: Request) -> Reply:
        meta = answer["meta_info"]
        if (ending := meta["finish_reason"]["type"]) == "abort":
            raise self.connection.error("aborted a request", said=str(meta["finish_reason"]))
        return Reply(
            token_ids(answer["output_ids"]),
            answer["text"],
            meta["completion_tokens"],
            ending != "length",
            *read_entries(self._entries(meta, "output"), request),
            drafts_in(answer),
        )

    def _scoring(self, start: int) -> dict[str, Any]:
        return {"logprob_start_len": start - 1}  # the first token that it names gets no logprob

    def _prompt_entries(self, answer: Any, prompt: list[int]) -> list[Entry]:
        return self._entries(answer["meta_info"], "input")

    @staticmethod
    def _entries(meta: dict[str, Any], side: str) -> list[Entry]:
        lists = meta.get(f"{side}_top_logprobs")
        return [
            (token, value, {other: its for its, other, *_ in at(lists, place) or ()})
            for place, (value, token, *_) in enumerate(meta.get(f"{side}_token_logprobs") or ())
        ]


class LlamaServer(Server):
    """Uses llama.cpp's own /completion, since its OpenAI API gives token ids only with logprobs."""

    engine = "llama.cpp"
    has_ids = True
    lists_every_token = False  # it skips those that end inside a character

    def greet(self) -> None:
        slots = None
        with unless_refused():
            slots = at(self.connection.json("/props"), "total_slots")
        self._slots: queue.Queue[int] = queue.Queue()
        for slot in range(min(slots, CROWD) if isinstance(slots, int) and slots > 0 else 1):
            self._slots.put(slot)
        self._cached: set[str] = set()
        self._whole_character = self._ids("/tokenize", {"content": "a"})[-1]
        super().greet()

    def tokenize(self, prompt: str | list[dict[str, Any]]) -> list[int]:
        if not isinstance(prompt, str):
            prompt = str(at(self.connection.json("/apply-template", {"messages": prompt}), "prompt"))
        return self._ids("/tokenize", {"content": prompt, "add_special": True})

    def spell(self, tokens: list[int]) -> str:
        return str(at(self.connection.json("/detokenize", {"tokens": tokens}), "content") or "")

    def gives_raw_logprobs(self, sampling: Sampling) -> bool:
        return True

    def wire(self, request: Request) -> tuple[str, dict[str, Any]]:
        body = self._completion(request) | {"return_tokens": True}
        body |= {"n_predict": body.pop("max_tokens"), "n_probs": body.pop("logprobs", 0)}
        if request.cache:
            # Raw logprobs don't see this bias. It keeps the one token from ending inside a character.
            body["logit_bias"] = [[self._whole_character, 1000]]
            body |= {"id_slot": int(request.cache), "cache_prompt": request.cache in self._cached}
            self._cached.add(request.cache)
        return "/completion", body

    def window(self, requests: Sequence[Request]) -> int:
        steps = [0]
        for request in requests:
            totals = [drafts_in(event).drafted for event in self._events(request, timings_per_token=True)]
            steps += [later - earlier for earlier, later in pairwise(sorted({0, *totals}))]
        return max(steps)

    def _sampling(self, sampling: Sampling) -> dict[str, Any]:
        order = ["temperature", "min_p", "top_k", "top_p"]  # it would temper last, after samplers of its own
        neutral = {"top_k": 0, "min_p": 0.0, "samplers": order, "mirostat": 0, "dynatemp_range": 0}
        return neutral | super()._sampling(sampling)

    def _completion(self, request: Request) -> dict[str, Any]:
        return {"seed": -1, "cache_prompt": False} | super()._completion(request)

    def _reply(self, answer: Any, request: Request) -> Reply:
        tokens = token_ids(answer["tokens"])
        entries: list[Entry] = []
        for token, one in zip(tokens, answer.get("completion_probabilities") or (), strict=False):
            if one["id"] != token:  # an entry is missing, here or at a like token just before
                del entries[-1:]
                break
            entries.append(
                (token, one["logprob"], {top["id"]: top["logprob"] for top in one["top_logprobs"]})
            )
        length, stopped = answer["tokens_predicted"], answer["stop_type"] != "limit"
        return Reply(
            tokens, answer["content"], length, stopped, *read_entries(entries, request), drafts_in(answer)
        )

    @contextmanager
    def _own_cache(self) -> Iterator[str]:
        """Hold one slot, so that the server can't pick another that has more of the text already."""
        slot = self._slots.get()
        self._cached.discard(str(slot))
        try:
            yield str(slot)
        finally:
            self._slots.put(slot)


_BY_OWNER: dict[str, type[Server]] = {"vllm": VllmServer, "sglang": SglangServer, "llamacpp": LlamaServer}


def connect(connection: Connection, model: str | None, pieces: Pieces) -> Server:
    """Return the server, in the richest dialect that it speaks. `model` picks one of several."""
    listed = None
    with unless_refused():
        listed = at(connection.json("models"), "data")
    cards = {str(at(card, "id")): card for card in listed} if isinstance(listed, list) else {}
    if model is None and len(cards) != 1:
        names = connection.quoted(", ".join(cards))
        message = (
            f"The server at {connection.url} lists {len(cards)} models: {names}. Name one with --served-name."
        )
        raise InputError(message, code="input.served-name")
    model = model or next(iter(cards))
    owner = str(at(cards.get(model, at(listed, 0)), "owned_by"))
    # A fork of vLLM has its fields but not its name. A proxy may have an engine's name but not its paths.
    server: Server = _BY_OWNER.get(owner, VllmServer)(connection, model, pieces)
    try:
        server.greet()
    except ServerError as error:
        if not error.is_refusal and "unreadable" not in error.facts:
            raise
        server = Server(connection, model, pieces)
        server.greet()
    connection.may_quote = False
    return server
