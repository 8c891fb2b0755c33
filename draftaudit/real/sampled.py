"""Defines the `sampled` check. Do sampled tokens follow the reference's law as well as the control's do?"""

import math
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
import torch

from draftaudit.checks.finding import Finding
from draftaudit.checks.real_figures import BetFigures, SampledFigures
from draftaudit.engines.openai_server.server import Server
from draftaudit.models.rollouts import Rollout, Sampling
from draftaudit.real import betting
from draftaudit.real.betting import BETS, Floats
from draftaudit.real.calibration import ALPHA_SHARE, Control, quantisation_drift
from draftaudit.real.laws import TIE, Rows
from draftaudit.real.ledger import Ledger
from draftaudit.real.scoring import Scores, score
from draftaudit.real.weights import LocalModel

_BATCH = {"cpu": 1024, "cuda": 16384}  # tokens, with their padding
_REMEMBERED = 4096  # rollouts, among which a repeat is noticed
_SUMMING_ERROR = 5e-4  # of a server's float32 softmax, which spoils the mass that its list leaves over


@dataclass
class Reference:
    """Scores rollouts with weights that are loaded here, or with a server's top logprobs."""

    target: LocalModel | Server
    draft: LocalModel | None = None
    largest_noise: float = 0
    typical_noise: float = 0
    """The largest and the root mean square change of a logprob from one batch size to another."""

    @property
    def played(self) -> list[str]:
        """The bets that it can tell the mass of."""
        lacks = set() if self.draft else {"draft-top", "draft-over"}
        lacks |= {"unlisted"} if isinstance(self.target, LocalModel) else set()
        return [name for name in BETS if name not in lacks]

    def scores(
        self, rollouts: Iterable[Rollout], is_control: bool = False
    ) -> Iterator[list[tuple[Rollout, Scores]]]:
        """Yield the scores of one batch after another."""
        models = [model for model in (self.target, self.draft) if isinstance(model, LocalModel)]
        device = models[0].device if models else "cpu"
        length = min((model.slice_length for model in models), default=1024)
        for batch in _batches(
            rollouts, _BATCH.get(getattr(device, "type", ""), _BATCH["cpu"]) if models else 2**20
        ):
            targets = self._target_rows(batch, length, device)
            drafts = self.draft.rows(batch, length) if self.draft else None
            margin = max(TIE, self.largest_noise)
            yield [
                (one, score(one, targets[n], drafts[n] if drafts else None, margin, is_control))
                for n, one in enumerate(batch)
            ]

    def _target_rows(
        self, batch: list[Rollout], length: int, device: torch.device | str
    ) -> Sequence[Iterable[Rows]]:
        if isinstance(self.target, LocalModel):
            return self.target.rows(batch, length)
        server = self.target
        scored = server.together(lambda one: server.score(one.prompt, one.tokens), batch)
        return [
            [Rows.listing(lists[start : start + length], device) for start in range(0, len(lists), length)]
            for lists in scored
        ]

    def rounding(self, scores: Scores, sampling: Sampling) -> Floats:
        """Return the drift [tokens, bets] that the noise may cause. It has no bias, so it enters squared."""
        spread = self.typical_noise / (sampling.temperature or 1)
        return spread**2 * scores.mass * (1 - scores.mass) + _SUMMING_ERROR * isinstance(self.target, Server)


@dataclass
class SampledTest:
    """Holds all that a test has learnt, and so all that is needed to resume it."""

    ledger: Ledger
    control_alpha: float
    controls: dict[str, Control] = field(default_factory=dict)
    """By the words of their sampling."""
    control_read: int = 0
    read: int = 0
    repeats: int = 0
    wrong_reference: bool = False
    """Whether the control itself drifts by more than quantisation explains."""

    def __post_init__(self) -> None:
        self._recent: deque[int] = deque(maxlen=_REMEMBERED)

    @classmethod
    def start(cls, reference: Reference, alpha: float, has_control: bool) -> "SampledTest":
        share = ALPHA_SHARE * has_control
        weights = betting.log_weights(np.isin(list(BETS), reference.played))
        return cls(Ledger(weights, alpha * (1 - share)), alpha * share)

    def calibrate(self, batch: Iterable[tuple[Rollout, Scores]]) -> None:
        for rollout, scores in batch:
            self.control_read += 1
            if not self._is_repeat(rollout, scores, True):
                self.controls.setdefault(rollout.sampling.words, Control()).add(scores)

    def control_drift(self, sampling: Sampling) -> Floats | None:
        control = self.controls.get(sampling.words)
        return control.drift(self.control_alpha / len(self.controls)) if control else None

    def add(self, batch: Iterable[tuple[Rollout, Scores]], reference: Reference) -> None:
        for rollout, scores in batch:
            self.read += 1
            if self._is_repeat(rollout, scores, False):
                continue
            control, most = self.control_drift(rollout.sampling), quantisation_drift(rollout.sampling)
            self.wrong_reference |= control is not None and bool(
                max(control[0].max(), -control[1].min()) > most
            )
            self.ledger.add(scores, control, most, reference.rounding(scores, rollout.sampling))

    @property
    def standing(self) -> str:
        """How far it has come, for a line of progress."""
        ledger = self.ledger
        evidence = ledger.curve[-1][1] / math.log(10) if ledger.curve else 0
        return f"{ledger.tokens:,} tokens, drifts within {ledger.bound:.3f}, evidence 10^{evidence:.1f}"

    def _is_repeat(self, rollout: Rollout, scores: Scores, in_control: bool) -> bool:
        """Notice a rollout that only a shared seed explains. It would count the same luck twice."""
        if not scores.unique_after:
            return False
        key = hash((in_control, *rollout.prompt, -1, *rollout.tokens[: scores.unique_after]))
        seen = key in self._recent
        self._recent.append(key)
        self.repeats += seen
        return seen


