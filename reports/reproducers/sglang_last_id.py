"""Shows that the tree verifier of sglang 1.0.1 emits the last id when the siblings leave no mass.

It needs a GPU and an installed SGLang, which compiles the CUDA kernel.

The exit code is 1 if the fault shows, 0 if it doesn't, and 2 if the script couldn't run.
"""

import sys
import traceback

import torch


def first_tokens(tokens, links, p, coins):
    """Every request has this tree, and this p in each row."""
    from sglang.kernels.ops.speculative.sampling import tree_speculative_sampling_target_only

    batch, nodes = len(coins), len(tokens)
    shapes = batch * nodes, (batch, nodes), batch
    outputs = [torch.zeros(shape, dtype=torch.int32, device="cuda") for shape in shapes]
    tokens, *links = (torch.as_tensor(row).repeat(batch, 1).cuda() for row in (tokens, *links))
    rows, p = (
        torch.arange(batch * nodes).view(batch, nodes).cuda(),
        torch.tensor(p).repeat(batch, nodes, 1).cuda(),
    )
    coins = coins[:, None].repeat(1, nodes).cuda(), torch.full((batch,), 0.5).cuda()
    tree_speculative_sampling_target_only(*outputs, tokens, rows, *links, *coins, p, torch.zeros_like(p))
    return outputs[0][::nodes].tolist()


def main():
    coin = 1 - 2**-24
    [token] = first_tokens([0, 0, 1], ([1, -1, -1], [-1, 2, -1]), [0.5, coin - 0.5, 0], torch.tensor([coin]))
    print("With p = (0.5, 0.49999994, 0), the siblings 0 and 1, and the largest coin, the token is:")
    print("  expected: 0 or 1")
    print(f"  observed: {token}")
    return int(token not in (0, 1))


if __name__ == "__main__":
    try:
        sys.exit(main())
    except Exception:
        traceback.print_exc()
        sys.exit(2)
