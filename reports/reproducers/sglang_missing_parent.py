"""Shows that EAGLE's tree builder in sglang 1.0.1 reads past its input if a draft's parent wasn't selected.

It needs a GPU and an installed SGLang, which compiles the CUDA kernel.

The exit code is 1 if the fault shows, 0 if it doesn't, and 2 if the script couldn't run.
"""

import sys
import traceback

import torch


def positions(beyond):
    """The second draft's parent, 2, isn't among the selected. `beyond` lies just after those in memory."""
    from sglang.srt.speculative.eagle_utils import build_tree_kernel_efficient

    selected = torch.tensor([[0, 4, *beyond]], device="cuda")[:, :2]
    parents, one = torch.tensor([[-1, 0, 2]], device="cuda"), torch.tensor([1], device="cuda")
    mask = torch.ones(64, dtype=torch.bool, device="cuda")  # with room for its stray writes
    built = build_tree_kernel_efficient(one, parents, selected, selected, one, 1, 2, 2, 3, tree_mask_buf=mask)
    return built[1].tolist()


def main():
    one, other = positions([0, 0]), positions([2, 0])
    print("The positions of the same tree, with different memory after `top_scores_index`:")
    print("  expected: the same")
    print(f"  observed: {one} and {other}")
    return int(one != other)


if __name__ == "__main__":
    try:
        sys.exit(main())
    except Exception:
        traceback.print_exc()
        sys.exit(2)