def judge(test: SampledTest, played: Sequence[str], tolerance: float, control_flag: str) -> Finding:
    """Return the finding. `control_flag` is how the user would give a control."""
    ledger = test.ledger
    if not ledger.tokens:
        return Finding(status="inconclusive", reason="no token could be judged", code="sampled.no-tokens")
    figures = _figures(test, played)
    finding = Finding(status="pass", sampled=figures)
    if ledger.failed_at or ledger.drifted_at:
        name = list(BETS)[ledger.leading_bet(ledger.excusable if ledger.failed_at else ledger.expected)]
        bet = next(bet for bet in figures.bets if bet.name == name)
        if ledger.failed_at:
            return finding.turned(
                "fail", _accusation(bet, ledger), "sampled.drift", bet=name, token=ledger.failed_at
            )
        reason = (
            f"{_drift(bet)}, which rounding or quantisation could explain as well as a fault. To tell them "
            f"apart, give {control_flag}: the same engine and requests with no speculation"
        )
        return finding.turned("inconclusive", reason, "sampled.needs-control", bet=name)
    if test.wrong_reference:
        reason = (
            "the control is further from the reference than quantisation explains. Check that the model, its "
            "version and the sampling fields are the engine's"
        )
        return finding.turned("inconclusive", reason, "sampled.wrong-reference")
    if ledger.unjudged > ledger.tokens:
        reason = "most tokens lay near a cut or weren't listed, and so weren't judged. Audit with fewer cuts"
        return finding.turned("inconclusive", reason, "sampled.mostly-unjudged")
    if ledger.bound > tolerance:
        more = "more tokens, in the control too" if test.controls else "more tokens"
        reason = (
            f"{ledger.tokens:,} tokens show no fault, but bound the drifts only by {ledger.bound:.3f}, and a "
            f"pass needs {tolerance:g}. Give {more}, or a wider --tolerance"
        )
        return finding.turned("inconclusive", reason, "sampled.too-few-tokens")
    return finding


def _drift(bet: BetFigures) -> str:
    low, high = sorted((bet.low, bet.high) if bet.drift > 0 else (-bet.low, -bet.high))
    size = f"{abs(bet.drift):.2g} too {'much' if bet.drift > 0 else 'little'} mass"
    limits = f"{low:.2g} to {high:.2g}" if low > 0 else f"at most {high:.2g}"
    return f"{bet.tokens} has {size} ({limits}), where it should have {bet.expected:.2g} in all"


def _accusation(bet: BetFigures, ledger: Ledger) -> str:
    cause = BETS[bet.name].too_much
    if bet.drift < 0:
        cause = "Rejecting drafts too readily would do this, as would favouring any other tokens."
    sentences = [f"{_drift(bet)}.", f"That was clear at token {ledger.failed_at:,}.", cause]
    if ledger.uncontrolled:
        sentences.append(
            "There was no control, but rounding and quantisation can't explain a drift this large. Another "
            "model, or other sampling fields than those given, could."
        )
    return " ".join(sentences).removesuffix(".")


def _figures(test: SampledTest, played: Sequence[str]) -> SampledFigures:
    ledger = test.ledger
    (mass, hits), allowed = ledger.shares / ledger.tokens, ledger.excusable / ledger.tokens
    columns = dict(zip(BETS, np.array([mass, hits - mass, *ledger.limits, *allowed]).T.tolist(), strict=True))
    keys = ("expected", "drift", "low", "high", "allowed_low", "allowed_high")
    last = ledger.tokens, float(betting.log_evidence(ledger.wealth, ledger.excusable, ledger.weights))
    return SampledFigures(
        rollouts=ledger.rollouts,
        tokens=ledger.tokens,
        unjudged=ledger.unjudged,
        control_tokens=sum(control.by_tokens.tokens for control in test.controls.values()),
        bound=ledger.bound,
        threshold=-math.log10(ledger.alpha),
        evidence=tuple(
            (n, round(value / math.log(10), 3)) for n, value in dict([*ledger.curve, last]).items()
        ),
        bets=tuple(
            BetFigures(name=name, tokens=BETS[name].tokens, **dict(zip(keys, columns[name], strict=True)))
            for name in played
        ),
    )


def _batches(rollouts: Iterable[Rollout], room: int) -> Iterator[list[Rollout]]:
    batch: list[Rollout] = []
    longest = 0
    for rollout in rollouts:
        length = len(rollout.prompt) + len(rollout.tokens)
        if batch and max(longest, length) * (len(batch) + 1) > room:
            yield batch
            batch, longest = [], 0
        batch.append(rollout)
        longest = max(longest, length)
    if batch:
        yield batch
