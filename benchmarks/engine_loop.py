"""Measures what an engine's own loop costs: our CPU time beside the engine's, and a worker's memory.

    python benchmarks/engine_loop.py [--package vllm==0.35.0] [--case NAME]... [--check]

With --check, it also sets the engine cases of `draftaudit check` against its other cases, in one worker each.
Run it twice: the first run fills the caches.
"""

import argparse
import time

import psutil
import torch

from draftaudit.backends import open_backend
from draftaudit.cases.schema import Case, Suite
from draftaudit.drivers.base import open_driver
from draftaudit.drivers.chunks import plan_chunks
from draftaudit.execution.workers import Workers
from draftaudit.plan.options import RunOptions
from draftaudit.plan.suites import battery
from draftaudit.run.audit import audit
from draftaudit.verifiers import loading
from draftaudit.verifiers.detect import detect, extra_adapters


def descendants_seconds() -> float:
    return sum(sum(child.cpu_times()[:4]) for child in psutil.Process().children(recursive=True))


def measure(cases: list[Case]) -> None:
    """Measure one case in this process, which stands for a worker, so all its time is draftaudit's."""
    torch.set_num_threads(1)
    backend, engine, own = open_backend("native"), loading.load(cases[0].verifier), psutil.Process()
    print("| Case | Trials a CPU second | Worker over engine | Memory, MB |\n|---|--:|--:|--:|")
    for case in cases:
        driver = open_driver(case, engine, backend)
        chunk = plan_chunks(case, 0, limit=driver.chunk_limit("native")).chunk(0)
        driver.count(chunk._replace(trials=64))  # it boots
        worker, served = time.process_time(), descendants_seconds()
        driver.count(chunk)
        worker, served = time.process_time() - worker, descendants_seconds() - served
        memory = sum(one.memory_full_info().pss for one in (own, *own.children(recursive=True)))
        speed = chunk.trials / (worker + served)
        print(f"| `{case.name}` | {speed:,.0f} | {worker / served:.1%} | {memory / 1e6:,.0f} |", flush=True)


def wall_seconds(suite: Suite) -> float:
    start = time.perf_counter()
    with Workers(1) as workers:
        audit(suite, RunOptions(backend="native", diagnose=False), workers)
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--package", default="vllm==0.35.0")
    parser.add_argument("--case", action="append")
    parser.add_argument("--check", action="store_true")
    arguments = parser.parse_args()
    verifiers = detect(arguments.package)
    (adapter,) = extra_adapters(verifiers[0])
    suite = battery([verifiers[0].model_copy(update={"adapter": adapter})], probes=False)
    names = arguments.case or ("cached-prefix", "logprobs", "preemption-async", "block-fixed")
    measure([case for case in suite.cases if case.name in names])
    if arguments.check:
        loop, kernels = wall_seconds(suite), wall_seconds(battery(verifiers, probes=False))
        print(f"The engine cases take {loop:.0f} s, {loop / kernels:.2f} times the others' {kernels:.0f} s.")


if __name__ == "__main__":
    main()
