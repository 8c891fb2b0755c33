"""Small verifiers for the tests of the checks and of the runner. The tests break them with patches."""

import os
import signal
import time

import torch
import triton
import triton.language as tl


@triton.jit
def _uniforms(out, seeds, positions, count):
    request, step = tl.program_id(0), tl.program_id(1)
    seed, position = tl.load(seeds + request), tl.load(positions + request)
    tl.store(out + request * count + step, tl.rand(seed, position * count + step))


def keyed(target_probs, draft_tokens, draft_probs, depths, seeds, positions):
    count = target_probs.shape[1]
    uniforms = torch.empty(len(seeds), count)
    _uniforms[len(seeds), count](uniforms, seeds, positions, count)
    return _verify(target_probs, draft_tokens, draft_probs, depths, uniforms)


def stateful(target_probs, draft_tokens, draft_probs, depths):
    return _verify(target_probs, draft_tokens, draft_probs, depths, torch.rand(target_probs.shape[:2]))


def _verify(p, drafts, q, depths, u):
    requests, live = torch.arange(len(p)), torch.arange(q.shape[1]) < depths[:, None]
    p_draft, q_draft = (table.gather(2, drafts.clamp(min=0)[..., None])[..., 0] for table in (p, q))
    accepted = (live & (u[:, :-1] * q_draft < p_draft)).cumprod(1).sum(1)
    q = torch.nn.functional.pad(q * live[..., None], (0, 0, 0, 1))
    residual = (p[requests, accepted] - q[requests, accepted]).clamp(min=0)
    residual = torch.where(residual.sum(1, keepdim=True) > 0, residual, p[requests, accepted])
    below = residual.cumsum(1)
    tokens = torch.nn.functional.pad(drafts, (0, 1))
    tokens[requests, accepted] = (below <= u[:, -1:] * below[:, -1:]).sum(1)
    return tokens, accepted + 1


def raises(target_probs, draft_tokens, draft_probs):
    raise ValueError("no such luck")


def crashes(target_probs, draft_tokens, draft_probs):
    os.kill(os.getpid(), signal.SIGSEGV)


def hangs(target_probs, draft_tokens, draft_probs):
    time.sleep(3600)
