"""Shows that NGRAM in sglang 1.0.1 emits token 0 far too often when its tree is padded.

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
    from sglang.kernels.ops.speculative.tree import reconstruct_indices_from_tree_mask
    from sglang.srt.speculative.cpp_ngram.ngram_corpus import NgramCorpus

    tokens, mask = NgramCorpus(draft_token_num=12, capacity=100).batch_get(["request"], [[1]], [1])
    positions, *links = torch.zeros(4, 1, 12, dtype=torch.int64, device="cuda")
    mask, lengths = torch.from_numpy(mask).bool().cuda(), torch.tensor([1], device="cuda")
    reconstruct_indices_from_tree_mask(mask, lengths, positions[0], *links, 1, 12)
    count = first_tokens(tokens, links[1:], [0.05, 0.45, 0.5], (torch.arange(100) + 0.5) / 100).count(0)
    print(f"With p(0) = 0.05 and the tree {tokens.tolist()}, the coins of an even 100 that give token 0:")
    print("  expected: 5")
    print(f"  observed: {count}")
    return int(count != 5)


if __name__ == "__main__":
    try:
        sys.exit(main())
    except Exception:
        traceback.print_exc()
        sys.exit(2)
