"""Gathers everything that a run didn't do into one list of omissions. This is the only place that does."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from draftaudit.omissions import Cause, Omission, gravest_first, sentence
from draftaudit.report import text
from draftaudit.report.model import CaseResult, LeftOut, Report
from draftaudit.verifiers.layers import OWN_LOOP
from draftaudit.verifiers.loading import driver_of

HIDDEN, UNPREPARED, PREPARATION_FAILED = "skipped.hidden", "skipped.unprepared", "skipped.preparation-failed"
"""The codes of a skipped check that applies to its case, and so is an omission."""


def with_omissions(report: Report, known: Iterable[Omission] = ()) -> Report:
    """Return the report with its omissions: those `known` from the plan, and those that its cases show.

    The keys `ok` and `doubts` follow from them.
    """
    omissions = gravest_first(
        (
            *_layers_not_run(report.cases),
            *known,
            *(omission for case in report.cases for omission in _declared(case)),
            *_absent_cases(report.left_out, report.not_reached),
            *_skipped_checks(report.cases),
            *_layers(report.cases),
        )
    )
    failed = tuple(omission.what for omission in omissions if omission.cause == "failed")
    return report.model_copy(
        update={"omissions": omissions, "doubts": failed, "ok": report.ok and not failed}
    )


def from_doubts(doubts: Iterable[str]) -> tuple[Omission, ...]:
    """Return an omission for each sentence on a setting that the audit can't honour."""
    return tuple(Omission(kind="setting", cause="failed", what=sentence(doubt)) for doubt in doubts)


def _declared(case: CaseResult) -> Iterator[Omission]:
    for omission in (*case.omissions, *case.verifier.omissions):
        yield omission.model_copy(update={"cases": (case.name,)})


def _absent_cases(left_out: Sequence[LeftOut], not_reached: tuple[str, ...]) -> Iterator[Omission]:
    for reason, names in _grouped((left.reason, left.name) for left in left_out).items():
        yield Omission(kind="case", cause="unsupported", what=sentence(reason, capital=False), cases=names)
    if not_reached:
        what = "The run stopped at its first failure."
        yield Omission(kind="case", cause="requested", what=what, cases=not_reached)


def _skipped_checks(cases: Sequence[CaseResult]) -> Iterator[Omission]:
    skipped = []
    for case in cases:
        reasons = _grouped(
            ((finding.code, finding.reason), name)
            for name, finding in case.checks.items()
            if finding.code in (HIDDEN, UNPREPARED)
            # In a case that didn't pass, the verifier's own fault is what stopped the study.
            or (finding.code == PREPARATION_FAILED and case.verdict == "pass")
        )
        skipped += [((*key, checks), case.name) for key, checks in reasons.items()]
    for (code, reason, checks), names in _grouped(skipped).items():
        listed, count = ", ".join(f"`{check}`" for check in checks), text.counted(len(names), "case")
        what = f"In {count}, draftaudit skipped {listed} ({reason})."
        if code == UNPREPARED and checks == ("paired",):
            what = f"In {count}, tokens were only counted, not compared draw by draw with an exact sampler."
        elif code == HIDDEN and len(checks) > 1:
            what = f"In {count}, only the replies were checked, since {reason}."
        cause: Cause = "failed" if code == PREPARATION_FAILED else "unsupported"
        yield Omission(kind="check", cause=cause, what=what, cases=names)


def _layers(cases: Sequence[CaseResult]) -> Iterator[Omission]:
    """Turn the adapters' `applied_by` and `notes` into omissions."""
    ours = [
        (parameter, case.name)
        for case in cases
        for parameter, applier in case.verifier.applied_by.items()
        if applier == "draftaudit"
    ]
    if ours:
        parameters, names = (tuple(dict.fromkeys(column)) for column in zip(*ours, strict=True))
        what = f"draftaudit applied these in the engine's place: {', '.join(parameters)}."
        yield Omission(kind="layer", cause="substituted", what=what, cases=names)
    for note, names in _grouped((note, case.name) for case in cases for note in case.verifier.notes).items():
        yield Omission(kind="layer", cause="unsupported", what=sentence(note, capital=False), cases=names)


def _layers_not_run(cases: Sequence[CaseResult]) -> Iterator[Omission]:
    """Name the layers that no case ran, and apart from them those that only some cases left out."""
    played = [case for case in cases if case.trials]
    looped = {case.verifier.label for case in played if driver_of(case.verifier.adapter).encloses_verifier}
    never: list[tuple[str, str]] = []
    sometimes: list[tuple[str, str]] = []
    for (label, _), alike in _by_adapter(played).items():
        for case in alike:
            for layer in case.verifier.not_run:
                if layer not in OWN_LOOP or label not in looped:
                    is_always = all(layer in other.verifier.not_run for other in alike)
                    (never if is_always else sometimes).append((layer, case.name))
    partly = {layer for layer, _ in sometimes}
    never = [(layer, name) for layer, name in never if layer not in partly]
    for opening, pairs in (("Not run", never), ("Left out of some cases", sometimes)):
        if pairs:
            layers, names = (tuple(dict.fromkeys(column)) for column in zip(*pairs, strict=True))
            what = sentence(f"{opening}: {'; '.join(layers)}")
            yield Omission(kind="layer", cause="unsupported", what=what, cases=names)


def _by_adapter(cases: Iterable[CaseResult]) -> dict[tuple[str, str], list[CaseResult]]:
    groups = defaultdict(list)
    for case in cases:
        groups[case.verifier.label, case.verifier.adapter].append(case)
    return groups


def _grouped(pairs: Iterable[tuple]) -> dict:
    """Map each key to a tuple of its distinct values, the key with most values first."""
    groups: dict = defaultdict(dict)
    for key, value in pairs:
        groups[key][value] = None
    return {key: tuple(groups[key]) for key in sorted(groups, key=lambda key: -len(groups[key]))}
