"""Shows that in transformers 5.27.1, assistant logits of NaN stop generation with an exception.

It needs torch and transformers, and runs on a GPU if there is one.

The exit code is 1 if the fault shows, 0 if it doesn't, and 2 if the script couldn't run.
"""

import sys
import traceback

import torch


def main():
    from transformers.generation.utils import _speculative_sampling

    device = "cuda" if torch.cuda.is_available() else "cpu"
    drafts, p_logits = torch.tensor([[0, 1]], device=device), torch.zeros(1, 2, 3, device=device)
    print(f"On {device}, with one draft whose logits are NaN:")
    print("  expected: a token from the target")
    try:
        tokens, _ = _speculative_sampling(drafts, torch.full_like(p_logits[:, :1], torch.nan), 1, p_logits)
        print(f"  observed: {tokens.tolist()}")
    except RuntimeError as error:
        print(f"  observed: {error!r}")
        return 1
    return 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except Exception:
        traceback.print_exc()
        sys.exit(2)
