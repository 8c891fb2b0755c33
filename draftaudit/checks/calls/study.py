"""Makes many small calls of a verifier, each with new requests that play one round."""

from contextlib import nullcontext
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from draftaudit.checks.base import WHOLE_CALL
from draftaudit.checks.calls.evidence import CallCounts
from draftaudit.checks.contract import breached
from draftaudit.checks.finding import Finding
from draftaudit.checks.law import find_bias
from draftaudit.checks.paired.pairing import pair
from draftaudit.checks.paired.role_search import find_roles
from draftaudit.checks.paired.roles import Roles
from draftaudit.checks.tables import as_id, class_name, ordinal, shares
from draftaudit.drivers.batch import Committed
from draftaudit.drivers.chunks import Chunk
from draftaudit.drivers.loaded_case import LoadedCase
from draftaudit.drivers.round_loop import RoundLoop
from draftaudit.drivers.scoring import count_tokens
from draftaudit.drivers.tally import Tally, TallyLayout
from draftaudit.drivers.variants import shortened
from draftaudit.rounds import Requests

_LEVEL = 1e-9
"""The chance of a false alarm. That is too small to need a share of alpha, which every case would pay."""
_FEWEST, _MOST = 128, 4096  # calls, unless the case gives a number
# The trials for each call. An engine's call costs as much as a thousand trials, and a function's far less.
_OF_OWN_CODE, _OF_AN_ENGINE = 32, 8192
_ADMITTED = 48  # the most requests in an engine's call, since it admits each of them in Python
_POSITIONS = 8
_AT_ONCE, _CELLS_AT_ONCE = 512, 2**20  # the most calls in one chunk, and cells in their counts


class _Played(NamedTuple):
    tally: Tally
    tokens: Tensor  # [trials, positions]
    diverged: int  # from the exact sampler, by more than rounding


class _Calls(NamedTuple):
    """Holds the counts of a case's small calls, both pooled and call by call."""

    layout: TallyLayout
    pooled: Tally
    by_call: CallCounts
    diverged: int


def study_calls(loaded: LoadedCase, chunk: Chunk, trials: int, is_paired: bool, alpha: float) -> Finding:
    """Judge calls of up to `chunk.batch` requests, for a case that has counted this many `trials`."""
    loaded = loaded.with_case(shortened(loaded.case))
    roles = find_roles(loaded) if is_paired else None
    made = _make_calls(loaded, chunk, trials, None if isinstance(roles, str) else roles)
    if made.pooled.breach:
        return breached(made.pooled.breach)
    diverged = made.diverged if is_paired else None
    finding = Finding(status="pass", calls=made.by_call.calls, trials=made.pooled.trials, diverged=diverged)
    bias = find_bias(made.pooled, loaded.target.law, made.layout)
    if not bias.forbidden and (odd := _odd_call(loaded, made)):
        return finding.turned("fail", odd, WHOLE_CALL)
    if bias.p_value <= _LEVEL / 2:
        return finding.turned("fail", f"in small batches, {bias.reason}", bias.code)
    return finding.model_copy(update={"bound": made.by_call.bound(alpha)})


def study_failed_case(loaded: LoadedCase, chunk: Chunk, trials: int) -> Finding:
    """Find out only whether the bounds of a case that has failed can stand. It gains no second failure."""
    loaded, reason = loaded.with_case(shortened(loaded.case)), "the trials have already shown a fault"
    if odd := _odd_call(loaded, _make_calls(loaded, chunk, trials, None)):
        return Finding(
            status="skipped", reason=f"{reason}, and it strikes whole calls: {odd}", code=WHOLE_CALL
        )
    return Finding(status="skipped", reason=reason)


def _odd_call(loaded: LoadedCase, made: _Calls) -> str | None:
    """Describe a call that differs from the others by more than chance, if there is one."""
    if not made.by_call.calls or (odd := made.by_call.oddest).p_value > _LEVEL / 2:
        return None
    (_, position, column), (_, usual) = odd.cell, shares(odd.hits / odd.requests, odd.usual)
    return (
        f"one batch of {made.by_call.calls:,} went wrong as a whole: the {ordinal(position + 1)} token was "
        f"{as_id(class_name(loaded.target.law, made.layout, column))} for {odd.hits} of its {odd.requests} "
        f"like requests, against {usual} over all batches"
    )


