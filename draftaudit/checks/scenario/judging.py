"""Has the engine serve a scenario, and finds all that is wrong with its replies."""

from collections.abc import Iterator
from typing import NamedTuple

from draftaudit.checks.scenario.model import Reference, Scenario, Wrong
from draftaudit.checks.scenario.rows import Rows, exact_rows, wrong_logprobs, wrong_tokens
from draftaudit.checks.scenario.twins import first_parting, is_confirmed
from draftaudit.drivers.endings import Ending
from draftaudit.drivers.events import events_in_rounds, events_of
from draftaudit.drivers.variants import with_engine
from draftaudit.errors import ContractBreach
from draftaudit.loop.adapter import EngineLoopAdapter
from draftaudit.loop.messages import Replies, Reply, Workload

GRAPHS_DIFFER = "graphs-differ"


class SoundReply(NamedTuple):
    """Holds a reply, up to where it should end, whose tokens and logprobs fit their rows."""

    reply: Reply
    rows: Rows
    compared: int
    """How many of its tokens came with logprobs, which were compared with their rows."""


class Outcome(NamedTuple):
    wrongs: list[Wrong]
    sound: list[SoundReply]
    events: list[tuple[int, list[str]]]
    """Each reply's request, with the events that it met."""
    twinned: int = 0
    """How many replies were compared with those of a run without CUDA graphs."""


class Judge:
    def __init__(self, adapter: EngineLoopAdapter, reference: Reference) -> None:
        self.adapter, self.reference = adapter, reference

    def play(self, scenario: Scenario) -> Outcome:
        try:
            served = self._serve(scenario)
            outcome = self._judge(scenario, served)
            if scenario.has_twin and any(step.replays for step in served.steps):
                return outcome._replace(
                    wrongs=[*outcome.wrongs, *self._twins(scenario, served)], twinned=len(served.replies)
                )
        except ContractBreach as breach:
            place = f", at {breach.file}:{breach.line}" if breach.file else ""
            return Outcome([Wrong(breach.code, f"{str(breach).rstrip('.')}{place}")], [], [])
        return outcome

    def _serve(self, scenario: Scenario) -> Replies:
        workload = Workload(list(scenario.requests), self.reference.tables, scenario.seed)
        return self.adapter.serve(scenario.case, workload).replies

    def _twins(self, scenario: Scenario, served: Replies) -> Iterator[Wrong]:
        eager = scenario._replace(case=with_engine(scenario.case, graphs=False))
        twins = self._serve(eager).replies
        parting = first_parting(served.replies, twins)
        if parting and is_confirmed(served.replies, twins, self._serve(eager).replies):
            reason = (
                f"round {parting.number} of a request commits {parting.one} with CUDA graphs, and "
                f"{parting.other} without them"
            )
            yield Wrong(f"{self.reference.name}.{GRAPHS_DIFFER}", reason, parting.request)

    def _judge(self, scenario: Scenario, served: Replies) -> Outcome:
        outcome, longest = Outcome([], [], []), self.adapter.longest(scenario.case)
        answered = [reply.request for reply in served.replies]
        for number, request in enumerate(scenario.requests):
            if request.abort_after is None and (count := answered.count(number)) != request.n:
                reason = f"a request for {request.n} replies got {count}"
                outcome.wrongs.append(Wrong("contract.missing-reply", reason, number))
        for reply in served.replies:
            request = scenario.requests[reply.request]
            if stray := next(
                (at for at, token in enumerate(reply.tokens, 1) if not self._is_known(token)), 0
            ):
                wrong = self.reference.stray(reply.tokens[stray - 1], stray - 1)
                outcome.wrongs.append(wrong._replace(request=reply.request))
                continue
            ending = Ending.of(
                reply.tokens, request.length, request.parameters.stop_tokens, request.stop_strings
            )
            events = [
                *events_of(reply, served.steps, longest),
                *events_in_rounds(reply, request.parameters, ending),
            ]
            outcome.events.append((reply.request, events))
            breaches = [Wrong(*breach) for breach in ending.breaches(reply.tokens, reply.text)]
            if request.logprobs is not None and len(reply.logprobs or ()) != len(reply.tokens):
                reason = f"a reply of {len(reply.tokens)} tokens has logprobs for {len(reply.logprobs or ())}"
                breaches.append(Wrong("contract.missing-logprobs", reason))
            elif reply.tokens:
                logprobs = reply.logprobs and reply.logprobs[: ending.tokens]
                result = self._compare(
                    scenario, reply._replace(tokens=reply.tokens[: ending.tokens], logprobs=logprobs)
                )
                if isinstance(result, Wrong):
                    outcome.wrongs.append(result._replace(request=reply.request))
                else:
                    outcome.sound.append(result)
            outcome.wrongs.extend(wrong._replace(request=reply.request) for wrong in breaches[:1])
        return outcome

    def _is_known(self, token: int) -> bool:
        return 0 <= token < self.reference.tokens

    def _compare(self, scenario: Scenario, reply: Reply) -> Wrong | SoundReply:
        request, mode = scenario.requests[reply.request], scenario.case.logprobs
        kind = request.parameters
        rows = exact_rows(self.reference, self.adapter, kind, reply, mode)
        for wrong in wrong_tokens(self.reference, reply, rows, is_greedy=not kind.temperature):
            return wrong
        # Engines differ on whether raw logprobs include a grammar's mask.
        if request.logprobs is None or (kind.grammar and mode == "raw"):
            return SoundReply(reply, rows, 0)
        for wrong in wrong_logprobs(self.reference, reply, rows, request.logprobs):
            return wrong
        return SoundReply(reply, rows, int((~rows.tied).sum()))
