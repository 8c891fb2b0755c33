"""Tells the user how a run goes: its progress, each case as it ends, and the answer."""

import threading
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Self

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskID, TextColumn, TimeRemainingColumn
from rich.text import Text

from draftaudit.report import text
from draftaudit.report.answers import answer
from draftaudit.report.model import CaseResult, LeftOut, Report


class Listener:
    """Hears of a run's progress, and says nothing. `note` and `progressed` may be called from any thread."""

    def started(self, cases: int, backend: str, device: str, workers: int) -> None: ...

    def note(self, message: str) -> None: ...

    def progressed(self, case: str, trials: int, total: int | None) -> None:
        """Hear how many trials a case has. `total` is None while the case may stop early."""

    def finished(self, case: str, outcome: CaseResult | LeftOut | None) -> None:
        """Hear a case's outcome, in the suite's order. A shard's case has None, as it has no verdict."""


_FIRST_SILENCE, _SILENCE = 3, 20  # seconds, after which a log gets a line of progress
_LONGEST_SILENCE = 540  # some CI services end a job that is silent for ten minutes
_SCREEN, _LEAST_ROOM = 40, 16  # lines
_STYLES: dict[text.CaseOutcome, str] = {
    "fail": "bold red",
    "missed": "bold red",
    "error": "bold magenta",
    "inconclusive": "bold yellow",
    "known": "yellow",
    "caught": "cyan",
    "pass": "green",
}


class Terminal(Listener):
    """Prints a run. Unless it is `verbose`, cases get no lines of their own, and the run fits on a screen."""

    def __init__(self, verbose: bool = True) -> None:
        self._verbose = verbose
        self._console = Console(soft_wrap=True, highlight=False, markup=False, emoji=False)
        self._progress = Progress(
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            TextColumn("{task.completed:,.0f} trials"),
            TimeRemainingColumn(),
            console=self._console,
            transient=True,
            disable=not self._console.is_terminal,
            refresh_per_second=4,
        )
        self._bars: dict[str, TaskID] = {}
        self._first_with_error: dict[str, str] = {}
        self._lock = threading.Lock()
        self._spoke, self._silence = time.monotonic(), _FIRST_SILENCE
        self._said = self._cases = self._done = self._failed = 0

    def __enter__(self) -> Self:
        if self._console.is_terminal:
            self._progress.start()
        return self

    def __exit__(self, *error: object) -> None:
        if self._console.is_terminal:
            self._progress.stop()

    def say(self, line: str = "", style: str = "") -> None:
        self._said += 1
        self._console.print(Text(text.for_log(line), style))

    def started(self, cases: int, backend: str, device: str, workers: int) -> None:
        self._cases = cases
        executors = f"the {backend} backend, {text.counted(workers, 'worker')}"
        self.say(f"{text.counted(cases, 'case')} on {executors}: {device}")
        if backend == "interpreter":
            self.note("The interpreter runs about ten trials a second, so a million take a day.")

    def note(self, message: str) -> None:
        self.say(f"note: {message}", "yellow")

    def progressed(self, case: str, trials: int, total: int | None) -> None:
        with self._lock:
            if case not in self._bars:
                self._bars[case] = self._progress.add_task("", total=total)
            where = f"{self._standing()}{text.printable(case)[:40]}"
            self._progress.update(
                self._bars[case], description=where, completed=trials, visible=trials != total
            )
            if not self._console.is_terminal and time.monotonic() > self._spoke + self._silence:
                longer = _SILENCE if self._verbose else min(3 * self._silence, _LONGEST_SILENCE)
                self._spoke, self._silence = time.monotonic(), max(_SILENCE, longer)
                counted = f"{trials:,}{f' of {total:,}' if total else ''} trials"
                self.say(f"progress: {self._standing()}{case}, {counted}", "dim")

    def finished(self, case: str, outcome: CaseResult | LeftOut | None) -> None:
        with self._lock:
            self._done += 1
            self._failed += isinstance(outcome, CaseResult) and outcome.contradicted
            if case in self._bars:
                self._progress.remove_task(self._bars.pop(case))
        if not self._verbose:
            return
        self._spoke = time.monotonic()
        if outcome is None:
            self.say(f"COUNTED {case}")
        elif isinstance(outcome, LeftOut):
            self.say(f"LEFT OUT {case}  {outcome.reason}", "dim")
        elif (first := self._first_like(outcome)) != case:
            self.say(f"ERROR {case}  the same error as {first}", "magenta")
        else:
            kind = text.outcome(outcome)
            plain = text.for_log(f"{kind.upper()} {case}  {text.subject(outcome)}: {text.summary(outcome)}")
            lines = Text(plain if kind in ("pass", "known") else text.explained(outcome))
            lines.stylize(_STYLES[kind], 0, len(kind))
            self._console.print(lines)

    def conclude(self, report: Report, closing: Sequence[str] = (), out: Path = Path()) -> None:
        """Print the answer, and then the `closing` lines. `out` is the folder of the reports."""
        room = _SCREEN - (0 if self._verbose else self._said) - len(closing) - 2
        lead, *lines = answer(report, out).lines(max(_LEAST_ROOM, room))
        style = "bold green" if report.ok else "bold red"
        self.say()
        self.say(lead, style)
        for line in (*lines, *closing):
            self.say(line)
        self.say(f"{text.headline(report)}. {text.totals(report)}.", style)

    def _standing(self) -> str:
        if self._verbose:
            return ""
        failed = f", {self._failed:,} failed" if self._failed else ""
        return f"{self._done:,} of {self._cases:,} cases done{failed}; "

    def _first_like(self, case: CaseResult) -> str:
        """Return the first case that had this case's error, so that the error is printed only once."""
        if case.verdict != "error" or not case.error:
            return case.name
        return self._first_with_error.setdefault(case.error, case.name)
