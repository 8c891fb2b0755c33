"""Measures how often the native and cuda backends answer the same round differently, and why.

python benchmarks/agreement.py [--requests N]

A disagreement is put down to rounding if a tiny nudge to the logits makes native give cuda's answer.
"""

import argparse
import multiprocessing
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from itertools import repeat
from pathlib import Path

import torch
from torch import Tensor
from torch.utils._pytree import tree_map_only

from draftaudit.backends import open_backend
from draftaudit.cases.load import load_suite
from draftaudit.cases.parts import PowerProposal, RandomTarget
from draftaudit.cases.schema import Case
from draftaudit.checks.contract.study import take
from draftaudit.drivers.batch import Committed, differing
from draftaudit.drivers.chunks import Chunk
from draftaudit.drivers.loaded_case import LoadedCase
from draftaudit.drivers.round_loop import RoundLoop
from draftaudit.drivers.variants import changed
from draftaudit.rounds import Outcome, Requests, Round
from draftaudit.verifiers.loading import load

ROOT = Path(__file__).resolve().parent.parent
CASES = ("sampled-ragged", "contrary-standard", "contrary-block", "coin-block-fixed")
NUDGES = (1e-7, 1e-6, 1e-5, 1e-4)
BATCH, CHUNK = 2**13, 2**16


def explain(loop: RoundLoop, round: Round, answer: Outcome) -> str:
    """Describe the smallest change to one request's inputs that gives `answer`."""
    round = round._replace(requests=round.requests._replace(age=round.requests.age * 0))  # to admit it again
    for size in NUDGES:
        for _ in range(100):
            nudge = size * (2 * torch.rand_like(round.target_logits) - 1)
            nudged = round._replace(target_logits=round.target_logits + nudge)
            if not differing(loop.verifier.verify(nudged), answer):
                return f"within {size:g}"
    return "unexplained"


def compare(case: Case, requests: int) -> tuple[int, Counter[str]]:
    torch.set_num_threads(1)
    # Each backend gets its own copy of the engine, which may remember what it was told of the device.
    native, cuda = (open_backend(name) for name in ("native", "cuda"))
    with native.running():
        on_cpu = LoadedCase(case, load(case.verifier), native)
    on_gpu = LoadedCase(case, load(case.verifier), cuda)
    found: Counter[str] = Counter()
    rounds = 0
    for number in range(max(1, requests // CHUNK)):
        chunk = Chunk(number, number * CHUNK, CHUNK, BATCH, number)
        cpu_loop, gpu_loop = RoundLoop(on_cpu, chunk), RoundLoop(on_gpu, chunk)
        for round, committed in played(cpu_loop):
            with cuda.running():
                answer = gpu_loop.verifier.verify(tree_map_only(Tensor, Tensor.cuda, round))
            answer = tree_map_only(Tensor, Tensor.cpu, answer)
            rounds += len(committed.counts)
            for index in differing(committed, answer).nonzero():
                is_in_drafts = committed.counts[index] != answer.counts[index]
                with native.running():
                    nudge = explain(cpu_loop, take(round, index), take(answer, index))
                found[f"{'in the drafts accepted' if is_in_drafts else 'in the last token'}, {nudge}"] += 1
    return rounds, found


def played(loop: RoundLoop) -> list[tuple[Round, Committed]]:
    """Play a chunk, and return a copy of each round with its answer. No real GPU can be used meanwhile."""
    rounds = []

    def step(requests: Requests) -> Committed:
        drafted = loop.draft(requests)
        committed = loop.settle(drafted)
        # These cases have no penalties, so the verifier doesn't read the transcript.
        round = drafted.round._replace(requests=requests._replace(transcript=requests.transcript[:0]))
        rounds.append(tree_map_only(Tensor, Tensor.clone, (round, committed)))
        return committed

    loop.play(step)
    return rounds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--requests", type=float, default=5e6, help="for each case, each played to its end")
    requests = int(parser.parse_args().requests)
    print(f"{open_backend('native').describe()}, against {open_backend('cuda').describe()}")
    cases = [case for case in load_suite(ROOT / "cases.yaml").cases if case.name in CASES]
    # A toy has only a few thresholds to round, and a wide target has a different one for every draft.
    wide = {"target": RandomTarget(kind="random", tokens=200), "temperature": (0.7,)}
    wide |= {"proposal": PowerProposal(kind="power", power=0.5), "length": 2}
    cases += [changed(case, name=f"{case.name}, on 200 tokens", **wide) for case in cases[1:3]]
    with ProcessPoolExecutor(len(cases), multiprocessing.get_context("spawn")) as pool:
        for case, (rounds, found) in zip(cases, pool.map(compare, cases, repeat(requests)), strict=False):
            print(f"{case.name}: {found.total()} of {rounds:,} request-rounds differ", flush=True)
            for reason, count in sorted(found.items()):
                print(f"  {count} {reason}")


if __name__ == "__main__":
    main()
