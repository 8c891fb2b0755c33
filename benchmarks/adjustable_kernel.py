"""Defines verifiers whose faults are set at run time, by the numbers of a `known_bias.Faults` in $FAULTS."""

import json
import os

import torch
import triton
import triton.language as tl


@triton.jit
def _hash(seed, key, stride):
    h = seed.to(tl.uint32) * 0x1E3779B1 + key.to(tl.uint32) * 0x7FEB352D * stride.to(tl.uint32)
    h = (h ^ (h >> 16)) * 0x85EBCA6B
    h = (h ^ (h >> 13)) * 0xC2B2AE35
    return h ^ (h >> 16)


@triton.jit
def _uniform(word):
    return (word >> 8).to(tl.float32) / 2**24


@triton.jit
def _coin(seed, position, faults):
    rotation, peek = tl.load(faults + 1), tl.load(faults + 3)
    stuck = (seed & 0xFFFF) < tl.load(faults + 4) * 0x10000
    stride = tl.where((seed & 0xFFFF) < tl.load(faults + 5) * 0x10000, 0, 1)
    halves = tl.load(faults + 6) > 0
    key = tl.where(stuck, 0, tl.where(halves, position // 2, position) * 16 + 8)
    key += (_uniform(_hash(seed, key, stride)) < peek) & ~stuck
    word = _hash(seed, key, stride)
    u = _uniform(tl.where(halves, tl.where(position % 2 > 0, word << 16, word & 0xFFFF0000), word)) + rotation
    return u - tl.floor(u)


@triton.jit
def _race(seed, position, mass):
    wait = -tl.log(tl.rand(seed, position * 16 + tl.arange(0, 8)))
    return tl.argmax(tl.where(mass > 0, mass / wait, -1.0), 0)


@triton.jit
def _verify(out, p, q, drafts, seeds, positions, faults, K, V):
    request = tl.program_id(0)
    out += request * (K + 1)
    p += request * (K + 1) * V
    q += request * K * V
    seed, position = tl.load(seeds + request), tl.load(positions + request)
    lenience, share = tl.load(faults), tl.load(faults + 2)

    accepted = 0
    for i in range(K):
        if accepted == i:
            u = _coin(seed, position + i, faults)
            draft = tl.load(drafts + request * K + i)
            if u < tl.load(p + i * V + draft) / tl.load(q + i * V + draft) + lenience:
                tl.store(out + i, draft)
                accepted += 1

    ids = tl.arange(0, 8)
    mass = tl.load(p + accepted * V + ids, mask=ids < V, other=0.0)
    mass -= share * tl.load(q + accepted * V + ids, mask=(ids < V) & (accepted < K), other=0.0)
    tl.store(out + accepted, _race(seed, position + accepted, mass))


@triton.jit
def _verify_tree(out, p, drafts, parents, seeds, positions, faults, K, V):
    request = tl.program_id(0)
    out += request * (K + 1)
    p += request * (K + 1) * V
    seed, position = tl.load(seeds + request), tl.load(positions + request)
    lenience, share = tl.load(faults), tl.load(faults + 2)

    ids = tl.arange(0, 8)
    node, accepted, tried = 0, 0, ids < 0
    for depth in range(K):
        if accepted == depth:
            u, reached = _coin(seed, position + depth, faults), 0.0
            for child in range(1, K + 1):
                if (accepted == depth) & (tl.load(parents + request * (K + 1) + child) == node):
                    draft = tl.load(drafts + request * K + child - 1)
                    reached += tl.load(p + node * V + draft)
                    tried |= ids == draft
                    if u < reached + lenience:
                        tl.store(out + depth, draft)
                        node, accepted, tried = child, accepted + 1, ids < 0

    mass = tl.load(p + node * V + ids, mask=ids < V, other=0.0)
    tl.store(out + accepted, _race(seed, position + accepted, tl.where(tried, mass * (1 - share), mass)))


def verify(target_probs, draft_tokens, draft_probs, seeds, positions):
    batch, window, vocabulary = draft_probs.shape
    out, faults = torch.full((batch, window + 1), -1), torch.tensor(json.loads(os.environ["FAULTS"]))
    _verify[(batch,)](
        out, target_probs, draft_probs, draft_tokens, seeds, positions, faults, window, vocabulary
    )
    return out


def verify_tree(target_probs, draft_tokens, parents, seeds, positions):
    batch, nodes, vocabulary = target_probs.shape
    out, faults = torch.full((batch, nodes), -1), torch.tensor(json.loads(os.environ["FAULTS"]))
    _verify_tree[(batch,)](
        out, target_probs, draft_tokens, parents, seeds, positions, faults, nodes - 1, vocabulary
    )
    return out
