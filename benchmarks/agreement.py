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
BATCH = 2**13


def explain(loop: RoundLoop, round: Round, answer: Outcome) -> str:
    """Describe the smallest change to one request's inputs that gives `answer`."""
    for size in NUDGES:
        for _ in range(100):
            nudge = size * (2 * torch.rand_like(round.target_logits) - 1)
            nudged = round._replace(target_logits=round.target_logits + nudge)
            if not differing(loop.verifier.verify(nudged), answer):
                return f"within {size:g}"
    return "unexplained"


def compare(case: Case, requests: int) -> tuple[int, Counter[str]]:
    torch.set_num_threads(1)
    engine, chunk = load(case.verifier), Chunk(0, 0, requests, BATCH, 0)
    on_cpu, on_gpu = (
        RoundLoop(LoadedCase(case, engine, open_backend(name)), chunk) for name in ("native", "cuda")
    )
    found: Counter[str] = Counter()

    def step(requests: Requests) -> Committed:
        drafted = on_cpu.draft(requests)
        committed = on_cpu.settle(drafted)
        # These cases have no penalties, so the verifier doesn't read the transcript.
        round = drafted.round._replace(requests=requests._replace(transcript=requests.transcript[:0]))
        with on_gpu.loaded.backend.running():
            answer = tree_map_only(
                Tensor, Tensor.cpu, on_gpu.verifier.verify(tree_map_only(Tensor, Tensor.cuda, round))
            )
        for index in differing(committed, answer).nonzero():
            what = (
                "in the drafts accepted"
                if committed.counts[index] != answer.counts[index]
                else "in the last token"
            )
            found[f"{what}, {explain(on_cpu, take(round, index), take(answer, index))}"] += 1
        return committed

    return on_cpu.play(step)[0].rounds, found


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
