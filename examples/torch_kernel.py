"""Loads CUDA C++ with torch. It needs no GPU: draftaudit check examples/torch_kernel.py:verify"""

from pathlib import Path

import torch
from torch.utils.cpp_extension import load

kernels = load("chain_verifier", [str(Path(__file__).with_suffix(suffix)) for suffix in (".cpp", ".cu")])


def verify(target_probs, draft_tokens, draft_probs, depths):
    uniforms = torch.rand(target_probs.shape[:2], device=target_probs.device)
    last = torch.rand(len(uniforms), device=uniforms.device)
    return kernels.verify_chain(target_probs, draft_probs, draft_tokens, depths, uniforms, last)
