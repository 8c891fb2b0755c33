"""Runs the battery on a verifier as it is, and then on each mutant until a case catches it."""

import hashlib
import random
from collections.abc import Iterator
from concurrent.futures import Executor
from typing import Any

from draftaudit.audit.case_run import CaseRun
from draftaudit.audit.evidence import Evidence, settings_of
from draftaudit.audit.options import RunOptions
from draftaudit.cases.schema import Case, Suite
from draftaudit.errors import AuditError
from draftaudit.execution.dispatch import Dispatcher, Executors
from draftaudit.execution.workers import Workers
from draftaudit.mutate.edits import Mutant
from draftaudit.mutate.results import Baseline, Fate, MutantResult, PassingCase
from draftaudit.report import text
from draftaudit.report.model import CaseResult, Provenance
from draftaudit.simulate.chunks import Chunk, seed_for
from draftaudit.simulate.variants import changed

_SAMPLED = 16  # a sample is this fraction of a chunk
_LEAST = 64  # trials


class MutantRunner:
    def __init__(self, suite: Suite, seed: int, workers: Workers) -> None:
        """Every case of the suite has the same verifier."""
        self._suite, self._seed = suite, seed
        self._cases = {case.name: case for case in sorted(suite.cases, key=_cost)}
        machine = workers.describe("native").result()
        self.executors = Executors(workers, None, machine, random.SystemRandom().getrandbits(64))

    def baseline(self, threads: Executor) -> Baseline:
        """Raises `AuditError` if the original passes no case."""
        guards, unusable = [], {}
        results = [result for result in threads.map(self._audit, self._cases.values()) if result]
        for result in results:
            probes = result.checks["probes"].probes or {}
            others = (finding for check, finding in result.checks.items() if check != "probes")
            if result.error or any(finding.status in ("fail", "inconclusive") for finding in others):
                unusable[result.name] = text.summary(result)
                continue
            for probe, finding in probes.items():
                if finding.status in ("fail", "inconclusive"):
                    unusable[f"{result.name}, probe {probe}"] = finding.reason or finding.status
            passed = tuple(probe for probe, finding in probes.items() if finding.status == "pass")
            guards.append(threads.submit(self._guard, self._cases[result.name], passed))
        if not guards:
            reason = next(iter(unusable.values()), "it supports none")
            raise AuditError(f"The verifier passes no case as it is, so none can catch a mutant: {reason}")
        files = {file: digest for result in results for file, digest in result.verifier.files.items()}
        ready = tuple(guard.result() for guard in guards)
        return Baseline(label=results[0].verifier.label, files=files, guards=ready, unusable=unusable)

    def judge(self, mutant: Mutant, baseline: Baseline) -> MutantResult:
        """A case is run in full if the mutant changes a sample of its tokens, or if it has probes."""

        def ending(fate: Fate, case: str | None, check: str | None, reason: str | None) -> MutantResult:
            facts: dict[str, Any] = mutant._asdict() | {"name": mutant.name, "file": mutant.patch.file}
            return MutantResult(**facts, fate=fate, case=case, check=check, reason=reason)

        altered, doubts = [], []
        for case, digest in self._mutated(mutant, baseline):
            try:
                if self._digest(case) != digest:
                    altered.append(case.name)
                elif not case.probes:
                    continue
            except AuditError as error:
                return ending("broken", case.name, None, str(error))
            result = self._audit(case)
            if not result or result.error:
                return ending("broken", case.name, None, result.error if result else "it became unsupported")
            for check, finding in result.checks.items():
                if finding.status == "fail":
                    return ending("caught", case.name, check, finding.reason)
                if finding.status == "inconclusive":
                    doubts.append((case.name, check, finding.reason))
        if doubts:
            return ending("survived", *doubts[0])
        return ending("survived" if altered else "unchanged", next(iter(altered), None), None, None)

    def _mutated(self, mutant: Mutant, baseline: Baseline) -> Iterator[tuple[Case, str]]:
        """The cases that reach the mutant's function, with the original's digests."""
        for guard in baseline.guards:
            if any(line in mutant.span for line in guard.lines.get(mutant.patch.file, ())):
                case = self._cases[guard.case]
                verifier = case.verifier.model_copy(
                    update={"patches": (*case.verifier.patches, mutant.patch)}
                )
                yield changed(case, verifier=verifier, probes=guard.probes), guard.digest

    def _audit(self, case: Case) -> CaseResult | None:
        """With the seeds and the share of alpha that it has in the suite. None if it is left out."""
        terms = settings_of(case, self._suite, RunOptions(seed=self._seed), "native")
        unloaded = Provenance(label=case.verifier.adapter, adapter=case.verifier.adapter)
        run = CaseRun(self._dispatcher(case), Evidence(terms, unloaded), lambda evidence: None)
        run.gather()
        return None if run.evidence.left_out else run.result(with_causes=False)

    def _guard(self, case: Case, probes: tuple[str, ...]) -> PassingCase:
        dispatcher = self._dispatcher(case)
        lines = dispatcher.submit(
            "study", "draftaudit.simulate.coverage:lines_run", self._sample(dispatcher), slow=True
        ).result()
        return PassingCase(case=case.name, probes=probes, digest=self._digest(case), lines=lines)

    def _digest(self, case: Case) -> str:
        dispatcher = self._dispatcher(case)
        tally = dispatcher.submit("count", self._sample(dispatcher), ()).result().tally
        tables = [table.tobytes() for _, table in sorted(tally.tables.items())]
        return hashlib.sha256(repr((tally.rounds, tally.accepted, tally.breach, tables)).encode()).hexdigest()

    def _sample(self, dispatcher: Dispatcher) -> Chunk:
        plan = dispatcher.plan(seed_for(self._seed, dispatcher.case.name, "sample"))
        trials = max(_LEAST, min(plan.size, plan.trials) // _SAMPLED)
        # Chunk 1 isn't scored, which saves half the time.
        return Chunk(1, 0, trials, min(plan.batch, trials), plan.seed)

    def _dispatcher(self, case: Case) -> Dispatcher:
        return Dispatcher(case, self.executors, 0)


def _cost(case: Case) -> int:
    """In steps so coarse that the small cases keep the suite's order."""
    return case.vocabulary_size * case.length // 1000
