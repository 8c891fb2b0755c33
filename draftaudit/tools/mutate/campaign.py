"""Chooses the mutants of a verifier, tries each, and saves the results as they come."""

import hashlib
import pkgutil
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from draftaudit.cases.parts import VerifierSpec
from draftaudit.cases.schema import Suite
from draftaudit.coverage.scope import in_scope
from draftaudit.drivers.chunks import seed_for
from draftaudit.errors import AuditError, InputError
from draftaudit.execution.workers import Workers
from draftaudit.plan.fingerprints import fingerprint
from draftaudit.plan.suites import validate_suite
from draftaudit.run.coverage import python_texts, readable
from draftaudit.run.folder import make_folder
from draftaudit.sources.source import Source
from draftaudit.storage import write_atomically
from draftaudit.tools.mutate.cuda_edits import cuda_mutants
from draftaudit.tools.mutate.edits import Mutant, mutants
from draftaudit.tools.mutate.results import Baseline, MutantResult, MutateResults
from draftaudit.tools.mutate.runner import MutantRunner
from draftaudit.verifiers.loading import driver_of

FILE = "mutants.json"


@dataclass(frozen=True, kw_only=True)
class MutateOptions:
    """Holds the flags of `draftaudit mutate`, under the same names."""

    out: Path
    count: int
    files: Sequence[str] = ()
    seed: int = 0
    resume: bool = False


def mutate(
    suite: Suite, choices: MutateOptions, workers: Workers, tell: Callable[[MutantResult], None]
) -> MutateResults:
    """Try mutants of the suite's one source, and call `tell` with each as it is settled."""
    validate_suite(suite)
    make_folder(choices.out)
    driver = driver_of(suite.cases[0].verifier.adapter)
    runner: MutantRunner = pkgutil.resolve_name(driver.mutated_by)(suite, choices.seed, workers)
    path, verifier, machine = choices.out / FILE, runner.verifier, runner.executors.machine
    terms = [*map(fingerprint, suite.cases), suite.alpha, choices.seed, machine.versions]
    identity = hashlib.sha256(repr(terms).encode()).hexdigest()

    threads = ThreadPoolExecutor(workers.capacity("native"))
    try:
        results = _earlier(path, identity, readable(verifier)) if choices.resume and path.exists() else None
        if not results or not results.baseline.reach:
            results = MutateResults(
                fingerprint=identity,
                device=machine.device,
                baseline=runner.baseline(threads),
                mutants=results.mutants if results else (),
            )
            _save(results, path)
        possible = _possible(verifier, results.baseline, choices.files)
        # The order doesn't depend on the count, so a larger count goes on from a smaller one.
        chosen = sorted(possible, key=lambda mutant: seed_for(choices.seed, mutant.name))[: choices.count]
        tried = {mutant.name: mutant for mutant in results.mutants}

        def holding(names: Iterable[str]) -> MutateResults:
            settled = tuple(tried[name] for name in names)
            return results.model_copy(update={"possible": len(possible), "mutants": settled})

        waiting = [threads.submit(runner.judge, m, results.baseline) for m in chosen if m.name not in tried]
        for future in as_completed(waiting):
            settled = future.result()
            tried[settled.name] = settled
            _save(holding(tried), path)
            tell(settled)
        return holding(mutant.name for mutant in chosen)
    finally:
        threads.shutdown(wait=False, cancel_futures=True)


def _save(results: MutateResults, path: Path) -> None:
    try:
        write_atomically(path, results.model_dump_json())
    except OSError as error:
        raise AuditError(f"Can't write {path}: {error.strerror}. Make room, and add --resume.") from None


def _earlier(path: Path, identity: str, source: Source) -> MutateResults:
    fix = "Leave out --resume to start afresh."
    try:
        results = MutateResults.model_validate_json(path.read_bytes())
    except (OSError, ValidationError):
        raise InputError(f"{path} can't be read as the results of `mutate`. {fix}") from None
    if results.fingerprint != identity:
        raise InputError(f"{path} is of another verifier, battery, seed or version. {fix}")
    for file, digest in results.baseline.files.items():
        if not source.has(file) or hashlib.sha256(source.original(file)).hexdigest() != digest:
            raise InputError(f"{file} has changed since {path} was written. {fix}")
    return results


def _possible(verifier: VerifierSpec, baseline: Baseline, wanted: Sequence[str]) -> list[Mutant]:
    lines: dict[str, set[int]] = defaultdict(set)
    texts = python_texts(verifier, baseline.files)
    for function in in_scope(texts, baseline.reach):
        lines[function.file].update(function.statements)
    for file in baseline.reach:
        if not file.endswith(".py"):  # CUDA C++
            texts[file], lines[file] = readable(verifier).read(file), set(baseline.reach[file])
    files = [file for file in sorted(lines) if not wanted or any(part in file for part in wanted)]
    possible = [
        mutant
        for file in files
        for mutant in (mutants if file.endswith(".py") else cuda_mutants)(file, texts[file], lines[file])
    ]
    if not possible:
        among = f" in a file whose path has {' or '.join(map(repr, wanted))}" if wanted else ""
        raise InputError(f"There is nothing to edit{among}. The cases run: {', '.join(sorted(lines))}.")
    return possible
