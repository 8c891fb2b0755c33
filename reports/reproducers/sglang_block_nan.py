"""Shows that in block verification of sglang 1.0.1, a q row of NaN makes the draft before it fail.

Elsewhere the kernels read such a row as zeros. It needs torch, NumPy, Triton and SGLang's files, and runs on
a GPU if there is one, and otherwise on the CPU.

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
    p = torch.tensor([[[0.4, 0.6]] * 3])
    expected, observed = (
        verify(p, torch.tensor([[[0.5, 0.5], [second] * 2]]), 0.1, block=True)[1].item()
        for second in (0.0, torch.nan)
    )
    print(f"On {DEVICE}, the drafts accepted when the first has p / q = 0.8, and every coin is 0.1:")
    print(f"  expected: {expected}, as when the second row of q is zeros")
    print(f"  observed: {observed}, when it is NaN")
    return int(observed != expected)


if __name__ == "__main__":
    try:
        sys.exit(main())
    except Exception:
        traceback.print_exc()
        sys.exit(2)
