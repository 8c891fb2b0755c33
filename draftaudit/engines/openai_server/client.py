"""Asks an OpenAI-compatible server for completions, and reads the tokens and the proof of drafts in them."""

import hashlib
import math
import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, nullcontext
from functools import reduce
from itertools import cycle
from typing import Any

import torch
from filelock import FileLock

from draftaudit import storage
from draftaudit.cases.sampling import Parameters
from draftaudit.cases.schema import Case
from draftaudit.engines.openai_server import OpenaiServer
from draftaudit.engines.openai_server.connection import Connection, at
from draftaudit.engines.openai_server.drafts import DRAFTED, DraftCounts, counters, drafts_in, own_drafts
from draftaudit.engines.openai_server.server import completion_entries, logprob
from draftaudit.errors import Unsupported
from draftaudit.models.checkpoints import LETTERS, NAME_PREFIX, prompt_tokens, target_checkpoint
from draftaudit.rounds import Logprobs
from draftaudit.verifiers.base import BASIC
from draftaudit.verifiers.protocol import Generated
from draftaudit.verifiers.shared import parameters_in_use, refuse_together
from draftaudit.verifiers.traits import Traits

_SPARE = 2  # tokens asked for beyond the case's length, since an engine doesn't draft its last ones
_FORBIDDEN = -80  # a logprob below this is that of a token which the checkpoint forbids


class ServerClient(OpenaiServer):
    # Servers differ on whether a penalty counts the prompt, so its law isn't known.
    supported_features = BASIC | {"block", "greedy", "engine_noise", "min_p", "top_k", "top_p"}
    supported_features |= {"raw_logprobs", "processed_logprobs"}
    _replies_count_drafts = False

    def describe(self, case: Case) -> Traits:
        refuse_together(
            case, "top_p", ("top_k", "min_p"), "a server may apply top-k, top-p and min-p in any order"
        )
        with closing(_Server(self.options)) as server:
            model = server.model_for(case)
            if (
                case.logprobs
                and any(kind.temperature not in (0, 1) for kind in case.mix)
                and server.is_sglang()
            ):
                raise Unsupported("SGLang's logprobs are raw only at the temperatures 0 and 1")
        return Traits(  # no reply says which method ran, so the report doesn't either
            keyed=False,
            applied_by=dict.fromkeys(("method", *parameters_in_use(case)), "the server"),
            not_run=("attention, which adds nothing in these models, so a fault of the cache can't show",),
            notes=(f"{self.options.url} served {model}. Its settings chose the draft, window and method.",),
        )

    def generate(self, case: Case, seeds: list[int]) -> Generated:
        with closing(_Server(self.options)) as server, ThreadPoolExecutor(self.options.concurrency) as pool:
            common = {"model": server.model_for(case), "prompt": prompt_tokens(case)}

            def trial(seed: int, kind: Parameters, top: Any) -> tuple[list[int], Any]:
                # llama.cpp keeps 32 bits of a seed, and takes all ones to mean none.
                body = common | {"max_tokens": case.length + _SPARE, "seed": seed % 2**31} | _sampling(kind)
                body["logprobs"] = None if top is None else max(top, 1)  # to llama.cpp, 0 means none
                reply = server.json(
                    "completions", {k: v for k, v in (body | self.options.body).items() if v is not None}
                )
                return server.tokens(reply, case), reply

            needs_counters = not self._replies_count_drafts and DRAFTED in counters(server)
            with self._turn() if needs_counters else nullcontext():
                before = counters(server) if needs_counters else {}
                asked = pool.map(trial, seeds, cycle(case.mix), cycle(case.wanted_logprobs))
                tokens, replies = zip(*asked, strict=True)
                drafts = reduce(DraftCounts.plus, map(drafts_in, replies))
                self._replies_count_drafts = bool(drafts.drafted)
                if before and not drafts.drafted:
                    most = len(seeds) * (case.length + _SPARE)
                    drafts = own_drafts(before, counters(server), len(seeds), most)
            logprobs = server.logprobs(replies, case) if case.logprobs else None
        return Generated(torch.tensor(tokens), drafts.drafted, drafts.accepted, None, logprobs)

    def _turn(self) -> FileLock:
        """Return a lock on the server's counters, so that one worker doesn't count another's requests."""
        return FileLock(
            storage.cache_folder("servers") / hashlib.sha256(self.options.url.encode()).hexdigest()
        )


