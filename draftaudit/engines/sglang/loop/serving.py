"""Sends requests to SGLang's tokenizer manager as its HTTP server would, and watches its scheduler."""

from collections.abc import Iterator
from http import HTTPStatus
from math import inf
from typing import Any

import msgspec
import torch
from sglang.srt.managers import scheduler as scheduling
from sglang.srt.managers.io_struct import GenerateReqInput
from sglang.srt.sampling.sampling_params import SamplingParams
from torch import Tensor

from draftaudit.engines.sglang.loop import mailboxes
from draftaudit.engines.sglang.loop.frontend import Frontend
from draftaudit.engines.sglang.loop.models import ModelState
from draftaudit.engines.sglang.loop.parity import Parity
from draftaudit.engines.sglang.settings import offered_settings
from draftaudit.errors import AuditError, Unsupported
from draftaudit.loop import automaton
from draftaudit.loop.messages import EngineRequest, Question, Replies, TokenLogprobs, Workload
from draftaudit.loop.traffic import Output, Sample, Traffic

_IN_FLIGHT = ("result_queue", "inflight_steps")  # the steps that are launched, as releases name them
_LOWEST = torch.finfo(torch.float32).min


class RunningSglang:
    def __init__(
        self, scheduler: Any, frontend: Frontend, ports: Any, parity: Parity | None, reads_seeds: bool
    ) -> None:
        self._scheduler, self._frontend = scheduler, frontend
        self._parity, self._reads_seeds = parity, reads_seeds
        self._inbox = mailboxes.queues[ports.scheduler_input_ipc_name]
        self._counters = list(_noise_counters(scheduler.draft_worker, depth=2))
        self._on_idle, scheduler.on_idle = scheduler.on_idle, self._idle
        self._process, scheduler.process_batch_result = scheduler.process_batch_result, self._step

    def serve(self, workload: Workload) -> Replies:
        scheduler = self._scheduler
        if workload.toy:
            ModelState.tables = workload.toy
        self._traffic = Traffic(workload.requests)
        self._watch = SchedulerWatch(scheduler, self._traffic)
        # A workload must not depend on those before it, through a counter, a timer or the cache.
        for counter in self._counters:
            counter.fill_(workload.seed % 2**30)
        scheduler.forward_ct += -scheduler.forward_ct % scheduling.TEST_RETRACT_INTERVAL
        self._send_arrivals(is_idle=True)
        scheduler.gracefully_exit = False
        scheduler.run_event_loop()
        scheduler.flush_cache()
        if self._parity:
            kinds = (request.parameters for request in workload.requests)
            self._parity.settle(sampled=any(kind.temperature and kind.top_k != 1 for kind in kinds))
        return self._traffic.replies()

    def answer(self, question: Question) -> list[str]:
        """Return the settings that the release offers, which is all that the adapter ever asks."""
        algorithms: Any = type(self._scheduler.spec_algorithm)
        return offered_settings(type(self._scheduler.server_args), SamplingParams, algorithms)

    def _step(self, batch: Any, result: Any) -> None:
        self._watch.step(batch, result, self._process)
        self._frontend.take_turn()
        self._send_arrivals(is_idle=False)

    def _idle(self) -> None:
        scheduler = self._scheduler
        self._on_idle()  # the engine's own checks for leaked slots
        self._frontend.take_turn()
        if not (self._inbox or scheduler.waiting_queue or scheduler.grammar_manager.has_waiting_grammars()):
            scheduler.gracefully_exit = not self._send_arrivals(is_idle=True)

    def _send_arrivals(self, is_idle: bool) -> bool:
        """Send the requests whose time has come, and return whether there were any."""
        arrivals = self._traffic.arrivals(is_idle)
        for number, request in arrivals:
            self._frontend.start(self._client(number, request))
        if arrivals:
            self._frontend.take_turn()
        return bool(arrivals)

    async def _client(self, number: int, request: EngineRequest) -> None:
        """Send a request and record its reply. One that is to be aborted reads its reply as a stream."""
        manager, name = self._frontend.manager, f"request-{number:08}"
        message = GenerateReqInput(
            rid=name,
            input_ids=list(request.prompt),
            sampling_params=_sampling(request, self._reads_seeds),
            return_logprob=request.logprobs is not None,
            top_logprobs_num=request.logprobs or 0,
            stream=request.abort_after is not None,
        )
        is_aborted = False
        try:
            async for answer in manager.generate_request(message):
                is_going_on = message.stream and not answer["meta_info"]["finish_reason"]
                if is_going_on and not is_aborted and len(answer["output_ids"]) >= (request.abort_after or 0):
                    is_aborted = True
                    manager.abort_request(name)
                    self._traffic.aborted()
        except ValueError as error:  # which the server answers with "400 Bad Request"
            raise Unsupported(f"The engine refuses the request: {error}") from None
        if not is_aborted:
            samples = answer if request.n > 1 else [answer]
            for index, sample in enumerate(samples):
                self._watch.identify(sample["meta_info"]["id"], (number, index))
            self._traffic.ended(number, map(_output, samples))


