"""Sends requests to SGLang's scheduler and reads its outputs, as the tokenizer manager would."""

from array import array
from math import inf
from typing import Any

import torch
from sglang.srt.managers import io_struct
from sglang.srt.sampling.sampling_params import SamplingParams

from draftaudit.engines.sglang.loop.models import ModelState
from draftaudit.engines.sglang.loop.parity import Parity
from draftaudit.engines.sglang.loop.platform import mailboxes
from draftaudit.engines.sglang.settings import offered_settings
from draftaudit.errors import AuditError, Unsupported
from draftaudit.loop import automaton
from draftaudit.loop.messages import EngineRequest, Question, Replies, TokenLogprobs, Workload
from draftaudit.loop.traffic import Output, Sample, Traffic
from draftaudit.verifiers.standins import fields_of, made

_BAD_REQUEST = 400
_IN_FLIGHT = ("result_queue", "inflight_steps")  # the steps that are launched, as releases name them
_LOWEST = torch.finfo(torch.float32).min
_new_tokens = getattr(io_struct, "row_output_ids", lambda output, row: output.output_ids[row])


class Client:
    def __init__(
        self, scheduler: Any, ports: Any, parity: Parity | None, is_deterministic: bool, window: int
    ) -> None:
        self._window = window
        self._scheduler, self._parity, self._is_deterministic = scheduler, parity, is_deterministic
        self._inbox = mailboxes[ports.scheduler_input_ipc_name]
        self._outboxes = [mailboxes[ports.detokenizer_ipc_name], mailboxes[ports.tokenizer_ipc_name]]
        self._on_idle, scheduler.on_idle = scheduler.on_idle, self._leave
        self._process, scheduler.process_batch_result = scheduler.process_batch_result, self._watch

    def serve(self, workload: Workload) -> Replies:
        if workload.toy:
            ModelState.tables = workload.toy
        self._traffic = Traffic(workload.requests)
        self._outputs: dict[int, Output] = {}
        self._owners: dict[int, str] = {}  # of the slots
        self._aborted: set[str] = set()
        self._send_arrivals(is_idle=True)
        self._scheduler.gracefully_exit = False
        self._scheduler.run_event_loop()
        self._scheduler.flush_cache()  # so that a chunk doesn't depend on those before it
        if self._parity:
            kinds = (request.parameters for request in workload.requests)
            self._parity.settle(sampled=any(kind.temperature and kind.top_k != 1 for kind in kinds))
        return self._traffic.replies()

    def answer(self, question: Question) -> list[str]:
        """Return the settings that the release offers, which is all that the adapter ever asks."""
        algorithms: Any = type(self._scheduler.spec_algorithm)
        return offered_settings(type(self._scheduler.server_args), SamplingParams, algorithms)

    def _message(self, name: str, request: EngineRequest) -> Any:
        kind = request.parameters
        sampling = SamplingParams(
            max_new_tokens=request.length,
            temperature=kind.temperature,
            top_k=kind.top_k or -1,
            top_p=kind.top_p,
            min_p=kind.min_p,
            repetition_penalty=kind.repetition_penalty,
            presence_penalty=kind.presence_penalty,
            frequency_penalty=kind.frequency_penalty,
            logit_bias={str(token): bias for token, bias in kind.logit_bias.items()} or None,
            stop_token_ids=set(kind.stop_tokens) or None,
            min_new_tokens=kind.min_tokens,
            stop=list(request.stop_strings) or None,
            sampling_seed=request.seed if self._is_deterministic else None,
            ebnf=automaton.as_text(kind.grammar) if kind.grammar else None,
        )
        sampling.normalize(self._scheduler.tokenizer)
        try:
            sampling.verify(self._scheduler.model_config.vocab_size)
        except ValueError as error:
            raise Unsupported(f"The engine refuses the request: {error}") from None
        message = io_struct.TokenizedGenerateReqInput
        return made(
            message,
            {field: None for field, is_required in fields_of(message).items() if is_required},
            rid=name,
            input_ids=array("q", request.prompt),
            sampling_params=sampling,
            return_logprob=request.logprobs is not None,
            logprob_start_len=-1,
            top_logprobs_num=request.logprobs or 0,
            stream=False,
        )

    def _send_arrivals(self, is_idle: bool) -> bool:
        """Send the requests whose time has come, and return whether there were any."""
        arrivals = self._traffic.arrivals(is_idle)
        for number, request in arrivals:
            self._outputs[number] = Output([], logprobs=[])
            io_struct.sock_send(self._inbox, self._message(f"request-{number:08}", request))
        return bool(arrivals)

    def _leave(self) -> None:
        scheduler = self._scheduler
        self._on_idle()  # the engine's own checks for leaked slots
        self._read_outputs()
        is_idle = not (
            self._inbox.messages
            or scheduler.waiting_queue
            or scheduler.grammar_manager.has_waiting_grammars()
        )
        scheduler.gracefully_exit = is_idle and not self._send_arrivals(is_idle)

    def _watch(self, batch: Any, result: Any) -> None:
        """Record what happened in a step, abort the requests whose time has come, and send new ones."""
        traffic = self._traffic
        live = [(row, request) for row, request in enumerate(batch.reqs) if not request.finished()]
        before = [len(request.output_ids) for _, request in live]
        for _, request in live:
            holder = request if hasattr(request, "req_pool_idx") else request.kv
            if (slot := holder.req_pool_idx) is not None:
                traffic.courses[_sample(request)].reused_slot |= (
                    self._owners.get(slot, request.rid) != request.rid
                )
                self._owners[slot] = request.rid
        overlaps = any(getattr(self._scheduler, queue, None) for queue in _IN_FLIGHT)
        self._process(batch, result)

        verifies = result.accept_lens is not None and not batch.forward_mode.is_extend()
        lengths, rounds = result.accept_lens.tolist() if verifies else None, {}
        for (row, request), had in zip(live, before, strict=True):
            gained, course = len(request.output_ids) - had, traffic.courses[_sample(request)]
            rounds[_sample(request)] = (self._window, lengths[row]) if lengths and gained else (0, gained)
            course.preemptions = request.retraction_count
            if not course.preemptions:
                course.cached = request.cached_tokens
        traffic.stepped(rounds, overlaps)
        for _, request in live:
            after = traffic.requests[_sample(request)[0]].abort_after or inf
            if (
                len(request.output_ids) >= after
                and not request.finished()
                and request.rid not in self._aborted
            ):
                self._aborted.add(request.rid)
                io_struct.sock_send(self._inbox, io_struct.AbortReq(rid=request.rid))
                traffic.aborted()
        self._read_outputs()
        self._send_arrivals(is_idle=False)

    def _read_outputs(self) -> None:
        for outbox in self._outboxes:
            while outbox.messages:
                output = io_struct.sock_recv(outbox)
                if isinstance(output, io_struct.AbortReq):
                    self._note_abort(output.rid, output.finished_reason or {})
                    continue
                for row, name in enumerate(output.rids):
                    so_far = self._outputs[number := _number(name)]
                    so_far.tokens.extend(_new_tokens(output, row))
                    if self._traffic.requests[number].logprobs is not None:
                        so_far.logprobs.extend(_logprobs(output, row))  # type: ignore[union-attr]
                    if (reason := output.finished_reasons[row]) and reason["type"] == "abort":
                        self._note_abort(name, reason)
                    elif reason:
                        self._traffic.ended(number, [so_far])

    def _note_abort(self, name: str, reason: dict[str, Any]) -> None:
        if name not in self._aborted:
            error = Unsupported if reason.get("status_code") == _BAD_REQUEST else AuditError
            raise error(f"The engine refuses the request: {reason.get('message')}")


def _number(name: str) -> int:
    return int(name.rpartition("-")[2])


def _sample(request: Any) -> Sample:
    return _number(request.rid), 0


def _logprobs(output: Any, row: int) -> list[TokenLogprobs]:
    """Read a request's logprobs. The engine gives no ranks, and writes -inf as the lowest float."""
    values = output.output_token_logprobs_val[row]
    lists = output.output_top_logprobs_idx[row], output.output_top_logprobs_val[row]
    tops = zip(*(rows or [[]] * len(values) for rows in lists), strict=True)
    return [
        TokenLogprobs(
            value, None, [(id, -inf if top <= _LOWEST else top) for id, top in zip(*listed, strict=True)]
        )
        for value, listed in zip(values, tops, strict=True)
    ]