class _Server(Connection):
    """Reads the replies of a server that has a toy, whose tokens are letters."""

    def __init__(self, options: OpenaiServer.Options) -> None:
        super().__init__(options.url, options.api_key_variable, options.timeout, options.concurrency)
        self._options = options

    def is_sglang(self) -> bool:
        return at(self.json("models"), "data", 0, "owned_by") == "sglang"

    def model_for(self, case: Case) -> str:
        """Return the model to ask for. Its name tells a stale export from a biased engine."""
        expected = target_checkpoint(case).name
        if self._options.model:
            return self._options.model
        listed = at(self.json("models"), "data")
        names = [str(at(model, "id")) for model in listed] if isinstance(listed, list) else []
        if expected in names:
            return expected
        if any(re.fullmatch(NAME_PREFIX + "[0-9a-f]{8}", name) for name in names):
            raise self.error(
                f"serves another target, {self.quoted(', '.join(names))}, and this case's is {expected}. "
                "Export this case, and serve that."
            )
        if len(names) != 1:
            raise self.error(f"lists {len(names)} models. Name the target with the option `model`.")
        return names[0]

    def tokens(self, reply: Any, case: Case) -> list[int]:
        text = at(reply, "choices", 0, "text")
        if not isinstance(text, str):
            raise self.error(f"gave a reply with no completion: {self.quoted(str(reply))}")
        letters = LETTERS[: case.target.tokens]
        if not set(text) <= set(letters):
            raise self.error(
                f"wrote {self.quoted(text)}, where the target knows only the letters {letters}. "
                "Serve the checkpoints that `draftaudit export` writes for this case."
            )
        if len(text) != case.length + _SPARE:
            raise self.error(
                f"gave {len(text)} tokens where {case.length + _SPARE} were asked for. "
                "Remove its stop words and its limits on length."
            )
        return [letters.index(letter) for letter in text[: case.length]]

    def logprobs(self, replies: tuple[Any, ...], case: Case) -> Logprobs:
        """Return each reply's logprobs. A missing one is NaN, and a short list ends in -1."""
        letters = list(LETTERS[: case.target.tokens])
        values = torch.full((len(replies), case.length), math.nan)
        ids = torch.full((*values.shape, len(letters)), -1)
        likeliest = torch.zeros(ids.shape)
        for trial, reply in enumerate(replies):
            try:
                entries = completion_entries(at(reply, "choices", 0))[: case.length]
                for place, (_, value, listed) in enumerate(entries):
                    values[trial, place] = math.nan if value is None else value
                    ranked = sorted(((logprob(its), token) for token, its in listed.items()), reverse=True)
                    # Forbidden letters tie with the tokenizer's own tokens, so any of them may fill a list.
                    allowed = [(its, token) for its, token in ranked if its > _FORBIDDEN]
                    others = [(-math.inf, one) for one in letters if logprob(listed.get(one)) <= _FORBIDDEN]
                    for rank, (its, token) in enumerate((allowed + others)[: min(len(ranked), len(letters))]):
                        ids[trial, place, rank] = letters.index(token) if token in letters else -1
                        likeliest[trial, place, rank] = its
            except (LookupError, TypeError, ValueError, AttributeError, RuntimeError):
                raise self.error("gave logprobs that can't be read", said=str(reply)) from None
        return Logprobs(values, None, ids, likeliest)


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