class SchedulerWatch:
    """Tells a `Traffic` what passes through the scheduler, and changes none of it."""

    def __init__(self, scheduler: Any, traffic: Traffic) -> None:
        self._scheduler, self._traffic = scheduler, traffic
        self._samples: dict[str, Sample] = {}
        self._owners: dict[int, str] = {}  # of the slots

    def step(self, batch: Any, result: Any, process: Any) -> None:
        """Have the scheduler `process` a step's result, and record what each request got."""
        had = {row: len(each.output_ids) for row, each in enumerate(batch.reqs) if not each.finished()}
        live = {row: batch.reqs[row] for row in had}
        for request in live.values():
            self._note_slot(request)
        overlaps = any(getattr(self._scheduler, queue, None) for queue in _IN_FLIGHT)
        process(batch, result)

        rounds = {}
        for row, request in live.items():
            sample, gained = self._sample(request), len(request.output_ids) - had[row]
            if batch.forward_mode.is_extend() or result.accept_lens is None:
                rounds[sample] = 0, gained
            elif gained:  # a request that was retracted meanwhile gets nothing
                rounds[sample] = _drafts(result, row), int(result.accept_lens[row])
            course = self._traffic.courses[sample]
            course.preemptions = request.retraction_count
            if not course.preemptions:
                course.cached = request.cached_tokens
        self._traffic.stepped(rounds, overlaps)

    def identify(self, name: str, sample: Sample) -> None:
        """Learn whose course was recorded under a name. The manager makes up the names of `n` samples."""
        if name in self._samples:
            self._traffic.courses[sample] = self._traffic.courses.pop(self._samples[name])
        self._samples[name] = sample

    def _note_slot(self, request: Any) -> None:
        holder = request if hasattr(request, "req_pool_idx") else request.kv
        if (slot := holder.req_pool_idx) is not None:
            if self._owners.get(slot, request.rid) != request.rid:
                self._traffic.courses[self._sample(request)].reused_slot = True
            self._owners[slot] = request.rid

    def _sample(self, request: Any) -> Sample:
        """Return the sample that a request is, or else one of no request's, which it has until it ends."""
        return self._samples.setdefault(request.rid, (-1, len(self._samples)))


def _drafts(result: Any, row: int) -> int:
    """Return how many drafts a row verified. DSpark's planner may give each row a window of its own."""
    return int(result.speculative_num_draft_tokens if result.cap_lens is None else result.cap_lens[row]) - 1


def _noise_counters(owner: object, depth: int) -> Iterator[Tensor]:
    """Yield the counters of the generators that a worker keeps beside torch's, such as `DraftNoise`."""
    for part in getattr(owner, "__dict__", {}).values():
        if isinstance(part, msgspec.Struct) and type(part).__name__.endswith("Noise"):
            yield from (field for field in msgspec.structs.astuple(part) if isinstance(field, Tensor))
        elif depth > 1:
            yield from _noise_counters(part, depth - 1)


def _sampling(request: EngineRequest, reads_seeds: bool) -> dict[str, Any]:
    kind = request.parameters
    return {
        "n": request.n,
        "max_new_tokens": request.length,
        "temperature": kind.temperature,
        "top_k": kind.top_k or -1,
        "top_p": kind.top_p,
        "min_p": kind.min_p,
        "repetition_penalty": kind.repetition_penalty,
        "presence_penalty": kind.presence_penalty,
        "frequency_penalty": kind.frequency_penalty,
        "logit_bias": {str(token): bias for token, bias in kind.logit_bias.items()} or None,
        "stop_token_ids": list(kind.stop_tokens) or None,
        "min_new_tokens": min(kind.min_tokens, request.length),
        "stop": list(request.stop_strings) or None,
        "sampling_seed": request.seed if reads_seeds else None,
        "ebnf": automaton.as_text(kind.grammar) if kind.grammar else None,
    }


def _output(answer: dict[str, Any]) -> Output:
    facts = answer["meta_info"]
    if (reason := facts["finish_reason"])["type"] == "abort":
        error = Unsupported if reason.get("status_code") == HTTPStatus.BAD_REQUEST else AuditError
        raise error(f"The engine refuses the request: {reason.get('message')}")
    return Output(list(answer["output_ids"]), answer.get("text"), _logprobs(facts))


def _logprobs(facts: dict[str, Any]) -> list[TokenLogprobs] | None:
    """Read a reply's logprobs. The engine gives no ranks, and writes -inf as the lowest float."""
    if (own := facts.get("output_token_logprobs")) is None:
        return None
    tops = facts.get("output_top_logprobs") or [None] * len(own)
    lists = ([(token, -inf if top <= _LOWEST else top) for top, token, _ in each or ()] for each in tops)
    return [TokenLogprobs(value, None, listed) for (value, *_), listed in zip(own, lists, strict=False)]
