"""The tokens that a request may not generate. Each row's mask follows the drafts before that row."""

import torch
from torch import Tensor

from draftaudit.rounds import Requests


def forbid(logits: Tensor, requests: Requests, drafts: Tensor) -> Tensor:
    """Logits [B, K + 1, V], with -inf for those tokens."""
    sampling, ids = requests.sampling, torch.arange(logits.shape[2], device=logits.device)
    masks = sampling.allowed_tokens, sampling.min_tokens, sampling.bad_words, sampling.grammar
    if all(mask is None for mask in (*masks, sampling.thinking_budget, sampling.forced_tokens)):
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
        if sampling.thinking_budget is not None:
            text = torch.cat([requests.history()[:, :1], output], 1)
            forced = thought_ending(sampling.thinking_markers[0], sampling.thinking_budget, text, length + 1)
            logits[forced >= 0, row] = torch.where(ids == forced[forced >= 0, None], 0, -torch.inf)
        if sampling.forced_tokens is not None:
            is_next = torch.arange(sampling.forced_tokens.shape[1], device=ids.device) == length[:, None]
            due = among(sampling.forced_tokens.where(is_next, -1))
            logits[due.any(1), row] = torch.where(due[due.any(1)], 0, -torch.inf)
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


def thought_ending(markers: Tensor, budget: Tensor, text: Tensor, length: Tensor) -> Tensor:
    """[B]: the next token of the closing marker, where a thought has spent its budget, or else -1."""
    start, end = ([token for token in marker if token >= 0] for marker in markers.tolist())

    def follows(word: list[int], place: Tensor) -> Tensor:
        found = place >= len(word)
        for back, token in enumerate(reversed(word), 1):
            found &= text.gather(1, (place - back).clamp(min=0)[:, None])[:, 0] == token
        return found

    spent = torch.full_like(length, -1)
    for place in range(1, int(length.max()) + 1):
        here = length.clamp(max=place)
        counted = (spent + (spent >= 0)).masked_fill(follows(start, here), 0)
        spent = torch.where(place <= length, counted.masked_fill(follows(end, here), -1), spent)
    forced = torch.full_like(length, end[0])
    for size in range(1, len(end)):
        forced.masked_fill_(follows(end[:size], length), end[size])
    return torch.where((budget > 0) & (spent >= budget), forced, -1)


def grammar_state(grammar: Tensor, output: Tensor, length: Tensor) -> Tensor:
    """[B, n, 2]: the rules of the state of each grammar [B, states, n, 2] that the output leads to."""
    rules = grammar[:, 0]
    for i in range(int(length.max())):
        moves, rule = ((rules[..., 0] == output[:, i, None]) & (rules[..., 0] >= 0)).max(1)
        following = rules[..., 1].gather(1, rule[:, None])[:, 0]
        moved = grammar[torch.arange(len(grammar), device=grammar.device), following]
        rules = torch.where((moves & (i < length))[:, None, None], moved, rules)
    return rules
