"""Plays a case on inputs that sampling would never meet."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack
from dataclasses import replace
from typing import Any, NamedTuple, cast

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from draftaudit.cases.parts import PowerProposal
from draftaudit.cases.schema import Probe
from draftaudit.checks.contract import breached
from draftaudit.checks.finding import Finding
from draftaudit.checks.law import find_bias, find_forbidden
from draftaudit.drivers.batch import Committed, differing
from draftaudit.drivers.chunks import Chunk
from draftaudit.drivers.loaded_case import LoadedCase
from draftaudit.drivers.round_loop import RoundLoop, Step, seed_global_generator
from draftaudit.drivers.scoring import count_tokens
from draftaudit.drivers.tally import Breach, Tally, TallyLayout
from draftaudit.drivers.variants import narrowed, shortened, with_proposal
from draftaudit.rounds import Drafts, Draw, Proposal, Requests
from draftaudit.toy.law import Law

_TRIALS = 2**14
_FORCED_TRIALS = 2**9
_REPEATS = {"cuda": 100, "cpu": 4}


class ProbeRun(NamedTuple):
    """Holds one run of a probe. No token of it may be forbidden, and those in `sound` must follow the law."""

    circumstance: str
    law: Law
    whole: Tally
    sound: tuple[Tally, TallyLayout] | None = None


def study_probe(loaded: LoadedCase, chunk: Chunk, probe: Probe, alpha: float) -> Finding:
    runs = _run_probe(probe, loaded, chunk)
    if not runs:
        return Finding(status="skipped", reason="it alters q, and the drafts of this case have none")
    for circumstance, law, tally, sound in runs:
        if tally.breach:
            finding = breached(tally.breach)
            return finding.model_copy(update={"reason": f"{circumstance}, {finding.reason}"})
        bias = find_forbidden(tally, law) or (sound and find_bias(sound[0], law, sound[1]))
        if bias and bias.p_value <= alpha / len(runs):
            return Finding(
                status="fail", reason=f"{circumstance}, {bias.reason}", code=bias.code, p_value=bias.p_value
            )
    return Finding(status="pass")


def _run_probe(probe: Probe, loaded: LoadedCase, chunk: Chunk) -> list[ProbeRun]:
    """Play a probe and return its runs, of which there are none if it alters q and the case has no q.

    `forced-draws` needs the native backend.
    """
    loaded = loaded.with_case(shortened(loaded.case))
    if probe == "replay":
        return [_replay(loaded, chunk._replace(trials=min(chunk.trials, chunk.batch)))]
    chunk = chunk._replace(trials=min(chunk.trials, _TRIALS), batch=min(chunk.batch, _TRIALS))
    if probe == "forced-draws":
        return list(_forced_draws(loaded.with_case(narrowed(loaded.case)), chunk))
    if not loaded.case.has_q:
        return []
    if probe == "equal-q":
        loaded = loaded.with_case(with_proposal(loaded.case, PowerProposal(kind="power", power=1)))
        return [_play("with q equal to p", RoundLoop(loaded, chunk), sound=loaded.case.length)]
    window = loaded.case.window.max
    return [_odd_row(probe, loaded, chunk, row) for row in sorted({0, 1, 2, window - 1}) if row < window]


def _play(circumstance: str, loop: RoundLoop, step: Step | None = None, sound: int = 0) -> ProbeRun:
    loaded = loop.loaded
    tally, tokens = loop.play(step)

    def counted(length: int) -> tuple[Tally, TallyLayout]:
        layout = TallyLayout.of(loaded.target.law, loaded.layout.strata, length)
        return tally.including(count_tokens(tokens[:, :length], loaded.target, layout)), layout

    whole, _ = counted(loaded.case.length)
    return ProbeRun(
        circumstance, loaded.target.law, whole, counted(min(sound, loaded.case.length)) if sound else None
    )


def _forced_draws(loaded: LoadedCase, chunk: Chunk) -> Iterator[ProbeRun]:
    chunk = chunk._replace(trials=_FORCED_TRIALS, batch=_FORCED_TRIALS // 4)
    for end, name in enumerate(("at the bottom of its range", "at the top of its range", "all ones")):
        loop = RoundLoop(loaded, chunk)

        def step(requests: Requests, loop: RoundLoop = loop, end: int = end) -> Committed:
            drafted = loop.draft(requests)
            with _forcing(loaded, end):
                return loop.settle(drafted)

        yield _play(f"with every random draw {name}", loop, step)


def _forcing(loaded: LoadedCase, end: int) -> AbstractContextManager:
    stack = ExitStack()
    stack.enter_context(loaded.backend.tracing({}, everything=end))
    stack.enter_context(ForcedUniforms(top=end > 0))
    return stack


class ForcedUniforms(TorchFunctionMode):
    """Puts the uniforms of torch's own generator at one end of [0, 1)."""

    def __init__(self, top: bool) -> None:
        super().__init__()
        self._top = top

    def __torch_function__(self, function: Callable, types: Any, args: tuple = (), kwargs: Any = None) -> Any:
        result = function(*args, **kwargs or {})
        if function.__name__ in ("rand", "rand_like") or (function is Tensor.uniform_ and len(args) == 1):
            result.fill_(1 - torch.finfo(result.dtype).eps / 2 if self._top else 0)
        return result


