"""Serves requests on a booted vLLM as `LLM.generate` does, and watches its scheduler."""

from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

from vllm import LLM, SamplingParams
from vllm.sampling_params import RequestOutputKind

from draftaudit.engines.vllm.loop import grammars
from draftaudit.engines.vllm.loop.arguments import arguments_for
from draftaudit.engines.vllm.loop.models import ToyModel
from draftaudit.errors import ContractBreach
from draftaudit.loop import toy
from draftaudit.loop.messages import (
    BootSettings,
    EngineRequest,
    Replies,
    Reply,
    TokenLogprobs,
    Workload,
)

_PATIENCE = 2000  # steps in which no request ends


class RunningVllm:
    def __init__(self, settings: BootSettings, folder: Path) -> None:
        self._llm = LLM(**arguments_for(settings, folder))
        self._engine = self._llm.llm_engine
        core = self._engine.engine_core.engine_core
        self._watch = SchedulerWatch(core.scheduler)
        grammars.install(core.structured_output_manager)

    def serve(self, workload: Workload) -> Replies:
        assert workload.toy
        engine, watch, requests = self._engine, self._watch, workload.requests
        ToyModel.tables = workload.toy
        watch.reset()
        names = [
            engine.add_request(str(number), {"prompt_token_ids": request.prompt}, _sampling(request))
            or str(number)  # later releases return the name that they give it
            for number, request in enumerate(requests)
        ]
        finished, idle = {}, 0
        while engine.has_unfinished_requests():
            idle += 1
            for output in engine.step():
                number = int(output.request_id)
                if output.finished:
                    finished[number], idle = output.outputs, 0
                elif len(output.outputs[0].token_ids) >= (requests[number].abort_after or float("inf")):
                    engine.abort_request([output.request_id])
                    watch.counts["abort"] += 1
            if idle > _PATIENCE:
                raise ContractBreach(f"no request ended in {_PATIENCE:,} steps of the engine")
        while watch.in_flight:  # a step that was scheduled ahead
            engine.step()
        engine.reset_prefix_cache()  # so that the next workload doesn't depend on this one
        replies = [
            _reply(output, watch.rounds[f"{output.index}_{name}" if request.n > 1 else name])
            for number, (request, name) in enumerate(zip(requests, names, strict=True))
            if request.abort_after is None
            for output in finished.get(number, ())
        ]
        counts = watch.counts
        return Replies(replies, counts["drafted"], counts["accepted"], counts["rounds"], counts)


class SchedulerWatch:
    """Counts what passes through the scheduler, and changes none of it."""

    def __init__(self, scheduler: Any) -> None:
        self._scheduler, self.in_flight = scheduler, 0
        self._schedule, scheduler.schedule = scheduler.schedule, self._scheduled
        self._update, scheduler.update_from_output = scheduler.update_from_output, self._updated
        self.reset()

    def reset(self) -> None:
        self.counts: Counter[str] = Counter()
        self.rounds: dict[str, list[int]] = defaultdict(list)
        self._admitted: set[str] = set()

    def _scheduled(self, *args: Any, **kwargs: Any) -> Any:
        step, counts = self._schedule(*args, **kwargs), self.counts
        counts["overlap"] += bool(self.in_flight and step.scheduled_spec_decode_tokens)
        counts["preemption"] += len(step.preempted_req_ids or ())
        for request in step.scheduled_new_reqs:
            if request.req_id not in self._admitted:  # one that was preempted comes as new again
                self._admitted.add(request.req_id)
                done = request.num_computed_tokens + step.num_scheduled_tokens[request.req_id]
                counts["cached-prefix"] += request.num_computed_tokens > 0
                counts["chunked-prefill"] += done < len(request.prompt_token_ids)
        counts["reused-slot"] = max(0, len(self._admitted) - self._scheduler.scheduler_config.max_num_seqs)
        self.in_flight += 1
        return step

    def _updated(self, step: Any, output: Any, *args: Any, **kwargs: Any) -> Any:
        self.in_flight -= 1
        drafts, rounds, drafted, accepted = step.scheduled_spec_decode_tokens, 0, 0, 0
        for name, tokens in zip(output.req_ids, output.sampled_token_ids or (), strict=False):
            self.rounds[name].append(len(tokens))
            if tokens and name in drafts:
                rounds += 1
                drafted += len(drafts[name])
                accepted += len(tokens) - 1
        self.counts.update(rounds=rounds, drafted=drafted, accepted=accepted)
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


def _reply(output: Any, rounds: list[int]) -> Reply:
    tokens = list(output.token_ids)
    logprobs = output.logprobs and [_logprobs(*pair) for pair in zip(tokens, output.logprobs, strict=False)]
    return Reply(tokens, rounds, output.text, logprobs)


def _logprobs(token: int, entries: dict[int, Any]) -> TokenLogprobs:
    own = entries.get(token)
    ranked = sorted(entries.items(), key=lambda item: (item[1].rank, item[0] == token))
    top = [(other, entry.logprob) for other, entry in ranked]
    return TokenLogprobs(own.logprob, own.rank, top) if own else TokenLogprobs(float("nan"), 0, top)
