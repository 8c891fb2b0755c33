"""Measures how much faster each Triton adapter runs on the native backend than on Triton's interpreter.

Both rates come from this one process, on one core, through the same round loop. It exits with 1 if a ratio is
below 1,000.

    python benchmarks/adapters.py
"""

import sys
import time

import torch

from draftaudit.backends import open_backend
from draftaudit.cases.schema import Case
from draftaudit.drivers.chunks import plan_chunks
from draftaudit.drivers.loaded_case import LoadedCase
from draftaudit.drivers.round_loop import RoundLoop
from draftaudit.verifiers.loading import load

GOAL = 1000
TRIALS = {"native": 2**15, "interpreter": 16}
REPEATS = {"native": 3, "interpreter": 1}
VERIFIERS = (
    ("reference", None, ("standard", "block")),
    ("vllm", "vllm==0.35.0", ("standard", "block")),
    ("vllm-v1", "vllm==0.33.0", ("standard",)),
    ("sglang", "sglang==1.0.1", ("standard", "block")),
    ("sglang-dspark", "sglang==1.0.1", ("standard", "block")),
    ("lmdeploy", "lmdeploy==0.18.0", ("standard",)),
)
TOY = {
    "target": {"rows": [[0.5, 0.3, 0.2], [0.2, 0.5, 0.3], [0.3, 0.2, 0.5]]},
    "proposal": {"kind": "sampled", "rows": [[0.7, 0.3, 0], [0.1, 0.6, 0.3], [0.2, 0.2, 0.6]]},
    "window": 3,
    "length": 4,
}


def rate(loaded: LoadedCase) -> float:
    """Return the best rate seen, in request-rounds a CPU second, once the kernels are built."""
    backend = loaded.backend.name
    chunk = plan_chunks(loaded.case, seed=0, limit=TRIALS[backend]).chunk(0)
    RoundLoop(loaded, chunk if backend == "native" else chunk._replace(trials=1)).play()
    rates = []
    for _ in range(REPEATS[backend]):
        started = time.process_time()
        tally, _ = RoundLoop(loaded, chunk).play()
        rates.append(tally.rounds / (time.process_time() - started))
    return max(rates)


def main() -> int:
    torch.set_num_threads(1)
    backends = [open_backend(name) for name in TRIALS]
    print(f"Request-rounds a second on {backends[0].describe()}\n")
    print(f"{'adapter':<15}{'method':<10}{'native':>12}{'interpreter':>13}{'ratio':>10}")
    ratios = []
    for adapter, package, methods in VERIFIERS:
        for method in methods:
            verifier = {"adapter": adapter, "package": package}
            case = Case.model_validate(TOY | {"name": adapter, "verifier": verifier, "method": method})
            engine = load(case.verifier)
            fast, slow = (rate(LoadedCase(case, engine, backend)) for backend in backends)
            ratios.append(fast / slow)
            print(f"{adapter:<15}{method:<10}{fast:>12,.0f}{slow:>13,.1f}{ratios[-1]:>10,.0f}", flush=True)
    return int(min(ratios) < GOAL)


if __name__ == "__main__":
    sys.exit(main())