def _odd_row(probe: Probe, loaded: LoadedCase, chunk: Chunk, row: int) -> ProbeRun:
    loop = RoundLoop(loaded, chunk)
    if probe == "zero-q":
        # The engine's sampler would keep the true q. A block is judged by all its rows, so none stays sound.
        loop.setup = replace(loop.setup, engine_q=False)
        with loaded.backend.running():
            loop.verifier = loaded.engine.start(loop.setup)
        known = loaded.target.ids[: loaded.case.target.tokens - loaded.case.q_lacks]
        loop.proposal = ImpossibleDraft(loop.proposal, row, known)
        return _play(f"with q = 0 at draft {row + 1}", loop)
    value, name = (torch.nan, "NaN") if probe == "nan-row" else (-torch.inf, "all -inf")
    loop.proposal = SpoiltRow(loop.proposal, row, value, loaded.case.engine_noise)
    return _play(f"with the q of draft {row + 1} {name}", loop, sound=row)


class SpoiltRow(NamedTuple):
    """Fills one row of the draft logits with `value`, in each request's first round."""

    proposal: Proposal
    row: int
    value: float
    drawn_from: bool  # the sampler sees the row too

    def propose(self, requests: Requests, draw: Draw, noise: torch.Generator) -> Drafts:
        first_round = (requests.age == 0)[:, None]

        def spoilt_draw(logits: Tensor, step: int) -> Tensor:
            spoilt = self.drawn_from and step == self.row
            return draw(logits.masked_fill(first_round, self.value) if spoilt else logits, step)

        drafts = self.proposal.propose(requests, spoilt_draw, noise)
        logits = cast(Tensor, drafts.logits).clone()
        logits[:, self.row].masked_fill_(first_round, self.value)
        return drafts._replace(logits=logits)


class ImpossibleDraft(NamedTuple):
    """Replaces one draft by a random token, and rules that token out of q, unless q has no other."""

    proposal: Proposal
    row: int
    ids: Tensor

    def propose(self, requests: Requests, draw: Draw, noise: torch.Generator) -> Drafts:
        drafts = self.proposal.propose(requests, draw, noise)
        tokens, logits = drafts.tokens.clone(), cast(Tensor, drafts.logits).clone()
        choice = torch.randint(len(self.ids), (len(tokens),), generator=noise, device=noise.device)
        tokens[:, self.row] = self.ids[choice]
        without = logits[:, self.row].scatter(1, tokens[:, self.row, None], -torch.inf)
        logits[:, self.row] = torch.where(
            without.isfinite().any(1, keepdim=True), without, logits[:, self.row]
        )
        return drafts._replace(tokens=tokens, logits=logits)


def _replay(loaded: LoadedCase, chunk: Chunk) -> ProbeRun:
    """Repeat each call, and record a breach if the answer varies.

    That shows a race between warps, or a read of memory that was never written.
    """
    loop, repeats = RoundLoop(loaded, chunk), _REPEATS[loaded.device]
    unstable = 0

    def step(requests: Requests) -> Committed:
        nonlocal unstable
        drafted, seed = loop.draft(requests), chunk.seed + 1 + int(requests.age.max())
        varies = torch.zeros_like(requests.age, dtype=torch.bool)
        seed_global_generator(seed, loaded.device)
        answer = loop.settle(drafted)
        for _ in range(repeats if requests.age.max() < 4 else 0):
            seed_global_generator(seed, loaded.device)
            varies |= differing(answer, loop.settle(drafted))
        unstable += int(varies.sum())
        return answer

    run = _play(f"with each call repeated {repeats} times", loop, step)
    if not unstable:
        return run
    breach = Breach(
        0, f"{unstable:,} requests got different answers to the same inputs", code="contract.unrepeatable"
    )
    return run._replace(whole=replace(run.whole, breach=breach))
