"""Measures how fast one case runs: on the interpreter, as the verifier alone, and as a whole audit.

python benchmarks/speed.py [--backend cuda] [--case NAME] [--trials N]
"""

import argparse
import multiprocessing
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import torch

from draftaudit.backends import open_backend
from draftaudit.cases.load import load_suite
from draftaudit.cases.schema import Case, Suite
from draftaudit.drivers.batch import Committed
from draftaudit.drivers.chunks import plan_chunks
from draftaudit.drivers.loaded_case import LoadedCase
from draftaudit.drivers.round_loop import RoundLoop
from draftaudit.drivers.variants import changed
from draftaudit.execution import jobs
from draftaudit.execution.workers import Workers, usable_cores
from draftaudit.plan.options import RunOptions
from draftaudit.report.model import CaseResult
from draftaudit.rounds import Requests
from draftaudit.run import saved
from draftaudit.run.audit import audit
from draftaudit.verifiers.loading import load

ROOT = Path(__file__).resolve().parent.parent
REPEATS = 3


def whole_audit(suite: Suite, case: str, backend: str, workers: Workers, trials: int) -> CaseResult:
    (result,) = audit(suite, RunOptions(cases=(case,), trials=trials, backend=backend), workers).cases
    if result.verdict in ("error", "fail"):
        raise SystemExit(f"{case} on {backend}: {result.error or result.verdict}")
    return result


def rate(result: CaseResult) -> float:
    return result.request_rounds / result.seconds


def verifier_alone(case: Case, backend: str, chunks: int) -> tuple[float, float]:
    """Return the request-rounds a second of the engine's bare call, and of the call with its adapter."""
    loaded = LoadedCase(case, load(case.verifier), open_backend(backend))
    plan = plan_chunks(case, 0, gpu_bytes=jobs.machine(backend).gpu_bytes)
    bare = adapted = rounds = 0.0

    def now() -> float:
        if backend == "cuda":
            torch.cuda.synchronize()
        return time.perf_counter()

    def step(requests: Requests) -> Committed:
        nonlocal bare, adapted, rounds
        drafted = loop.draft(requests)
        start = now()
        call = loop.verifier.prepare(drafted.round)
        prepared = now()
        call()
        end = now()
        bare, adapted, rounds = bare + end - prepared, adapted + end - start, rounds + len(requests.seed)
        return loop.settle(drafted)

    RoundLoop(loaded, plan.chunk(0)).play()  # compiles the kernels
    for _ in range(chunks):
        loop = RoundLoop(loaded, plan.chunk(0))
        loop.play(step)
    return rounds / bare, rounds / adapted


def seconds_until(marker: Path, command: list[str]) -> float:
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while not marker.exists() and process.poll() is None:
            time.sleep(0.005)
        seconds = time.perf_counter() - start
        process.terminate()
    if not marker.exists():
        raise SystemExit(f"{command} failed")
    return seconds


def warm_start(suite: Suite, case: str, backend: str) -> tuple[float, float]:
    """Return the seconds until torch and Triton are imported, and until the first trial is saved."""
    with tempfile.TemporaryDirectory() as name:
        out, imported = Path(name), Path(name, "imported")
        bare = [sys.executable, "-c", f"import torch, triton; open({str(imported)!r}, 'w')"]
        command = [sys.executable, str(ROOT / "run_audit.py"), str(suite.path), "--case", case]
        command += ["--trials", "1", "--backend", backend, "--out", name]
        return seconds_until(imported, bare), seconds_until(saved.file_of(out, case), command)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--suite", default=ROOT / "cases.yaml")
    parser.add_argument("--case", default="sampled-ragged")
    parser.add_argument("--backend", choices=("native", "cuda"), default="native")
    parser.add_argument("--trials", type=float, help="for each timing (8e6, or 1e8 on cuda)")
    arguments = parser.parse_args()
    suite, name, backend = load_suite(arguments.suite), arguments.case, arguments.backend
    on_gpu, cores = backend == "cuda", 2 if backend == "cuda" else usable_cores()
    trials = int(arguments.trials or (1e8 if on_gpu else 8e6))
    case = changed(next(case for case in suite.cases if case.name == name), trials=trials)
    jobs.settle_in(backend, 0)

    # The timings take turns, so that a drift in the machine's speed touches them all alike.
    timings: dict[str, list[float]] = {}
    bare_pool = ProcessPoolExecutor(cores, multiprocessing.get_context("spawn"), jobs.settle_in, (backend, 0))
    with bare_pool, Workers(1) as one, Workers(cores) as every:
        pools = {"whole audit, one worker": one, f"whole audit, {cores} workers": every}
        for workers in pools.values():
            whole_audit(suite, name, backend, workers, trials // 4)
        for _ in range(REPEATS):
            found = {} if on_gpu else {"interpreter": rate(whole_audit(suite, name, "interpreter", one, 48))}
            found["ceiling"], found["with its adapter"] = verifier_alone(case, backend, 6 if on_gpu else 24)
            if not on_gpu:  # it shows how far this machine's cores add up, whatever runs on them
                at_once = [bare_pool.submit(verifier_alone, case, backend, 24) for _ in range(cores)]
                found[f"ceiling, {cores} at once"] = sum(future.result()[0] for future in at_once)
            for label, workers in pools.items():
                result = whole_audit(suite, name, backend, workers, trials)
                found[label] = rate(result)
            for label, value in found.items():
                timings.setdefault(label, []).append(value)
    rates = {label: statistics.median(values) for label, values in timings.items()}
    imports, starts = zip(
        *(warm_start(suite, name, backend) for _ in range(REPEATS if on_gpu else 7)), strict=True
    )

    machine = jobs.machine(backend)
    print(f"{name} on {backend}: {machine.device}; {', '.join(map(' '.join, machine.versions.items()))}")
    print(f"\nMedians of {REPEATS}. The ceiling is the engine's own call on prepared inputs.")
    print(f"{'':28}{'request-rounds/s':>18}{'trials/s':>14}")
    for label, value in rates.items():
        print(f"{label:28}{value:18,.0f}{value * result.trials / result.request_rounds:14,.0f}")
    single = rates["whole audit, one worker"]
    print(f"\none worker / ceiling       {single / rates['ceiling']:.0%}")
    if not on_gpu:
        print(f"one worker / interpreter   {single / rates['interpreter']:,.0f}")
    print(f"{cores} workers / one            {rates[f'whole audit, {cores} workers'] / single:.2f}")
    if not on_gpu:
        print(f"{cores} ceilings / one           {rates[f'ceiling, {cores} at once'] / rates['ceiling']:.2f}")
    start, bare = statistics.median(starts), statistics.median(imports)
    print(f"warm start / bare import   {start / bare:.2f} ({start:.2f} s / {bare:.2f} s)")


if __name__ == "__main__":
    main()
