"""Shows that the chain verifier of flashinfer-python 0.7.7 reads out of bounds at a draft of -1.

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
    verify(0, [0.2, 0.3, 0.5])  # so that a failure to build isn't taken for the fault
    print("With a draft of -1:")
    print("  expected: a token from the target")
    try:
        print(f"  observed: {verify(-1, [0.2, 0.3, 0.5])}")
    except RuntimeError as error:
        print(f"  observed: {str(error).splitlines()[0]}")
        return 1
    return 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except Exception:
        traceback.print_exc()
        sys.exit(2)
