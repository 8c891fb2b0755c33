"""Chooses the requests whose random keys are traced, sees that no key escapes, and judges the traces."""

import random
import sys
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from scipy import special

from draftaudit.backends.tracing import RandomWord
from draftaudit.cases.parts import FixedProposal, PowerProposal, TableProposal
from draftaudit.cases.schema import Case, SteppedSeeds
from draftaudit.checks.finding import Finding, PlayedRound, SourceLine, Witness
from draftaudit.checks.keys.requests import MakeRequest, RoundLoopRequest
from draftaudit.checks.keys.rereads import DrawSites, KeyTrace, Reread, RereadSearch
from draftaudit.drivers.batch import Committed, differing, random_seeds
from draftaudit.drivers.chunks import Chunk
from draftaudit.drivers.loaded_case import LoadedCase
from draftaudit.drivers.round_loop import RoundLoop
from draftaudit.drivers.variants import changed, narrowed, shortened, with_parameters, with_proposal
from draftaudit.rounds import Requests
from draftaudit.sources.source import Source

_KEYS = 16  # replayed for one request
_REPLAYS, _REPLAYS_EACH = 1200, 20  # for one trace; and until it finds a re-read, for each request planned
_ENOUGH, _SEARCHED = 6, 20  # requests with a re-read, and requests among which to look for them
_SPLIT_WORDS = 12  # after so many, each of which is costly to clear, a trace with no re-read ends
_LONGEST = 1100  # tokens
_FEW_WORDS = 64
_COMPARED = 8192  # texts, under each of several proposals


class TracePlan(NamedTuple):
    """Says how one variant of a case is traced."""

    least: int  # requests
    most: int  # requests, once one has re-read a key
    words: int = sys.maxsize  # logged by one place in a kernel, in one launch
    apart: int = 0  # a key is replayed only if it is drawn at positions this far apart
    request: MakeRequest = RoundLoopRequest


def study_keys(loaded: LoadedCase, seed: int, requests: int, alpha: float) -> Finding:
    """Trace about this many `requests` of a case in the round loop, and judge their keys."""
    traces = trace_keys(loaded, seed, requests)
    excuse_same_tokens(traces, shortened(narrowed(loaded.case)), seed, partial(_texts, loaded, seed))
    return judge_traces(traces, loaded.engine.source, alpha)


def excuse_same_tokens(
    traces: Sequence[KeyTrace], case: Case, seed: int, texts: Callable[[Case], list[list[int]]]
) -> None:
    """Drop the re-reads that decide the same token twice, if each seed gives one text whatever is drafted.

    Such a verifier only works out the token that it would have sampled without speculation.
    """
    if not any(reread.same_token for trace in traces for reread in trace.rereads):
        return
    case = changed(case, seeds=SteppedSeeds(first=seed))
    others: list[TableProposal] = [PowerProposal(kind="power", power=power) for power in (0, 1)]
    if not case.has_q:
        others = [FixedProposal(kind="fixed", next=(token,)) for token in (0, case.target.tokens - 1)]
    first = texts(case)
    if first and all(texts(with_proposal(case, proposal)) == first for proposal in others):
        for trace in traces:
            trace.rereads = [reread for reread in trace.rereads if not reread.same_token]


def _texts(loaded: LoadedCase, seed: int, case: Case) -> list[list[int]]:
    chunk = Chunk(0, 0, _COMPARED * case.group, _COMPARED * case.group, seed)
    return RoundLoop(loaded.with_case(case), chunk).play()[1].tolist()


def trace_keys(loaded: LoadedCase, seed: int, requests: int) -> list[KeyTrace]:
    """Trace a short, narrow variant of the case, then a few requests of its true length and vocabulary.

    It needs the native backend.
    """
    case = loaded.case
    small = shortened(narrowed(case))
    # Only a whole log can show that a place merely seeds others, so the traces share what the first learns.
    trace = partial(trace_requests, loaded, seed, DrawSites())
    main = trace(small, TracePlan(requests, max(requests, 3 * _SEARCHED)))
    if not main.second_rounds and 1 < small.length <= small.window.max + 1:
        # The drafts are so good that one round ends a trial. No round can end one of this length.
        return trace_keys(loaded.with_case(changed(case, length=case.window.max + 2)), seed, requests)
    main.escaped = _escapes(_kinds(loaded, small)[0], Chunk(0, 0, 64, 64, seed - 2))

    traces = [main]
    if small.length < case.length:  # keys may come round again, as when a counter wraps
        long = changed(narrowed(case), length=min(case.length, _LONGEST))
        traces.append(trace(long, TracePlan(2, _SEARCHED, _FEW_WORDS, apart=small.length)))
    if small.vocabulary_size < case.vocabulary_size:  # a kernel may take another path over several tiles
        traces.append(trace(shortened(case), TracePlan(8, requests, _FEW_WORDS)))
    return traces


def _kinds(loaded: LoadedCase, case: Case) -> list[LoadedCase]:
    return [loaded.with_case(with_parameters(case, kind)) for kind in case.mix if kind.temperature]


