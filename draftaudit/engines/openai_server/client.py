"""Asks an OpenAI-compatible server for completions, and reads the tokens and the proof of drafts in them."""

import hashlib
import math
import os
import re
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, nullcontext
from itertools import cycle
from typing import Any

import requests
import torch
from filelock import FileLock
from prometheus_client.parser import text_string_to_metric_families
from requests.adapters import HTTPAdapter

from draftaudit import storage
from draftaudit.cases.sampling import Parameters
from draftaudit.cases.schema import Case
from draftaudit.engines.openai_server import OpenaiServer
from draftaudit.errors import AuditError
from draftaudit.models.checkpoints import LETTERS, NAME_PREFIX, prompt_tokens, target_checkpoint
from draftaudit.verifiers.base import BASIC
from draftaudit.verifiers.protocol import Generated
from draftaudit.verifiers.shared import parameters_in_use, refuse_together
from draftaudit.verifiers.traits import Traits

_SPARE = 2  # tokens asked for beyond the case's length, since an engine doesn't draft its last ones
# Where a reply counts its drafts: the path to the object, and its fields for all drafts and the accepted.
_COUNTS_IN_REPLIES = (
    (("timings",), "draft_n", "draft_n_accepted"),  # llama.cpp
    (("metrics", "speculative_decoding"), "num_draft_tokens", "num_accepted_draft_tokens"),  # vLLM
    (("sglext", "spec_tokens_details"), "spec_num_proposed_drafts", "spec_num_correct_drafts"),  # SGLang
)
# The counters that vLLM publishes at /metrics.
_DRAFTED, _ACCEPTED = "spec_decode_num_draft_tokens_total", "spec_decode_num_accepted_tokens_total"
_REQUESTS, _TOKENS = "request_success_total", "generation_tokens_total"


class ServerClient(OpenaiServer):
    # Servers differ on whether a penalty counts the prompt, so its law isn't known.
    supported_features = BASIC | {"block", "greedy", "engine_noise", "min_p", "top_k", "top_p"}
    _replies_count_drafts = False

    def describe(self, case: Case) -> Traits:
        refuse_together(
            case, "top_p", ("top_k", "min_p"), "a server may apply top-k, top-p and min-p in any order"
        )
        with closing(_Server(self.options)) as server:
            model = server.model_for(case)
        return Traits(  # no reply says which method ran, so the report doesn't either
            keyed=False,
            applied_by=dict.fromkeys(("method", *parameters_in_use(case)), "the server"),
            not_run=("attention, which adds nothing in these models, so a fault of the cache can't show",),
            notes=(f"{self.options.url} served {model}. Its settings chose the draft, window and method.",),
        )

    def generate(self, case: Case, seeds: list[int]) -> Generated:
        with closing(_Server(self.options)) as server, ThreadPoolExecutor(self.options.concurrency) as pool:
            common = {"model": server.model_for(case), "prompt": prompt_tokens(case)}

            def trial(seed: int, kind: Parameters) -> tuple[list[int], tuple[int, int]]:
                # llama.cpp keeps 32 bits of a seed, and takes all ones to mean none.
                body = common | {"max_tokens": case.length + _SPARE, "seed": seed % 2**31} | _sampling(kind)
                reply = server.complete(
                    {k: v for k, v in (body | self.options.body).items() if v is not None}
                )
                return server.tokens(reply, case), _drafts_in(reply)

            needs_counters = not self._replies_count_drafts and _DRAFTED in server.counters()
            with self._turn() if needs_counters else nullcontext():
                before = server.counters() if needs_counters else {}
                tokens, counts = zip(*pool.map(trial, seeds, cycle(case.mix)), strict=True)
                drafted, accepted = map(sum, zip(*counts, strict=True))
                self._replies_count_drafts = bool(drafted)
                if before and not drafted:
                    drafted, accepted = _own_drafts(
                        before, server.counters(), len(seeds), case.length + _SPARE
                    )
        return Generated(torch.tensor(tokens), drafted, accepted, None)

    def _turn(self) -> FileLock:
        """Return a lock on the server's counters, so that one worker doesn't count another's requests."""
        return FileLock(
            storage.cache_folder("servers") / hashlib.sha256(self.options.url.encode()).hexdigest()
        )


