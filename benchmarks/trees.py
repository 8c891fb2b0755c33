"""Measures the speed of SGLang's CUDA tree verifier on a CPU, and whether a GPU gives the same tokens.

python benchmarks/trees.py speed
python benchmarks/trees.py agreement    # needs a GPU. It tries FlashInfer's chain verifier too
"""

import argparse
import time
from collections.abc import Callable
from functools import cache
from typing import Any

import torch
from torch import Tensor

from draftaudit.backends import open_backend
from draftaudit.cases.parts import VerifierSpec
from draftaudit.verifiers import loading

SGLANG, FLASHINFER = "sglang==1.0.1", "flashinfer-python==0.7.7"
PARENTS = (-1, 0, 0, 0, 1, 1, 2, 4)
DEPTH = 3
Inputs = dict[str, Tensor]
backend = cache(open_backend)


@cache
def adapter(name: str, package: str) -> Any:
    return loading.load(VerifierSpec(adapter=name, package=package)).adapter


def inputs(requests: int, vocabulary: int, noise: torch.Generator) -> Inputs:
    """Make a batch of trees, in which each node's children are the likeliest tokens of a q near its p."""
    logits = 3 * torch.randn(requests, len(PARENTS), vocabulary, generator=noise, device=noise.device)
    q = (logits + torch.randn(logits.shape, generator=noise, device=noise.device)).softmax(2)
    likeliest = q.topk(3).indices
    tokens = [
        likeliest[:, max(parent, 0), PARENTS[:node].count(parent)] for node, parent in enumerate(PARENTS)
    ]
    return {
        "p": logits.softmax(2),
        "q": q[:, :DEPTH].contiguous(),
        "chain": likeliest[:, :DEPTH, 0].int(),
        "tokens": torch.stack(tokens, 1),
        "coins": torch.rand(requests, len(PARENTS), generator=noise, device=noise.device),
        "last_coins": torch.rand(requests, generator=noise, device=noise.device),
    }


def tree_verifier(given: Inputs) -> Callable[[], Tensor]:
    """Link the nodes with the engine's builder, and return a call of its verifier.

    The call gives [B, DEPTH + 1] tokens, padded with -1.
    """
    engine, tokens = adapter("sglang", SGLANG), given["tokens"]
    parents = tokens.new_tensor(PARENTS).expand_as(tokens)
    links = engine.trees.eagle(tokens, parents, torch.zeros_like(tokens[:, 0]), DEPTH)[2:]
    module = engine.source.module("sglang.kernels.ops.speculative.sampling")
    shapes = ((tokens.numel(),), (len(tokens), DEPTH + 1), (len(tokens),))
    predicts, path, counts = (tokens.new_full(shape, -1, dtype=torch.int32) for shape in shapes)
    rest = given["coins"], given["last_coins"], given["p"], torch.zeros_like(given["p"])

    def call() -> Tensor:
        module.tree_speculative_sampling_target_only(predicts, path, counts, tokens, *links, *rest)
        return torch.where(path >= 0, predicts[path], -1)

    return call


def chain_verifier(given: Inputs) -> Callable[[], Tensor]:
    verify, p = adapter("flashinfer", FLASHINFER).verify, given["p"][:, : DEPTH + 1].contiguous()
    seed = int(given["last_coins"][0] * 2**24)
    return lambda: verify(given["q"], given["chain"], p, seed=seed, offset=0)[0]


def speed() -> None:
    print("| Vocabulary | Requests a CPU second |\n|--:|--:|")
    for vocabulary, requests in ((8, 4096), (32_000, 64)):
        given, seconds = inputs(requests, vocabulary, torch.Generator().manual_seed(0)), []
        with backend("native").running():
            for _ in range(8):
                call, start = tree_verifier(given), time.process_time()
                call()
                seconds.append(time.process_time() - start)
        print(f"| {vocabulary:,} | {requests / sorted(seconds)[len(seconds) // 2]:,.0f} |")


def agreement() -> None:
    print("| Verifier | Vocabulary | Requests | Differ |\n|---|--:|--:|--:|")
    noise = torch.Generator("cuda").manual_seed(0)
    sizes = ((8, 4000, 15), (7, 4000, 8), (5003, 1000, 10), (32_000, 250, 16), (128_256, 100, 10))
    for name, verifier in {"SGLang's tree": tree_verifier, "FlashInfer's chain": chain_verifier}.items():
        for vocabulary, requests, batches in sizes:
            differing = 0
            for _ in range(batches):
                given, answers = inputs(requests, vocabulary, noise), []
                for each in map(backend, ("cuda", "native")):
                    placed = {key: tensor.to(each.device) for key, tensor in given.items()}
                    with each.running():
                        answers.append(verifier(placed)().cpu())
                differing += int((answers[0] != answers[1]).any(1).sum())
            print(f"| {name} | {vocabulary:,} | {requests * batches:,} | {differing} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("measure", choices=["speed", "agreement"])
    torch.set_num_threads(1)
    {"speed": speed, "agreement": agreement}[parser.parse_args().measure]()
