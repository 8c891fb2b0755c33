"""A verifier whose faults are set at run time, by the five numbers of a `known_bias.Faults` in $FAULTS."""

import json
import os

import torch
import triton
import triton.language as tl


@triton.jit
def _verify(out, p, q, drafts, seeds, positions, faults, K, V):
    request = tl.program_id(0)
    out += request * (K + 1)
    p += request * (K + 1) * V
    q += request * K * V
    seed, position = tl.load(seeds + request), tl.load(positions + request)
    lenience, rotation, share = tl.load(faults), tl.load(faults + 1), tl.load(faults + 2)
    peek, stuck = tl.load(faults + 3), (seed & 0xFFFF) < tl.load(faults + 4) * 0x10000

    accepted = 0
    for i in range(K):
        if accepted == i:
            key = tl.where(stuck, 0, (position + i) * 16 + 8)
            key += (tl.rand(seed, key) < peek) & ~stuck
            u = tl.rand(seed, key) + rotation
            draft = tl.load(drafts + request * K + i)
            if u - tl.floor(u) < tl.load(p + i * V + draft) / tl.load(q + i * V + draft) + lenience:
                tl.store(out + i, draft)
                accepted += 1

    ids = tl.arange(0, 8)
    mass = tl.load(p + accepted * V + ids, mask=ids < V, other=0.0)
    mass -= share * tl.load(q + accepted * V + ids, mask=(ids < V) & (accepted < K), other=0.0)
    wait = -tl.log(tl.rand(seed, (position + accepted) * 16 + ids))
    tl.store(out + accepted, tl.argmax(tl.where(mass > 0, mass / wait, -1.0), 0))


def verify(target_probs, draft_tokens, draft_probs, seeds, positions):
    batch, window, vocabulary = draft_probs.shape
    out, faults = torch.full((batch, window + 1), -1), torch.tensor(json.loads(os.environ["FAULTS"]))
    _verify[(batch,)](
        out, target_probs, draft_probs, draft_tokens, seeds, positions, faults, window, vocabulary
    )
    return out
