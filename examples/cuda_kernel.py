"""Verifies trees in CUDA C++. It needs no GPU: draftaudit check examples/cuda_kernel.py:verify"""

from pathlib import Path

import torch
import tvm_ffi.cpp

kernels = tvm_ffi.cpp.load("tree_verifier", cuda_files=[str(Path(__file__).with_suffix(".cu"))])


def verify(target_probs, draft_tokens, parents, depths, seeds, positions):
    tokens = torch.full_like(parents, -1)
    kernels.verify_tree(target_probs, draft_tokens, parents, depths, seeds, positions, tokens)
    return tokens


verify.rule = "match"  # it never looks at q
