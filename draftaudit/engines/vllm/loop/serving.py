"""Serves requests on a booted vLLM as `LLM.generate` does, and watches its scheduler."""

import math
from collections import deque
from itertools import chain, repeat
from pathlib import Path
from typing import Any

from vllm import LLM, SamplingParams, exceptions
from vllm.sampling_params import RequestOutputKind

from draftaudit.engines.vllm.loop import grammars, models
from draftaudit.engines.vllm.loop.arguments import arguments_for
from draftaudit.errors import Unsupported
from draftaudit.loop import toy
from draftaudit.loop.messages import BootSettings, EngineRequest, Question, Replies, TokenLogprobs, Workload
from draftaudit.loop.traffic import Output, Sample, Traffic

_BAD_REQUEST = getattr(exceptions, "VLLMClientError", ValueError)
"""The error that the server answers with "400 Bad Request"."""


class RunningVllm:
    def __init__(self, settings: BootSettings, folder: Path) -> None:
        self._llm = LLM(**arguments_for(settings, folder))
        self._engine = self._llm.llm_engine
        core = self._engine.engine_core.engine_core
        self._watch = SchedulerWatch(core.scheduler)
        grammars.install(core.structured_output_manager)

    def answer(self, question: Question) -> int:
        """Answer the adapter's only question: whether the engine chose its model runner 1 or 2."""
        runner = self._engine.engine_core.engine_core.model_executor.driver_worker.worker.model_runner
        return 2 if ".gpu." in type(runner).__module__ else 1

    def serve(self, workload: Workload) -> Replies:
        engine, watch, traffic = self._engine, self._watch, Traffic(workload.requests)
        if workload.toy:
            models.tables().load(workload.toy)
        watch.start(traffic)
        # A step that was scheduled ahead may still be in flight when every request has ended.
        while (is_busy := engine.has_unfinished_requests() or watch.in_flight) or traffic.has_more:
            for number, request in traffic.arrivals(is_idle=not is_busy):
                watch.follow(self._send(number, request), number, request.n)
            for output in engine.step():
                number = int(output.request_id)
                if output.finished:
                    traffic.ended(number, map(_output, output.outputs))
                elif len(output.outputs[0].token_ids) >= (traffic.requests[number].abort_after or math.inf):
                    engine.abort_request([output.request_id])
                    traffic.aborted()
        engine.reset_prefix_cache()  # so that the next workload doesn't depend on this one
        return traffic.replies()

    def _send(self, number: int, request: EngineRequest) -> str:
        """Add the request, and return its name in the scheduler. Later releases give it another."""
        try:
            prompt = {"prompt_token_ids": request.prompt}
            return self._engine.add_request(str(number), prompt, _sampling(request)) or str(number)
        except _BAD_REQUEST as error:
            raise Unsupported(f"The engine refuses the request: {error}") from None


class SchedulerWatch:
    """Tells a `Traffic` what passes through the scheduler, and changes none of it."""

    def __init__(self, scheduler: Any) -> None:
        self._slots = scheduler.scheduler_config.max_num_seqs
        self._schedule, scheduler.schedule = scheduler.schedule, self._scheduled
        self._update, scheduler.update_from_output = scheduler.update_from_output, self._updated
        self._overlaps: deque[bool] = deque()  # of each step in flight

    @property
    def in_flight(self) -> bool:
        return bool(self._overlaps)

    def start(self, traffic: Traffic) -> None:
        self._traffic = traffic
        self._samples: dict[str, Sample] = {}
        self._admitted: set[str] = set()

    def follow(self, name: str, number: int, samples: int) -> None:
        """Learn the names that the scheduler has for a request's samples."""
        for index in range(samples):
            self._samples[f"{index}_{name}" if samples > 1 else name] = number, index

    def _scheduled(self, *args: Any, **kwargs: Any) -> Any:
        step, courses = self._schedule(*args, **kwargs), self._traffic.courses
        for name in step.preempted_req_ids or ():
            courses[self._samples[name]].preemptions += 1
        for request in step.scheduled_new_reqs:
            if request.req_id not in self._admitted:  # one that was preempted comes as new again
                self._admitted.add(request.req_id)
                course = courses[self._samples[request.req_id]]
                course.cached = request.num_computed_tokens
                course.reused_slot = len(self._admitted) > self._slots
        self._overlaps.append(self.in_flight)
        return step

    def _updated(self, step: Any, output: Any, *args: Any, **kwargs: Any) -> Any:
        drafts, rounds = step.scheduled_spec_decode_tokens, {}
        for name, tokens in zip(output.req_ids, output.sampled_token_ids or (), strict=False):
            rounds[self._samples[name]] = len(drafts.get(name, ())), len(tokens)
        self._traffic.stepped(rounds, self._overlaps.popleft())
        return self._update(step, output, *args, **kwargs)


def _sampling(request: EngineRequest) -> SamplingParams:
    kind = request.parameters
    budget = {"thinking_token_budget": kind.thinking_budget} if kind.thinking_budget else {}
    return SamplingParams(
        n=request.n,
        seed=request.seed,
        max_tokens=request.length,
        min_tokens=min(kind.min_tokens, request.length),
        temperature=kind.temperature,
        min_p=kind.min_p,
        top_k=kind.top_k,
        top_p=kind.top_p,
        repetition_penalty=kind.repetition_penalty,
        presence_penalty=kind.presence_penalty,
        frequency_penalty=kind.frequency_penalty,
        logit_bias=dict(kind.logit_bias) or None,
        allowed_token_ids=list(kind.allowed_tokens) or None,
        bad_words=list(map(toy.spelt, kind.bad_words)),
        structured_outputs=grammars.as_request(kind.grammar) if kind.grammar else None,
        stop_token_ids=list(kind.stop_tokens),
        stop=list(request.stop_strings),
        logprobs=request.logprobs,
        output_kind=RequestOutputKind.CUMULATIVE if request.abort_after else RequestOutputKind.FINAL_ONLY,
        **budget,
    )


def _output(output: Any) -> Output:
    tokens = list(output.token_ids)
    logprobs = output.logprobs and [
        _logprobs(*pair) for pair in zip(chain(tokens, repeat(-1)), output.logprobs, strict=False)
    ]
    return Output(tokens, output.text, logprobs)


def _logprobs(token: int, entries: dict[int, Any]) -> TokenLogprobs:
    own = entries.get(token)
    ranked = sorted(entries.items(), key=lambda item: (item[1].rank, item[0] == token))
    top = [(other, entry.logprob) for other, entry in ranked]
    return TokenLogprobs(own.logprob, own.rank, top) if own else TokenLogprobs(float("nan"), 0, top)
