"""Makes pytest collect a suite as one test for each case.

pytest imports this module at every start, so pydantic, numpy and the rest wait until a suite is met.
"""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from draftaudit.cli._running import FLAGS
from draftaudit.errors import AuditError, InputError
from draftaudit.execution.workers import Workers
from draftaudit.plan.options import RunOptions

if TYPE_CHECKING:
    from draftaudit.report.model import Report

_WORKERS = pytest.StashKey[Workers]()


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addini(
        "draftaudit_suites",
        "glob patterns of the suites to collect",
        "args",
        default=["draftaudit*.yaml", "draftaudit*.yml"],
    )
    group = parser.getgroup("draftaudit", "draftaudit, with the meaning of its own flags")
    for flag in ("trials", "full", "seed", "backend", "workers", "time-limit", "baseline", "fail-fast"):
        group.addoption(f"--draftaudit-{flag}", **FLAGS[f"--{flag}"])


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "draftaudit: a case of a draftaudit suite")


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    if file_path.suffix.lower() not in (".yaml", ".yml"):
        return None
    listed = any(map(file_path.match, parent.config.getini("draftaudit_suites")))
    if listed or (parent.session.isinitpath(file_path) and _looks_like_a_suite(file_path)):
        return SuiteTests.from_parent(parent, path=file_path)
    return None


def _looks_like_a_suite(path: Path) -> bool:
    """Return whether a YAML file is ours and not another plugin's. UTF-16 reads as ASCII without zeros."""
    return bool(re.search(rb"\b(cases|include)[\"']?\s*:", path.read_bytes().replace(b"\0", b"")))


class SuiteTests(pytest.File):
    """Collects the tests of one suite file."""

    def collect(self) -> Iterator["CaseTest"]:
        from draftaudit.plan.planner import without_unsuited_cases
        from draftaudit.plan.suites import open_suite, validate_suite
        from draftaudit.report.text import for_log

        try:
            self.suite = open_suite(self.path)
            validate_suite(self.suite)
        except AuditError as error:
            raise self.CollectError(for_log(str(error))) from None
        self._supported = not all(case.optional for case in self.suite.cases)
        planned = without_unsuited_cases(self.suite, self._options())
        dropped = {name: one.what for one in planned.omissions if one.kind == "loop" for name in one.cases}
        for case in self.suite.cases:
            test = CaseTest.from_parent(self, name=for_log(case.name), case=case.name, tests=self)
            if case.name in dropped:
                test.add_marker(pytest.mark.skip(reason=dropped[case.name]))
            yield test

    def audit(self, name: str, trials: int | None = None) -> "Report":
        """Audit one case, with the seeds and the share of alpha that it has in the whole suite."""
        from draftaudit.run.audit import audit

        report = audit(self.suite, self._options(name, trials=trials), self._workers())
        self._supported |= bool(report.cases)
        return report

    def is_supported(self) -> bool:
        """Return whether the verifiers support any case at all, even one that isn't selected here."""
        return self._supported or any(
            self.audit(case.name, trials=case.group).cases for case in self.suite.cases
        )

    def _options(self, *cases: str, trials: int | None = None) -> RunOptions:
        option = self.config.option
        return RunOptions(
            cases=cases,
            trials=trials or option.draftaudit_trials,
            full=option.draftaudit_full,
            seed=option.draftaudit_seed,
            backend=option.draftaudit_backend,
            baseline=option.draftaudit_baseline,
        )

    def _workers(self) -> Workers:
        """Return the workers that all suites share. Under xdist there is one, as the cores are busy."""
        if _WORKERS not in self.config.stash:
            option = self.config.option
            count = option.draftaudit_workers or (1 if hasattr(self.config, "workerinput") else None)
            workers = self.config.stash[_WORKERS] = Workers(count, option.draftaudit_time_limit)
            self.config.add_cleanup(workers.__exit__)
        return self.config.stash[_WORKERS]


class CaseTest(pytest.Item):
    """Runs one case as a test."""

    def __init__(self, *, case: str, tests: SuiteTests, **keywords: Any) -> None:
        super().__init__(**keywords)
        self._case, self._tests = case, tests
        self.add_marker("draftaudit")

    def runtest(self) -> None:
        from draftaudit.report import text

        try:
            report = self._tests.audit(self._case)
        except InputError as error:
            raise pytest.fail.Exception(text.for_log(str(error)), pytrace=False) from None
        for omission in report.omissions:
            said = text.for_log(text.omission(omission))
            if omission.cause == "failed":
                failed = (text.explained(case) for case in report.cases if not case.acceptable)
                pytest.fail("\n".join((said, *failed)), pytrace=False)
            elif omission.qualifies_a_pass:
                self.user_properties.append(("omission", said))
                if omission.kind == "verifier":
                    self.warn(pytest.PytestWarning(said))
        for left in report.left_out:
            if self._tests.is_supported():
                pytest.skip(text.for_log(left.reason))
            pytest.fail(text.for_log(f"every case of this suite is left out: {left.reason}"), pytrace=False)
        result = report.worst_case
        self.user_properties += result.model_dump(include={"verdict", "trials", "bias_bound"}).items()
        if result.known:
            pytest.xfail(text.for_log(f"known failure: {text.summary(result)}"))
        if result.contradicted and self.config.option.draftaudit_fail_fast:
            self.session.shouldfail = "stopping at the first fault"
        if not result.as_expected:
            pytest.fail(text.explained(result), pytrace=False)

    def reportinfo(self) -> tuple[Path, int, str]:
        place = self._tests.suite.places[self._case]
        return place.file, place.line - 1, self.name
