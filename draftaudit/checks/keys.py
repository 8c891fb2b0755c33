"""The `keys` check: does a random draw that decided one round decide a later one too?"""

from collections.abc import Callable, Sequence

from scipy import special

from draftaudit.backends.tracing import RandomWord
from draftaudit.checks.finding import Finding, PlayedRound, SourceLine, Witness
from draftaudit.simulate.rereads import KeyTrace, Reread

Relative = Callable[[str], str | None]
"""Gives a kernel's file name relative to the engine's source, or None if it isn't the engine's."""


def check_keys(traces: Sequence[KeyTrace], relative: Relative, alpha: float) -> Finding:
    """Any trace can show a re-read. The first must be thorough enough for a pass."""
    finding = Finding(status="pass", rereads=sum(len(trace.rereads) for trace in traces))
    if guilty := next((trace for trace in traces if _beyond_chance(trace, alpha / len(traces))), None):
        witness = _witness(min(guilty.rereads, key=lambda reread: (reread.second, reread.first)), relative)
        site = witness.frames[0] if witness.frames else None
        sites = ", from ".join(f"{frame.file.rpartition('/')[2]}:{frame.line}" for frame in witness.frames)
        reason = (
            f"{witness.key}, {sites}, decided round {witness.rounds[0]} "
            f"and was read again in round {witness.rounds[1]}"
        )
        return Finding(status="fail", reason=reason, source=site, rereads=finding.rereads, witness=witness)
    trace = traces[0]
    if not trace.draws:
        return finding.turned(
            "inconclusive", "the verifier is keyed, but the trace saw no generator that it knows"
        )
    if trace.escaped:
        return finding.turned(
            "inconclusive", "some of the randomness comes from a generator that isn't traced"
        )
    if not trace.second_rounds:
        return finding.turned(
            "inconclusive", "no traced request reached a second round: use a greater length"
        )
    return finding


def _beyond_chance(trace: KeyTrace, alpha: float) -> bool:
    """Two 32-bit words can be equal by chance, so one request proves nothing."""
    return trace.offenders > 1 and special.pdtrc(trace.offenders - 1, trace.pairs / 2**32) <= alpha


def _witness(reread: Reread, relative: Relative) -> Witness:
    first, second = reread.rounds[reread.first], reread.rounds[reread.second]
    draw = first.draws[reread.key]

    def frames(draw: RandomWord) -> tuple[SourceLine, ...]:
        return tuple(
            SourceLine(file=file, line=line) for name, line in draw.frames if (file := relative(name))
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
