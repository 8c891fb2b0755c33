"""The tokens that a request may not generate. Each row's mask follows the drafts before that row."""

import torch
from torch import Tensor

from draftaudit.rounds import Requests


def forbid(logits: Tensor, requests: Requests, drafts: Tensor) -> Tensor:
    """Logits [B, K + 1, V], with -inf for those tokens."""
    sampling, ids = requests.sampling, torch.arange(logits.shape[2], device=logits.device)
    masks = sampling.allowed_tokens, sampling.min_tokens, sampling.bad_words, sampling.grammar
    if all(mask is None for mask in masks):
        return logits

    def among(lists: Tensor) -> Tensor:
        return (lists[:, :, None] == ids).any(1)

    logits, output, length = logits.clone(), requests.history()[:, 1:], requests.generated
    for row in range(logits.shape[1]):
        banned = torch.zeros_like(logits[:, row], dtype=torch.bool)
        if sampling.allowed_tokens is not None:
            banned |= ~among(sampling.allowed_tokens) & (sampling.allowed_tokens[:, :1] >= 0)
        if sampling.min_tokens is not None:
            banned |= among(sampling.stop_tokens) & (length < sampling.min_tokens)[:, None]
        if sampling.bad_words is not None:
            banned |= among(word_endings(sampling.bad_words, output, length))
        if sampling.grammar is not None:
            allowed = grammar_state(sampling.grammar, output, length)[..., 0]
            banned |= ~among(allowed) & (allowed[:, :1] >= 0)
        logits[:, row].masked_fill_(banned, -torch.inf)
        if row < drafts.shape[1]:
            output = output.scatter(1, length[:, None], drafts[:, row, None])
            length = length + 1
    return logits


def word_endings(words: Tensor, output: Tensor, length: Tensor) -> Tensor:
    """[B, W]: the last token of each word [B, W, n] whose other tokens end the output, or else -1."""
    begun = (words >= 0).sum(2) - 1
    first = length[:, None] - begun
    matches = first >= 0
    for i in range(words.shape[2] - 1):
        matches &= (i >= begun) | (
            words[..., i] == output.gather(1, (first + i).clamp(0, output.shape[1] - 1))
        )
    return torch.where(matches, words.gather(2, begun.clamp(min=0)[..., None])[..., 0], -1)


def grammar_state(grammar: Tensor, output: Tensor, length: Tensor) -> Tensor:
    """[B, n, 2]: the rules of the state of each grammar [B, states, n, 2] that the output leads to."""
    rules = grammar[:, 0]
    for i in range(int(length.max())):
        moves, rule = ((rules[..., 0] == output[:, i, None]) & (rules[..., 0] >= 0)).max(1)
        following = rules[..., 1].gather(1, rule[:, None])[:, 0]
        moved = grammar[torch.arange(len(grammar), device=grammar.device), following]
        rules = torch.where((moves & (i < length))[:, None, None], moved, rules)
    return rules
