"""Says what changed between two reports, in lines of plain text."""

import math
from collections import Counter
from collections.abc import Iterator

from draftaudit.report import text
from draftaudit.report.model import CaseResult, Report
from draftaudit.report.worsening import unchanged_failures

_NOISE = 4  # standard errors


def regressions(old: Report, new: Report) -> list[str]:
    """Return the cases that are new and wrong, are wrong in a worse way, or are now left out."""
    before = {case.name: case for case in old.cases}
    worse = [case.name for case in new.cases if _is_worse(before.get(case.name), case)]
    lost = [before[case.name] for case in new.left_out if case.name in before]
    return worse + [case.name for case in lost if case.acceptable]


def _is_worse(was: CaseResult | None, now: CaseResult) -> bool:
    if not was:
        return not now.acceptable
    return not now.as_expected and (was.as_expected or len(unchanged_failures(was, now)) < len(now.failures))


def share_a_case(old: Report, new: Report) -> bool:
    return not {case.name for case in old.cases}.isdisjoint(case.name for case in new.cases)


def compare(old: Report, new: Report) -> list[str]:
    """Return the lines of the comparison. Cases are matched by name, and the worse come first."""
    before, after = ({case.name: case for case in report.cases} for report in (old, new))
    worse, left_out = set(regressions(old, new)), {case.name for case in new.left_out}
    rows: list[tuple[str, ...]] = [("", "case", "outcome", "bias at most", "accepted a round")]
    details = []
    for name in sorted(after | before, key=lambda name: name not in worse):
        was, now = before.get(name), after.get(name)
        if was and now:
            label = "worse" if name in worse else "better" if now.as_expected > was.as_expected else ""
            outcome, bound, accepted = map(_change, _figures(was), _figures(now))
            rows.append((label, name, outcome, bound, accepted + _shift(was, now)))
            details += [f"{name}: {line}" for line in _details(was, now)]
        elif now:
            rows.append(("worse" if name in worse else "added", name, *_figures(now)))
            details += [f"{name}: a new case: {text.summary(now)}"] if name in worse else []
        elif name in left_out:
            rows.append(("worse" if name in worse else "gone", name, "now left out", "", ""))
        else:
            rows.append(("gone", name, "not in the new report", "", ""))
    pairs = [(before[name], now) for name, now in after.items() if name in before]
    counts = Counter(row[0] for row in rows[1:])
    totals = [f"{counts[label]:,} {label}" for label in ("worse", "better", "added", "gone") if counts[label]]
    blocks = [
        text.columns(rows),
        details,
        [] if pairs else ["The reports share no case, so nothing was compared."],
        list(dict.fromkeys(_circumstances(old, new, pairs))),
        [f"{text.counted(len(rows) - 1, 'case')}: {', '.join(totals) or 'none is better or worse'}."],
    ]
    return [line for block in blocks if block for line in ("", *block)][1:]


def _change(was: object, now: object) -> str:
    return str(now) if was == now else f"{was} -> {now}"


def _figures(case: CaseResult) -> tuple[str, str, str]:
    return (
        text.outcome(case),
        "none" if case.bias_bound is None else text.bound(case.bias_bound),
        "none" if case.mean_accepted is None else f"{case.mean_accepted:.4f}",
    )


def _shift(was: CaseResult, now: CaseResult) -> str:
    """Say how far acceptance moved, as in " (-11.1%)"."""
    if not was.mean_accepted or now.mean_accepted is None or _figures(was)[2] == _figures(now)[2]:
        return ""
    gap = now.mean_accepted - was.mean_accepted
    noise = abs(gap) < _NOISE * math.sqrt(_variance(was) + _variance(now))
    return f" ({gap / was.mean_accepted:+.1%}{', within noise' if noise else ''})"


def _variance(case: CaseResult) -> float:
    """Return the variance of the mean accepted length, were rounds independent, or 0 if it is unknown."""
    lengths = case.checks["acceptance"].lengths if "acceptance" in case.checks else None
    mean = case.mean_accepted or 0.0
    spread = sum(cell.observed * (length - mean) ** 2 for length, cell in enumerate(lengths or ()))
    return max(spread, 0.0) / max(case.request_rounds, 1)


def _details(was: CaseResult, now: CaseResult) -> Iterator[str]:
    if now.error and now.error != was.error:
        yield now.error
        return
    for name in now.checks | was.checks:
        before, after = (case.checks[name].status if name in case.checks else "absent" for case in (was, now))
        if before != after:
            reason = now.checks[name].reason if name in now.checks else None
            yield f"{name} {_change(before, after)}{f': {reason}' if reason else ''}"
    if was.trials != now.trials:
        yield f"trials {was.trials:,} -> {now.trials:,}, which moves the bound too"
    if was.bias_scope and now.bias_scope and was.bias_scope != now.bias_scope:
        yield f"the bounds are of different things: {_change(was.bias_scope, now.bias_scope)}"


def _circumstances(old: Report, new: Report, pairs: list[tuple[CaseResult, CaseResult]]) -> Iterator[str]:
    """Yield a line for each input of the two runs that differs."""
    facts: list[tuple[str, object, object]] = [("seed", old.seed, new.seed), ("alpha", old.alpha, new.alpha)]
    facts += [(name, old.versions.get(name), version) for name, version in new.versions.items()]
    for was, now in pairs:
        facts += [("backend", was.backend, now.backend), ("verifier", was.verifier.label, now.verifier.label)]
    yield from (f"{name}: {_change(before, after)}" for name, before, after in facts if before != after)
    for was, now in pairs:
        before, after = (case.verifier.files | case.verifier.patched for case in (was, now))
        yield from (f"changed: {file}" for file in after if before.get(file, after[file]) != after[file])
