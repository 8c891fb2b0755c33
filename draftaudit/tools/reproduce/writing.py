"""Turns a failed case into a script that has been seen to show its fault."""

import random
import tempfile
from pathlib import Path
from typing import NamedTuple

from draftaudit.cases.schema import Case
from draftaudit.errors import InputError
from draftaudit.execution.dispatch import Dispatcher, Executors
from draftaudit.execution.workers import Workers
from draftaudit.report.model import CaseResult
from draftaudit.run.evidence import changed_file
from draftaudit.tools.reproduce import NoReproducer
from draftaudit.tools.reproduce.running import ScriptRun, run_script
from draftaudit.verifiers.base import ROUND_LOOP
from draftaudit.verifiers.loading import driver_of

_STUDY = "draftaudit.tools.reproduce.study"
_TRIED = 10  # trials of the first run, which shows that the script works and what it can do without
_FETCHES = 6
_OF_TOKENS = {"law", "paired", "acceptance", "keys", "calls"}


class Reproducer(NamedTuple):
    text: str
    output: str
    """What it printed here."""
    compiled: bool
    """Whether only a few trials ran without draftaudit, and the whole test on its native backend."""


def write_reproducer(
    case: Case, result: CaseResult, workers: Workers, seed: int, seconds: float
) -> Reproducer:
    probes: list[str | None] = [None] if _OF_TOKENS & set(result.failures) else []
    probes += [name.removeprefix("probes/") for name in result.failures if name.startswith("probes/")]
    _refuse_the_impossible(case, result, probes)
    machine = workers.describe("native").result()
    dispatcher = Dispatcher(case, Executors(workers, None, machine, run=random.getrandbits(64)), 0)
    audited = result.verifier.files
    if file := changed_file(audited, dispatcher.submit("digests", list(audited), slow=True).result()):
        raise InputError(f"{file} has changed since the report was made. Run the case again: {result.rerun}")
    scripts, files = dispatcher.submit("study", f"{_STUDY}:draft_scripts", probes, seed, slow=True).result()

    with tempfile.TemporaryDirectory(prefix="draftaudit-") as folder:

        def run(text: str, compiled: bool = False) -> ScriptRun:
            """Run a script, and fetch the files that it imports where the audit had stand-ins."""
            for _ in range(_FETCHES):
                done = run_script(text, files, Path(folder), seconds, compiled)
                wanted = [done.missing] if done.missing and files else []
                more = dispatcher.submit("study", f"{_STUDY}:files_of", wanted, slow=True).result()
                if more.keys() <= files.keys():
                    break
                files.update(more)
            return done

        for script in scripts[:2]:
            if (done := run(script.text(trials=_TRIED))).finished:
                text = script.without(done.unused).text()
                compiled = script.is_slow and "On cpu" in done.output
                if (done := run(text, compiled)).shows:
                    return Reproducer(text, done.output, compiled)
    how = "the fault didn't show" if done.code == 0 else f"it failed: {done.problem.rstrip('.')}"
    raise NoReproducer(f"a script that calls {script.function} was tried without draftaudit, and {how}")


def _refuse_the_impossible(case: Case, result: CaseResult, probes: list[str | None]) -> None:
    reasons = {
        "the engine runs its own rounds, and a script plays only a verifier": (
            driver_of(case.verifier.adapter) != ROUND_LOOP
        ),
        "its verifier is patched. Make the edit in a checkout, and audit that": case.verifier.patches,
        "its drafts are a tree, and a script plays only a chain": case.is_tree,
        f"it failed only {', '.join(result.failures)}, and a script counts wrong tokens": not probes,
    }
    for reason, applies in reasons.items():
        if applies:
            raise NoReproducer(reason)
