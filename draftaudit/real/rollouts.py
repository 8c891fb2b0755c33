"""Audits text that was already sampled, against weights that are loaded here."""

import hashlib
import time
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from draftaudit.checks.real_figures import RealModel
from draftaudit.errors import InputError
from draftaudit.models.rollouts import Rollout, Sampling
from draftaudit.omissions import Omission
from draftaudit.real.calibration import FEWEST_ROLLOUTS
from draftaudit.real.results import ALPHA, Subject, sampled_omissions
from draftaudit.real.rollout_files import Source, read_rollouts
from draftaudit.real.sampled import Reference, SampledTest, judge
from draftaudit.real.saved import Saved, model_stamp
from draftaudit.real.weights import LocalModel, check_drafter
from draftaudit.report.model import Report

_KINDS_NAMED = 3


class RolloutsAudit(NamedTuple):
    rollouts: Source
    """A file, or a collection that can be read more than once."""
    model: Any
    draft: Any
    control: Source | None
    sampling: Sampling | None
    """For the rollouts that have no `params`."""
    tolerance: float
    dtype: str = "auto"
    out: Path | None = None
    resume: bool = False
    rerun: str = "draftaudit rollouts FILE --model NAME"


class _Survey:
    """Reads every rollout once, so that a bad one is named before any model is loaded."""

    def __init__(self, source: Source, sampling: Sampling | None, name: str) -> None:
        self._source, self._sampling = source, sampling
        self.name = str(source) if isinstance(source, Path) else name
        self.count, self.kinds = 0, dict[str, None]()
        self._highest = self._longest = (0, "")
        digest = hashlib.sha256()
        for place, rollout in read_rollouts(source, sampling):
            text = rollout.prompt + rollout.tokens
            self.count += 1
            self._highest = max(self._highest, (max(text), place), key=lambda pair: pair[0])
            self._longest = max(self._longest, (len(text), place), key=lambda pair: pair[0])
            if len(self.kinds) <= _KINDS_NAMED:
                self.kinds[rollout.sampling.words] = None
            digest.update(repr(rollout).encode())
        if not self.count:
            raise InputError(f"{self.name} has no rollouts with tokens.", code="input.empty")
        self.digest = digest.hexdigest()

    def check_fit(self, target: LocalModel, draft: LocalModel | None) -> None:
        token, place = self._highest
        if token >= target.vocabulary:
            message = f"{place}: {target.name} has no token {token}. Give the model that sampled this."
            raise InputError(message, code="input.unknown-token", place=place)
        for model in filter(None, (target, draft)):
            model.check_length(*self._longest)

    def after(self, done: int) -> Iterator[Rollout]:
        return (rollout for _, rollout in islice(read_rollouts(self._source, self._sampling), done, None))


def audit(options: RolloutsAudit, progress: Callable[[str], None] = lambda line: None) -> Report:
    audited = _Survey(options.rollouts, options.sampling, "the rollouts")
    control = None if options.control is None else _Survey(options.control, options.sampling, "the control")
    if control and control.digest == audited.digest:
        message = "The control is the same as the rollouts. Give rollouts of its own, with no speculation."
        raise InputError(message, code="input.same-control")
    inputs = (
        audited.digest,
        control and control.digest,
        model_stamp(options.model),
        model_stamp(options.draft),
    )
    saved = Saved(options.out, "sampled", SampledTest, (inputs, options.dtype))
    resumed = saved.load() if options.resume else None

    progress("loading the model")
    target = LocalModel(options.model, options.dtype)
    draft = None if options.draft is None else LocalModel(options.draft, options.dtype)
    if draft:
        check_drafter(target, draft)
    for survey in filter(None, (audited, control)):
        survey.check_fit(target, draft)
    reference, began = Reference(target, draft), time.monotonic()
    test = resumed or SampledTest.start(reference, ALPHA, bool(control))

    for batch in reference.scores(control.after(test.control_read) if control else (), is_control=True):
        test.calibrate(batch)
        saved.store(test)
        progress(f"control: {test.control_read:,} of {control and control.count:,} rollouts")
    for batch in reference.scores(() if test.ledger.failed_at else audited.after(test.read)):
        test.add(batch, reference)
        saved.store(test)
        progress(f"{test.read:,} of {audited.count:,} rollouts: {test.standing}")
        if test.ledger.failed_at:
            break

    omissions = list(sampled_omissions(test, reference))
    if control and test.ledger.uncontrolled:
        what = f"{test.ledger.uncontrolled:,} tokens were judged as if there were no control."
        remedy = (
            f"Give the control at least {FEWEST_ROLLOUTS} rollouts with each `params` that the others have."
        )
        omissions.append(Omission(kind="check", cause="substituted", what=what, remedy=remedy))
    subject = Subject("rollouts", audited.name, options.rerun, options.tolerance)
    case = subject.case(
        "sampled",
        "; ".join([*audited.kinds][:_KINDS_NAMED]) + " and others" * (len(audited.kinds) > _KINDS_NAMED),
        {"sampled": judge(test, reference.played, options.tolerance, "--control")},
        trials=test.ledger.rollouts,
        seconds=time.monotonic() - began,
        alpha=ALPHA,
    )
    return subject.report(
        [case], RealModel(reference=target.words, control=control.name if control else None), omissions
    )
