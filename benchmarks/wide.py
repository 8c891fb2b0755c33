"""Measures what folding and vectorised lanes gain, from a toy vocabulary to a real one.

    python benchmarks/wide.py [--package vllm==0.32.0]

It times vLLM's own call on prepared inputs: standard verification with q, and a window of 5.
"""

import argparse
import time

import torch

from draftaudit.backends import Backend
from draftaudit.backends.interpreter import InterpreterBackend
from draftaudit.backends.native_backend import NativeBackend
from draftaudit.cases.parts import VerifierSpec
from draftaudit.cases.sampling import Parameters
from draftaudit.verifiers.conformance import made_up_round
from draftaudit.verifiers.loading import load
from draftaudit.verifiers.protocol import Adapter
from draftaudit.verifiers.traits import Setup

# A vocabulary, and the requests in a batch: folded, unfolded and interpreted.
SIZES = [(3, (16_384, 256, 4)), (1000, (1024, 256, 4)), (151_936, (8, 8, 1))]
TRIES = 5
PATIENCE = 3  # seconds after which no further try starts


def rate(adapter: Adapter, backend: Backend, vocabulary: int, requests: int) -> float:
    """Return the best of several rates, in request-rounds a CPU second. The first try may have to compile."""
    setup = Setup("standard", vocabulary, 5, requests, "cpu", "float32", (Parameters(),), has_q=True)
    round, seconds = made_up_round(setup, requests), []
    with backend.running():
        verifier = adapter.start(setup)
        while len(seconds) < TRIES and sum(seconds[1:]) < PATIENCE:
            call = verifier.prepare(round)
            start = time.process_time()
            call()
            seconds.append(time.process_time() - start)
    return requests / min(seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--package", default="vllm==0.32.0")
    package = parser.parse_args().package
    torch.set_num_threads(1)
    adapter = load(VerifierSpec(adapter="vllm", package=package, options={"entry": "kernel"})).adapter
    backends = (NativeBackend(), NativeBackend(fold=False), InterpreterBackend())
    print(f"{package} on {backends[0].describe()}; request-rounds a second on one core\n")
    print(f"{'vocabulary':>10}{'native':>12}{'unfolded':>12}{'interpreter':>13}{'native / interpreter':>22}")
    for vocabulary, batches in SIZES:
        pairs = zip(backends, batches, strict=True)
        native, unfolded, slow = (rate(adapter, backend, vocabulary, size) for backend, size in pairs)
        print(
            f"{vocabulary:10,}{native:12,.0f}{unfolded:12,.0f}{slow:13,.1f}{native / slow:22,.0f}", flush=True
        )


if __name__ == "__main__":
    main()