def trace_requests(loaded: LoadedCase, seed: int, sites: DrawSites, case: Case, plan: TracePlan) -> KeyTrace:
    """Trace requests of `case` one at a time, so that it is plain whose key each draw is."""
    variants, trace, choice = _kinds(loaded, case), KeyTrace(), random.Random(seed)
    for number in range(plan.most):
        if trace.replays >= _REPLAYS or trace.offenders >= _ENOUGH:
            break
        spent = trace.replays >= _REPLAYS_EACH * plan.least or trace.split_words >= _SPLIT_WORDS
        if (number >= plan.least or (spent and number > 1)) and not trace.offenders:
            break
        kind, chunk = variants[number % len(variants)], Chunk(0, number, 1, case.group, seed + 2 * number)
        request = plan.request(kind, chunk, plan.words)
        rounds = request.watch()
        starts = defaultdict(list)
        for round in rounds:
            for key in round.draws:
                starts[key].append(round.start)
        counts = [len(round.draws) for round in rounds]
        trace.second_rounds += len(rounds) > 1
        trace.draws += sum(counts)
        trace.pairs += (sum(counts) ** 2 - sum(count**2 for count in counts)) // 2
        if repeated := [key for key, at in starts.items() if at[-1] - at[0] > plan.apart]:
            keys = choice.sample(repeated, min(_KEYS, len(repeated)))
            RereadSearch(request, rounds, trace, sites).among(keys)
    return trace


def _escapes(loaded: LoadedCase, chunk: Chunk) -> bool:
    """Return whether an untraced generator is in use: the seed still matters with every traced draw fixed."""
    loop, backend = RoundLoop(loaded, chunk), loaded.backend
    changes = 0

    def step(requests: Requests) -> Committed:
        nonlocal changes
        reseeded = requests._replace(seed=random_seeds(len(requests.seed), loop.noise))
        for end in (0, 1):
            answers = []
            for attempt in (requests, reseeded):
                with loop.rehearsal(), backend.tracing({}, everything=end):
                    answers.append(loop.step(attempt))
            changes += int(differing(*answers).sum())
        return loop.step(requests)

    loop.study(step)
    return changes > 0


def judge_traces(traces: Sequence[KeyTrace], source: Source, alpha: float) -> Finding:
    """Fail if any trace shows a re-read. Otherwise pass, if the first trace was thorough enough."""
    finding = Finding(status="pass", rereads=sum(len(trace.rereads) for trace in traces))
    if guilty := next((trace for trace in traces if _beyond_chance(trace, alpha / len(traces))), None):
        witness = _witness(min(guilty.rereads, key=lambda reread: (reread.second, reread.first)), source)
        site = witness.frames[0] if witness.frames else None
        sites = ", called from ".join(f"{one.file.rpartition('/')[2]}:{one.line}" for one in witness.frames)
        reason = (
            f"one random number decided both round {witness.rounds[0]} and round {witness.rounds[1]} of a "
            f"request. It is {witness.key}, at {sites}"
        )
        # Several kernels may share one wrapper of the generator, so its caller tells their faults apart.
        files = [frame.file.rpartition("/")[2] for frame in witness.frames]
        facts = {"file": files[0], "caller": files[:2][-1]} if files else {}
        failed = finding.turned("fail", reason, "keys.reread", **facts)
        return failed.model_copy(update={"source": site, "witness": witness})
    trace = traces[0]
    if not trace.draws:
        return finding.turned(
            "inconclusive",
            "the verifier takes a seed, but draws from no generator that draftaudit can trace",
            "keys.no-generator",
        )
    if trace.escaped:
        reason = (
            "the tokens still vary with every traced random number fixed. Either another generator is in "
            "use, or they depend on what was served before"
        )
        return finding.turned("inconclusive", reason, "keys.untraced")
    if not trace.second_rounds:
        return finding.turned(
            "inconclusive",
            "no traced request reached a second round. Give the case a greater `length`",
            "keys.one-round",
        )
    return finding


def _beyond_chance(trace: KeyTrace, alpha: float) -> bool:
    """Return whether more requests re-read a key than chance explains, as two 32-bit words can be equal."""
    return trace.offenders > 1 and special.pdtrc(trace.offenders - 1, trace.pairs / 2**32) <= alpha


def _witness(reread: Reread, source: Source) -> Witness:
    first, second = reread.rounds[reread.first], reread.rounds[reread.second]
    draw = first.draws[reread.key]

    def frames(draw: RandomWord) -> tuple[SourceLine, ...]:
        return tuple(
            SourceLine(file=file, line=line) for name, line in draw.frames if (file := source.relative(name))
        )

    return Witness(
        key=f"{draw.call}({draw.key})",
        seed=first.seed,
        rounds=(reread.first + 1, reread.second + 1),
        positions=(first.start, second.start),
        frames=frames(draw),
        reread_frames=frames(second.draws[reread.key]),
        timeline=tuple(
            PlayedRound(start=round.start, drafts=round.drafts, committed=round.committed)
            for round in reread.rounds
        ),
    )
