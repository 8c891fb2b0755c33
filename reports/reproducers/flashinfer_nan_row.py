"""Shows that the chain verifier of flashinfer-python 0.7.7 gives no token for a target row of NaN.

It needs a GPU and an installed FlashInfer, which compiles the CUDA kernel.

The exit code is 1 if the fault shows, 0 if it doesn't, and 2 if the script couldn't run.
"""

import sys
import traceback

import torch


def verify(draft, p):
    from flashinfer.sampling import chain_speculative_sampling

    q = torch.tensor([[[0.5, 0.25, 0.25]]], device="cuda")
    drafts = torch.tensor([[draft]], dtype=torch.int32, device="cuda")
    return chain_speculative_sampling(q, drafts, torch.tensor([[p, p]], device="cuda"))[0][0].tolist()


def main():
    token = verify(0, [torch.nan] * 3)[0]
    print("With a target row of NaN, the first token is:")
    print("  expected: an id from 0 to 2")
    print(f"  observed: {token}")
    return int(token not in range(3))


if __name__ == "__main__":
    try:
        sys.exit(main())
    except Exception:
        traceback.print_exc()
        sys.exit(2)
