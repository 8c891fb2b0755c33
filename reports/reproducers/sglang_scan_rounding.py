"""Shows that on its largest coin, the chain sampler of sglang 1.0.1 can pick a token that has no mass.

It needs torch, NumPy, Triton, SGLang's files and a GPU, whose scan rounds in its own way. On a CPU it tries a
few rows, in which the fault can't show.

The exit code is 1 if the fault shows, 0 if it doesn't, and 2 if the script couldn't run.
"""

import importlib.util
import os
import sys
import traceback

import torch

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
if DEVICE == "cpu":
    os.environ.setdefault("TRITON_INTERPRET", "1")


def verify(p, q, coin, block):
    """Every draft is token 0. Returns each request's first token, and how many drafts it accepted."""
    folder = importlib.util.find_spec("sglang").submodule_search_locations[0]
    file = f"{folder}/kernels/ops/speculative/reject_sampling.py"
    spec = importlib.util.spec_from_file_location("reject_sampling", file)
    spec.loader.exec_module(kernels := importlib.util.module_from_spec(spec))

    batch, rows, _ = p.shape
    with torch.device(DEVICE):
        outputs = [torch.zeros(shape, dtype=torch.int32) for shape in (batch * rows, (batch, rows), batch)]
        index = torch.arange(batch * rows).view(batch, rows)
        coins = torch.full((batch, rows), coin), torch.full((batch,), coin)
    chain = torch.zeros_like(index), index, None, None
    kernels.chain_speculative_sampling_triton(
        *outputs, *chain, *coins, p.to(DEVICE), q.to(DEVICE), 1, 1, True, block_verification=block
    )
    return outputs[0][::rows].cpu(), outputs[2].cpu()


def main():
    torch.manual_seed(0)
    batch = 10_000 if DEVICE == "cuda" else 8
    rows = torch.rand(batch, 5)
    rows[:, 0] = 0  # so the draft is rejected
    rows /= rows.sum(1, keepdim=True)
    q = torch.tensor([1.0, 0, 0, 0, 0]).repeat(batch, 1, 1)
    tokens, _ = verify(rows[:, None].repeat(1, 2, 1), q, 1 - 2**-24, block=False)
    wrong = int(((tokens < 1) | (tokens > 4)).sum())
    print(f"On {DEVICE}, the requests of {batch:,} that got a token other than 1 to 4:")
    print("  expected: 0")
    print(f"  observed: {wrong}")
    if DEVICE == "cpu":
        print("That says nothing: the fault needs a GPU.")
        return 2
    return int(wrong > 0)


if __name__ == "__main__":
    try:
        sys.exit(main())
    except Exception:
        traceback.print_exc()
        sys.exit(2)
