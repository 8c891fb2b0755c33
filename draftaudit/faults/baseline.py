"""Tells the failures that an earlier report had from those that are new."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from draftaudit.faults.grouping import is_of_kind
from draftaudit.report import stale
from draftaudit.report.files import read_report
from draftaudit.report.model import CaseResult, ReachedCode
from draftaudit.report.worsening import unchanged_failures


class KnownFailures:
    """Knows the failures of a baseline. Without a baseline, no failure is known.

    In each of `cases`, `known_failures` lists the failures that are accepted, and `known` says whether its
    error and its inconclusive checks are accepted too.
    """

    def __init__(self, path: Path | None = None, out: Path | None = None) -> None:
        """Read the baseline at `path`, which may be the report that a run has just set aside in `out`."""
        self.name = str(path) if path else None
        self.cases: dict[str, CaseResult] = {}
        self.reached: tuple[Sequence[str], Sequence[ReachedCode]] = (), ()
        """The names of the baseline's own cases, and the code that they reached."""
        if path is None:
            return
        file = path / stale.REPORT if path.is_dir() else path
        replaced = out is not None and file.resolve() == (out / stale.REPORT).resolve()
        report = read_report(stale.aside(file) if replaced and stale.aside(file).exists() else file)
        self.reached = [case.name for case in report.cases], report.reached
        carried = {case.name: case for case in report.carried_over}
        if replaced and report.baseline is not None:
            # To accept this report would make a new failure known by running the same command twice.
            self.cases = {case.name: case for case in report.cases} | carried
        else:
            self.cases = carried | {case.name: _accepted(case) for case in report.cases}

    def marked(self, result: CaseResult) -> CaseResult:
        """Return the result with its known failures marked.

        A failure can leave other checks with no answer. That is known too, if the baseline had it.
        """
        if result.expected_failures:
            return result
        was, known = self.cases.get(result.name), self._known_by_their_counterexamples(result)
        if was:
            unchanged = (name for name in unchanged_failures(was, result) if name in was.known_failures)
            known += tuple(name for name in unchanged if not result.findings[name].counterexamples)
        accepted = was.known_failures if was else ()
        changed = tuple(name for name in result.failures if name in accepted and name not in known)
        result = result.model_copy(update={"changed_failures": changed})
        if not known:
            return result
        allowed = {*known, *(_not_passed(was) if was and was.known else ())}
        nothing_new = (
            len(known) == len(result.failures)
            and _not_passed(result) <= allowed
            and (not result.error or bool(was and was.known and _same_error(was, result)))
        )
        return result.model_copy(update={"known": nothing_new, "known_failures": known})

    def _known_by_their_counterexamples(self, result: CaseResult) -> tuple[str, ...]:
        """Name the checks whose every counterexample is of a kind that the baseline has, in any case.

        Generated traffic may meet a known fault in another case each time that the engine changes.
        """
        kinds = [
            example
            for case in self.cases.values()
            if case.verifier.adapter == result.verifier.adapter
            for name in case.known_failures
            for example in case.findings[name].counterexamples or ()
        ]
        return tuple(
            name
            for name, finding in result.checks.items()
            if finding.counterexamples
            and all(any(is_of_kind(one, kind) for kind in kinds) for one in finding.counterexamples)
        )

    def carried_over(self, results: Sequence[CaseResult], absent: Iterable[str]) -> tuple[CaseResult, ...]:
        """Return the baseline's cases that a report must keep, to serve as the next baseline.

        They are the `absent` ones, which this run didn't get to, and the known failures that aren't mended.
        Those keep the size at which they were accepted, so that a failure can't grow a little in each run.
        """
        kept = {*absent, *(result.name for result in results if not result.as_expected)}
        run = {result.name for result in results}
        return tuple(
            case if case.known_failures else case.model_copy(update={"checks": {}, "marginals": None})
            for name, case in self.cases.items()
            if name in kept and (case.known_failures or name not in run)
        )


def _accepted(case: CaseResult) -> CaseResult:
    return case.model_copy(update={"known": bool(case.failures), "known_failures": tuple(case.failures)})


def _not_passed(case: CaseResult) -> set[str]:
    return {name for name, finding in case.findings.items() if finding.status in ("fail", "inconclusive")}


def _same_error(was: CaseResult, now: CaseResult) -> bool:
    """Return whether both have the same kind of error. One from an earlier release has no code to compare."""
    if not was.error:
        return False
    return was.error_code is None or (was.error_code, was.error_facts) == (now.error_code, now.error_facts)
