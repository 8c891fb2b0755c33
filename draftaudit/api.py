"""Runs a suite or a case from Python."""

import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any, Literal

from draftaudit.backends import NAMES
from draftaudit.cases import limits
from draftaudit.checks.finding import Finding
from draftaudit.errors import InputError, Unsupported
from draftaudit.execution.workers import TIME_LIMIT, Workers
from draftaudit.models.rollouts import TOLERANCE
from draftaudit.plan.options import RunOptions
from draftaudit.plan.suites import open_suite
from draftaudit.report.files import read_report, write_reports
from draftaudit.report.model import CaseResult, Report
from draftaudit.run.audit import audit
from draftaudit.run.folder import claimed

__all__ = ["CaseResult", "Finding", "Report", "audit_rollouts", "read_report", "run_case", "run_suite"]

BackendName = Literal["auto", "native", "interpreter", "cuda"]
TrialsArgument = int | Literal["auto"] | None
Rollouts = str | os.PathLike[str] | Iterable[Mapping[str, Any]]


def run_suite(
    suite: str | os.PathLike[str],
    *,
    cases: Sequence[str] = (),
    trials: TrialsArgument = None,
    seed: int = 0,
    backend: BackendName = "auto",
    workers: int | None = None,
    time_limit: float = TIME_LIMIT,
    out: str | os.PathLike[str] | None = None,
    resume: bool = False,
    baseline: str | os.PathLike[str] | None = None,
    fail_fast: bool = False,
    full: bool = False,
) -> Report:
    """Audit a suite, or the named `cases` of it. The arguments are those of the command line.

    Nothing is printed, and files are written only to `out`. A bad suite or argument raises `InputError`; all
    that goes wrong with a case is in the report.
    """
    folder = None if out is None else Path(out)
    with claimed(folder, resume) if folder else nullcontext():
        if backend not in ("auto", *NAMES):
            raise InputError(f"backend={backend!r} is unknown. Choose from: auto, {', '.join(NAMES)}.")
        if resume and out is None:
            raise InputError("resume=True needs `out`, the folder of the run to go on with.")
        if not time_limit > 0:
            raise InputError(f"time_limit={time_limit!r} leaves no time. Give a number of seconds.")
        if trials is not None and trials != "auto":
            trials = _whole("trials", trials, 1, limits.TRIALS)
        if workers is not None:
            workers = _whole("workers", workers, 1, limits.WORKERS)
        options = RunOptions(
            out=folder,
            cases=(cases,) if isinstance(cases, str) else tuple(cases),
            trials=trials,
            seed=_whole("seed", seed, -(2**63), 2**64),
            backend=backend,
            resume=resume,
            baseline=None if baseline is None else Path(baseline),
            fail_fast=fail_fast,
            full=full,
        )
        loaded = open_suite(suite)
        with Workers(workers, time_limit) as pool:
            report = audit(loaded, options, pool)
        if folder:
            write_reports(report, folder)
    return report


def run_case(
    suite: str | os.PathLike[str],
    name: str,
    *,
    trials: TrialsArgument = None,
    seed: int = 0,
    backend: BackendName = "auto",
    workers: int | None = None,
) -> CaseResult:
    """Audit one case, with the seeds and the share of alpha that it has in the whole suite."""
    report = run_suite(suite, cases=[name], trials=trials, seed=seed, backend=backend, workers=workers)
    if not report.cases:
        raise Unsupported(f"Case {name!r} was left out: {report.left_out[0].reason}")
    return report.worst_case


def audit_rollouts(
    rollouts: Rollouts,
    model: Any,
    *,
    draft: Any = None,
    control: Rollouts | None = None,
    params: Mapping[str, Any] | None = None,
    tolerance: float = TOLERANCE,
    out: str | os.PathLike[str] | None = None,
) -> Report:
    """Test whether sampled text follows a model, as the command `rollouts` does.

    `rollouts` and `control` are files, or mappings with the keys of a file's lines. `model` and `draft` are
    names, folders or transformers models that are loaded already, and are left as they were. `params` has the
    sampling fields of rollouts that lack their own. It runs in this process, and writes only to `out`.
    """
    from draftaudit.real import rollouts as real
    from draftaudit.real.requests import known_sampling

    def source(given: Rollouts) -> Path | list[Mapping[str, Any]]:
        return Path(given) if isinstance(given, str | os.PathLike) else list(given)

    folder = None if out is None else Path(out)
    with claimed(folder) if folder else nullcontext():
        if not 0 < tolerance < 1:
            raise InputError(f"tolerance={tolerance!r} won't do. Give a number between 0 and 1.")
        model, draft = (os.fspath(one) if isinstance(one, os.PathLike) else one for one in (model, draft))
        options = real.RolloutsAudit(
            rollouts=source(rollouts),
            model=model,
            draft=draft,
            control=None if control is None else source(control),
            sampling=None if params is None else known_sampling(params),
            tolerance=tolerance,
        )
        report = real.audit(options)
        if folder:
            write_reports(report, folder)
    return report


def _whole(name: str, value: float, low: int, high: int) -> int:
    if not (isinstance(value, int | float) and low <= value <= high and value == int(value)):
        raise InputError(f"{name}={value!r} won't do. Give a whole number from {low:,} to {high:,}.")
    return int(value)
