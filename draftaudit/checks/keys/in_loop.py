"""Traces keys where only whole requests can be served, by serving a request again to replay a round."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import accumulate, pairwise

from draftaudit.backends.tracing import Frame, RandomWord
from draftaudit.cases.schema import Case
from draftaudit.checks.finding import Finding
from draftaudit.checks.keys.requests import Attempt, Key, TracedRound, by_key
from draftaudit.checks.keys.rereads import DrawSites
from draftaudit.checks.keys.study import TracePlan, excuse_same_tokens, judge_traces, trace_requests
from draftaudit.drivers.chunks import Chunk
from draftaudit.drivers.loaded_case import LoadedCase
from draftaudit.drivers.variants import changed, with_parameters
from draftaudit.drivers.workloads import workload_of
from draftaudit.loop.messages import Served, Trace, Workload

_TRACED, _MOST_TRACED = 4, 60  # requests; the second once one of them has re-read a key
_RESEEDED, _COMPARED = 16, 256  # requests
_LONGEST = 8  # tokens


def study_keys(loaded: LoadedCase, seed: int, alpha: float) -> Finding:
    """Trace a few requests, each alone in the engine, and judge their keys."""
    case = changed(loaded.case, length=min(loaded.case.length, max(_LONGEST, loaded.case.window.max + 3)))
    trace = trace_requests(
        loaded, seed, DrawSites(), case, TracePlan(_TRACED, _MOST_TRACED, request=ServedRequest)
    )
    trace.escaped = _escapes(loaded, with_parameters(case, *(k for k in case.mix if k.temperature)), seed)
    excuse_same_tokens([trace], case, seed, partial(_texts, loaded, seed))
    return judge_traces([trace], loaded.engine.source, alpha)


class ServedRequest:
    """Traces a request that is alone in an engine's loop."""

    def __init__(self, loaded: LoadedCase, chunk: Chunk, words: int) -> None:
        self._loaded = loaded
        workload = _workload(loaded, loaded.case, chunk)
        self._request = workload.requests[0]
        self._workload = workload._replace(requests=[self._request])
        self._steps: list[int] = []  # of the engine, in which each watched round was played

    def watch(self) -> list[TracedRound]:
        # A step that only reads a part of the prompt commits nothing.
        rounds = {step: round for step, round in enumerate(self._serve(Trace())) if round.committed}
        self._steps = list(rounds)
        source = self._loaded.engine.source
        for file in {
            frame.file for r in rounds.values() for draw in r.draws.values() for frame in draw.frames
        }:
            if source.has(file):
                source.files[file] = source.digest(file)
        return list(rounds.values())

    def replay(self, rounds: list[TracedRound], visit: Callable[[int, Attempt], None]) -> None:
        for now, step in enumerate(self._steps):
            visit(now, partial(self._attempt, step))

    def _attempt(self, step: int, overrides: dict[Key, int]) -> TracedRound:
        return self._serve(Trace({step: overrides}))[step]

    def _serve(self, trace: Trace) -> list[TracedRound]:
        adapter, request = self._loaded.engine.adapter, self._request
        served: Served = adapter.serve(self._loaded.case, self._workload._replace(trace=trace))
        (reply,), rounds = served.replies.replies, []
        spans = pairwise(accumulate(reply.rounds, initial=0))
        for (first, end), draws in zip(spans, served.draws, strict=False):
            start, committed = len(request.prompt) - 1 + first, tuple(reply.tokens[first:end])
            keys = {key: _relative(draw, adapter.root) for key, draw in by_key(draws).items()}
            rounds.append(TracedRound(start, request.seed or 0, (), committed, keys))
        return rounds


def _relative(draw: RandomWord, root: object) -> RandomWord:
    return replace(draw, frames=tuple(Frame(file.removeprefix(f"{root}/"), n) for file, n in draw.frames))


def _workload(loaded: LoadedCase, case: Case, chunk: Chunk) -> Workload:
    """Return the chunk's requests with one trial each, and without the neighbours that are aborted."""
    workload = workload_of(case, chunk, loaded.engine.adapter.uses_toys(case), None)[0]
    requests = [request._replace(n=1) for request in workload.requests if request.abort_after is None]
    return workload._replace(requests=requests)


def _tokens(loaded: LoadedCase, case: Case, workload: Workload) -> list[list[int]]:
    return [reply.tokens for reply in loaded.engine.adapter.serve(case, workload).replies.replies]


def _texts(loaded: LoadedCase, seed: int, case: Case) -> list[list[int]]:
    return _tokens(loaded, case, _workload(loaded, case, Chunk(0, 0, _COMPARED, _COMPARED, seed)))


def _escapes(loaded: LoadedCase, case: Case, seed: int) -> bool:
    """Return whether an untraced generator is in use: the seeds still matter with every traced draw fixed."""
    workload = _workload(loaded, case, Chunk(0, 0, _RESEEDED, _RESEEDED, seed))
    reseeded = [request._replace(seed=(request.seed or 0) ^ 1) for request in workload.requests]
    return any(
        _tokens(loaded, case, fixed) != _tokens(loaded, case, fixed._replace(requests=reseeded))
        for fixed in (workload._replace(trace=Trace(everything=end)) for end in (0, 1))
    )