def _make_calls(loaded: LoadedCase, chunk: Chunk, trials: int, roles: Roles | None) -> _Calls:
    """Make the case's calls, or stop at a breach of the contract."""
    afforded, group = trials // _OF_OWN_CODE, loaded.case.group
    if not loaded.engine.adapter.own_code:
        afforded = trials // _OF_AN_ENGINE
        chunk = chunk._replace(batch=min(chunk.batch, max(1, _ADMITTED // group) * group))
    calls = loaded.case.calls or min(max(afforded, _FEWEST), _MOST)
    law = loaded.target.law
    layout = TallyLayout.of(law, loaded.layout.strata, _positions(loaded, chunk))
    kinds = [stratum % len(law.probabilities) for stratum in range(layout.strata)]
    chances = [law.occupancy(kind, layout.length) @ layout.pool(law.probabilities[kind]) for kind in kinds]
    pooled, by_call, diverged = Tally(), CallCounts(np.stack(chances)), 0
    at_once = max(1, min(_AT_ONCE, _CELLS_AT_ONCE // by_call.chances.size))
    for number, first in enumerate(range(0, calls, at_once)):
        size = min(at_once, calls - first) * chunk.batch
        part = Chunk(number, first * chunk.batch, size, chunk.batch, chunk.seed + 2 * number)
        played = _play(loaded, part, roles, layout.length)
        if played.tally.breach:
            return _Calls(layout, played.tally, by_call, diverged)
        pooled += played.tally.including(count_tokens(played.tokens, loaded.target, layout))
        by_call.add(_counts_by_call(loaded, layout, played.tokens, chunk.batch))
        diverged += played.diverged
    return _Calls(layout, pooled, by_call, diverged)


def _positions(loaded: LoadedCase, chunk: Chunk) -> int:
    """Return how many tokens of a round to judge.

    Under a rule that we don't know, where a round ends may tell of the next token. Only the first is safe.
    """
    case, traits = loaded.case, RoundLoop(loaded, chunk).verifier.traits
    if (case.verifier.rule or traits.rule) == "unknown" or traits.unmodelled:
        return 1
    return min(case.length, case.window.max + 1, _POSITIONS)


def _play(loaded: LoadedCase, chunk: Chunk, roles: Roles | None, positions: int) -> _Played:
    loop, answers = RoundLoop(loaded, chunk), []
    finished = torch.full((chunk.batch,), loaded.case.length, device=loaded.device)
    with pair(loop, loop, roles) if roles else nullcontext() as pairing:
        player = pairing or loop

        def step(requests: Requests) -> Committed:
            answers.append(player.settle(player.draft(requests)))
            return answers[-1]._replace(counts=finished)

        tally, tokens = loop.play(step)
    if not tally.breach:
        tokens = torch.cat([answer.tokens[:, :positions] for answer in answers])
        _complete(loaded, tokens, torch.cat([answer.counts for answer in answers]), loop.noise)
    return _Played(tally, tokens, pairing.beyond_rounding if pairing else 0)


def _complete(loaded: LoadedCase, tokens: Tensor, counts: Tensor, noise: torch.Generator) -> None:
    """Go on from each round's last token by the exact law, in place. A lossless round then has that law."""
    target = loaded.target
    law = torch.tensor(target.law.probabilities, device=loaded.device)
    kind = torch.arange(len(tokens), device=loaded.device) % len(law)
    stops = torch.zeros_like(law[:, 0], dtype=torch.bool)
    for row, parameters in zip(stops, loaded.case.mix, strict=True):
        row[list(parameters.stop_tokens)] = True
    context, ended = torch.full_like(kind, target.first), torch.zeros_like(kind, dtype=torch.bool)
    for position, column in enumerate(tokens.unbind(1)):
        ended |= counts <= position
        below = law[kind[ended], context[ended]].cumsum(1)
        point = torch.rand(len(below), 1, dtype=below.dtype, device=below.device, generator=noise)
        column[ended] = target.tokens((below <= point * below[:, -1:]).sum(1))
        ended |= stops[kind, target.symbols(column)]
        context = target.follow(context, column.clone())


def _counts_by_call(loaded: LoadedCase, layout: TallyLayout, tokens: Tensor, batch: int) -> np.ndarray:
    """Return the counts [calls, strata, positions, classes] of `tokens` [trials, positions]."""
    trial, classes = np.arange(len(tokens))[:, None], layout.class_of[loaded.target.symbols(tokens).cpu()]
    shape = len(tokens) // batch, layout.strata, layout.length, layout.classes
    places = trial // batch, trial % layout.strata, np.arange(layout.length), classes
    return np.bincount(np.ravel_multi_index(places, shape).ravel(), minlength=np.prod(shape)).reshape(shape)
