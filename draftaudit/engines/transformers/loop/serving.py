"""Serves requests one after another, each with a call of `generate`, and watches its rounds."""

import json
from typing import Any

import torch
from tokenizers import Tokenizer, decoders
from tokenizers.models import BPE
from torch import Tensor
from transformers import PreTrainedTokenizerFast

from draftaudit.engines.transformers.loop import models
from draftaudit.errors import Unsupported
from draftaudit.loop import toy
from draftaudit.loop.messages import BootSettings, EngineRequest, Replies, TokenLogprobs, Workload
from draftaudit.loop.traffic import Output, Sample, Traffic

_PROBE = "abcdef"  # to learn how each token is spelt, the engine decodes it after this text


class RunningTransformers:
    def __init__(self, settings: BootSettings) -> None:
        self._target = models.language_model(settings, is_draft=False)
        self._target.get_decoder().layers[0].register_forward_pre_hook(self._note_pass)
        self._arguments = _drafting(settings) | json.loads(settings.settings)
        self._tokenizer = _tokenizer(settings.vocabulary)
        self._rows = "logits" if settings.logprobs == "raw" else "scores"

    def serve(self, workload: Workload) -> Replies:
        if workload.toy:
            models.Head.tables = workload.toy
        traffic = Traffic(workload.requests)
        while traffic.has_more:
            for number, request in traffic.arrivals(is_idle=True):
                if request.abort_after is None:  # no other request could notice an aborted one
                    traffic.ended(number, [self._reply(request, traffic, (number, 0))])
        return traffic.replies()

    def _reply(self, request: EngineRequest, traffic: Traffic, sample: Sample) -> Output:
        tokens, rows = self._generate(request, RoundWatch(traffic, sample))
        # Even without speculation, the engine stops at a string that begins in the prompt. Other engines
        # don't, so such a reply is continued, and cut where they would end it.
        if _stopped_in_the_prompt(request, tokens):
            more, more_rows = self._generate(_rest_of(request, tokens), RoundWatch(traffic, sample))
            tokens, rows = _up_to_a_string(tokens + more, request.stop_strings), rows + more_rows
        if request.logprobs is None:
            return Output(tokens)
        return Output(tokens, None, _logprobs(tokens, rows, request.logprobs))

    def _generate(self, request: EngineRequest, rounds: "RoundWatch") -> tuple[list[int], list[Tensor]]:
        """Return the reply's tokens, and their rows of logits if the request asks for logprobs."""
        self._rounds, prompt = rounds, torch.tensor([request.prompt])
        try:
            output = self._target.generate(
                prompt,
                attention_mask=torch.ones_like(prompt),
                tokenizer=self._tokenizer,
                streamer=rounds,
                return_dict_in_generate=True,
                **{f"output_{self._rows}": request.logprobs is not None},
                **_sampling(request) | self._arguments,
            )
        except ValueError as error:
            raise Unsupported(f"The engine refuses the request: {error}") from None
        return output.sequences[0, prompt.shape[1] :].tolist(), list(getattr(output, self._rows) or ())

    def _note_pass(self, layer: object, arguments: tuple[Tensor, ...]) -> None:
        self._rounds.read(arguments[0].shape[1])


class RoundWatch:
    """Tells a `Traffic` of each round. As the engine's streamer, it gets the prompt and then each round's."""

    def __init__(self, traffic: Traffic, sample: Sample) -> None:
        self._traffic, self._sample = traffic, sample
        self._unread = 0  # committed tokens that the target's next pass reads before any drafts
        self._drafts = 0

    def read(self, tokens: int) -> None:
        """Learn how many tokens a pass of the target reads."""
        self._drafts = tokens - self._unread

    def put(self, tokens: Tensor) -> None:
        if self._unread:
            self._traffic.stepped({self._sample: (self._drafts, tokens.numel())}, overlaps=False)
        self._unread = 1 if self._unread else tokens.numel()

    def end(self) -> None: ...


def _drafting(settings: BootSettings) -> dict[str, Any]:
    """Return the arguments of `generate` that choose the speculator."""
    match settings.speculator:
        case "draft-model":
            assistant = models.language_model(settings, is_draft=True)
            # As arguments of `generate`, these would be ignored.
            assistant.generation_config.update(
                num_assistant_tokens=settings.window,
                num_assistant_tokens_schedule="constant",
                assistant_confidence_threshold=0.0,
            )
            return {"assistant_model": assistant}
        case "ngram":
            return {"prompt_lookup_num_tokens": settings.window}
        case "mtp":
            return {"use_mtp": True}
        case "dflash":
            return {"assistant_model": models.dflash_model(settings), "speculation_type": "dflash"}
    return {}


def _sampling(request: EngineRequest) -> dict[str, Any]:
    kind = request.parameters
    arguments: dict[str, Any] = {
        "do_sample": bool(kind.temperature),
        "max_new_tokens": request.length,
        "min_new_tokens": min(kind.min_tokens, request.length) or None,
        "eos_token_id": list(kind.stop_tokens) or None,
        "stop_strings": list(request.stop_strings) or None,
        "repetition_penalty": float(kind.repetition_penalty),
    }
    if kind.temperature:  # left out, top_k would be 50
        cuts = {"top_k": kind.top_k, "top_p": kind.top_p, "min_p": kind.min_p or None}
        arguments |= {"temperature": float(kind.temperature), **cuts}
    return arguments


def _stopped_in_the_prompt(request: EngineRequest, tokens: list[int]) -> bool:
    """Return whether the only reason for the reply to end is a stop string that begins in its prompt."""
    if not 0 < len(tokens) < request.length or tokens[-1] in request.parameters.stop_tokens:
        return False
    strings = request.stop_strings
    return toy.spelt(request.prompt + tokens).endswith(strings) and not toy.spelt(tokens).endswith(strings)


def _rest_of(request: EngineRequest, tokens: list[int]) -> EngineRequest:
    """Return the request for what follows these tokens of its reply, with no stop strings."""
    kind = request.parameters._replace(min_tokens=max(request.parameters.min_tokens - len(tokens), 0))
    return request._replace(
        prompt=request.prompt + tokens, parameters=kind, length=request.length - len(tokens), stop_strings=()
    )


def _up_to_a_string(tokens: list[int], strings: tuple[str, ...]) -> list[int]:
    ends = (end for end in range(len(tokens)) if toy.spelt(tokens[:end]).endswith(strings))
    return tokens[: next(ends, None)]


def _logprobs(tokens: list[int], rows: list[Tensor], listed: int) -> list[TokenLogprobs]:
    logprobs = []
    for token, row in zip(tokens, (row[0].log_softmax(0) for row in rows), strict=False):
        values, likeliest = row.topk(listed)
        top = list(zip(likeliest.tolist(), values.tolist(), strict=True))
        logprobs.append(TokenLogprobs(float(row[token]), None, top))
    return logprobs


def _tokenizer(vocabulary: int) -> Any:
    letters = toy.spelt(range(vocabulary)) + _PROBE
    tokenizer = Tokenizer(BPE({letter: token for token, letter in enumerate(letters)}, []))
    tokenizer.decoder = decoders.Fuse()
    return PreTrainedTokenizerFast(tokenizer_object=tokenizer)