class _Server:
    """Talks to the server at the user's address and to no other, so it follows no proxy or redirect."""

    def __init__(self, options: OpenaiServer.Options) -> None:
        self._options = options
        self._session = requests.Session()
        self._session.trust_env = False
        self._session.mount(options.url.partition(":")[0], HTTPAdapter(pool_maxsize=options.concurrency))
        self._key = ""
        if variable := options.api_key_variable:
            self._key = os.environ.get(variable, "").strip()
            if not re.fullmatch(r"[!-~]+", self._key):
                raise AuditError(f"`api_key_variable` names {variable}, which is unset or holds no key.")
            self._session.headers["Authorization"] = f"Bearer {self._key}"

    def close(self) -> None:
        self._session.close()

    def model_for(self, case: Case) -> str:
        """Return the model to ask for. Its name tells a stale export from a biased engine."""
        expected = target_checkpoint(case).name
        if self._options.model:
            return self._options.model
        listed = _at(self._json("GET", "/models"), "data")
        names = [str(_at(model, "id")) for model in listed] if isinstance(listed, list) else []
        if expected in names:
            return expected
        if any(re.fullmatch(NAME_PREFIX + "[0-9a-f]{8}", name) for name in names):
            raise self._error(
                f"serves another target, {self._quoted(', '.join(names))}, and this case's is {expected}. "
                "Export this case, and serve that."
            )
        if len(names) != 1:
            raise self._error(f"lists {len(names)} models. Name the target with the option `model`.")
        return names[0]

    def complete(self, body: dict[str, Any]) -> Any:
        return self._json("POST", "/completions", body)

    def tokens(self, reply: Any, case: Case) -> list[int]:
        choices = _at(reply, "choices")
        text = _at(choices[0], "text") if isinstance(choices, list) and choices else None
        if not isinstance(text, str):
            raise self._error(f"gave a reply with no completion: {self._quoted(str(reply))}")
        letters = LETTERS[: case.target.tokens]
        if not set(text) <= set(letters):
            raise self._error(
                f"wrote {self._quoted(text)}, where the target knows only the letters {letters}. "
                "Serve the checkpoints that `draftaudit export` writes for this case."
            )
        if len(text) != case.length + _SPARE:
            raise self._error(
                f"gave {len(text)} tokens where {case.length + _SPARE} were asked for. "
                "Remove its stop words and its limits on length."
            )
        return [letters.index(letter) for letter in text[: case.length]]

    def counters(self) -> dict[str, int]:
        """Read the server's Prometheus metrics, summed over their labels and named without their prefix."""
        totals: Counter[str] = Counter()
        try:
            response = self._request("GET", self._options.url.removesuffix("/v1") + "/metrics")
            for family in text_string_to_metric_families(response.text):
                for sample in family.samples:
                    if math.isfinite(sample.value):
                        totals[sample.name.rpartition(":")[2]] += int(sample.value)
        except (AuditError, ValueError):  # the page is optional, and a server that is down shows it soon
            return {}
        return totals

    def _json(self, method: str, path: str, body: dict[str, Any] | None = None) -> Any:
        response = self._request(method, self._options.url + path, body)
        if response.status_code != requests.codes.ok:
            raise self._error(
                f"answered {method} {path} with status {response.status_code}: {self._quoted(response.text)}"
            )
        try:
            return response.json()
        except ValueError:
            raise self._error(
                f"answered {method} {path} with {self._quoted(response.text)}, which isn't JSON."
            ) from None

    def _request(self, method: str, url: str, body: dict[str, Any] | None = None) -> requests.Response:
        timeout = self._options.timeout
        try:
            return self._session.request(method, url, json=body, timeout=timeout, allow_redirects=False)
        except requests.RequestException as error:
            cause: BaseException = error
            while deeper := cause.__cause__ or cause.__context__:
                cause = deeper
            if isinstance(cause, TimeoutError):
                problem = f"gave no answer within {timeout:g} seconds. If it is only slow, raise `timeout`."
            else:
                problem = (
                    f"can't be reached, or hung up: {self._quoted(str(cause))}. Check that it is running."
                )
            raise self._error(problem) from None

    def _quoted(self, text: str) -> str:
        """Quote the start of what the server said, without the key, which an error may echo."""
        text = text.replace(self._key, "KEY") if self._key else text
        return repr(text if len(text) <= 200 else text[:200] + "...")

    def _error(self, problem: str) -> AuditError:
        return AuditError(f"The server at {self._options.url} {problem}", code="server")


def _sampling(kind: Parameters) -> dict[str, Any]:
    """Return a request's sampling fields. Every cut is spelt out, since a server's defaults may truncate."""
    return {
        "temperature": kind.temperature,
        "top_k": kind.top_k or -1,
        "top_p": kind.top_p,
        "min_p": kind.min_p,
        "samplers": ["temperature", "min_p", "top_k", "top_p"],  # llama.cpp would temper last
        "return_spec_tokens_details": True,  # for SGLang
    }


def _own_drafts(before: dict[str, int], after: dict[str, int], requests: int, each: int) -> tuple[int, int]:
    """Return the drafts and the accepted drafts that the counters gained, if only our requests were served.

    Otherwise they may be another client's, and prove nothing.
    """
    gain = {name: count - before.get(name, 0) for name, count in after.items()}
    if not 0 < gain.get(_REQUESTS, 0) <= requests or gain.get(_TOKENS, 0) > requests * each:
        return 0, 0
    return max(0, gain.get(_DRAFTED, 0)), max(0, gain.get(_ACCEPTED, 0))


def _drafts_in(reply: Any) -> tuple[int, int]:
    for path, *fields in _COUNTS_IN_REPLIES:
        drafted, accepted = (_at(reply, *path, field) for field in fields)
        if isinstance(drafted, int) and isinstance(accepted, int) and 0 <= accepted <= drafted < 2**31:
            return drafted, accepted
    return 0, 0


def _at(document: Any, *path: str) -> Any:
    for key in path:
        document = document.get(key) if isinstance(document, dict) else None
    return document
