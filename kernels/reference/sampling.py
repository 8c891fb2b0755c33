"""From raw logits to the probabilities that a request's sampling parameters ask for.

Logits and probabilities are [B, rows, V], and each parameter has the request as its first axis.
"""

import torch
from torch import Tensor

from draftaudit.rounds import Requests

from .masks import forbid


def target_probabilities(logits: Tensor, requests: Requests, drafts: Tensor) -> Tensor:
    """p at every row. Row i is penalised as though the first i of `drafts` [B, K] had been committed."""
    sampling = requests.sampling
    logits = adjusted(logits, requests, drafts)
    p = softmax(logits, sampling.temperature)
    if sampling.min_p is not None:
        p = keep(p, p >= sampling.min_p[:, None, None] * p.amax(-1, keepdim=True))
    if sampling.top_k is not None:
        p = top_k(p, sampling.top_k)
    if sampling.top_p is not None:
        p = top_p(p, sampling.top_p)
    return p


def tree_probabilities(logits: Tensor, requests: Requests, drafts: Tensor, parents: Tensor) -> Tensor:
    """p at every node, as though the drafts on the path down to it had been committed."""
    rows = []
    # Each node gets requests of its own, whose transcript holds its path.
    texts, lengths, own = (
        [requests.history()],
        [requests.generated],
        torch.arange(len(drafts), device=drafts.device),
    )
    for node in range(logits.shape[1]):
        if node:
            text, length = (torch.stack(known)[parents[:, node], own] for known in (texts, lengths))
            texts.append(text.scatter(1, length[:, None] + 1, drafts[:, node - 1, None].clamp(min=0)))
            lengths.append(length + 1)
        there = requests._replace(trial=own, transcript=texts[-1], generated=lengths[-1])
        rows.append(target_probabilities(logits[:, node, None], there, drafts[:, :0]))
    return torch.cat(rows, 1)


def adjusted(logits: Tensor, requests: Requests, drafts: Tensor) -> Tensor:
    """The logits after all that comes before the temperature."""
    sampling = requests.sampling
    logits = forbid(logits.float(), requests, drafts)
    if sampling.logit_bias is not None:
        ids, bias = sampling.logit_bias[:, None].expand(-1, logits.shape[1], -1, -1).unbind(3)
        logits = logits.scatter_add(2, ids.long().clamp(min=0), bias * (ids >= 0))
    if sampling.repetition_penalty is not None or sampling.presence_penalty is not None:
        logits = penalise(logits, requests, drafts)
    if sampling.frequency_penalty is not None:
        counts = output_counts(requests, drafts, logits.shape[-1])
        logits = logits - sampling.frequency_penalty[:, None, None] * counts
    return logits


def softmax(logits: Tensor, temperature: Tensor) -> Tensor:
    """In float32. At temperature 0 it is one-hot at the largest logit."""
    greedy = temperature == 0
    scaled = logits.float() / temperature.masked_fill(greedy, 1)[:, None, None]
    probabilities = scaled.softmax(-1)
    if greedy.any():
        rows = scaled[greedy]
        probabilities[greedy] = torch.zeros_like(rows).scatter_(-1, rows.argmax(-1, keepdim=True), 1)
    return probabilities


def penalise(logits: Tensor, requests: Requests, drafts: Tensor) -> Tensor:
    history, vocabulary = requests.history(), logits.shape[-1]
    prompt, output = history[:, :1], history[:, 1:]
    committed = torch.arange(output.shape[1], device=output.device) < requests.generated[:, None]
    seen = occurs(output.where(committed, -1), vocabulary)
    in_output = [seen]
    for draft in drafts[..., None].unbind(1):
        seen = seen | occurs(draft, vocabulary)
        in_output.append(seen)
    present = torch.stack(in_output, dim=1)

    if requests.sampling.repetition_penalty is not None:
        penalty = requests.sampling.repetition_penalty[:, None, None]
        repeated = present | occurs(prompt, vocabulary)[:, None]
        logits = torch.where(repeated, torch.where(logits > 0, logits / penalty, logits * penalty), logits)
    if requests.sampling.presence_penalty is not None:
        logits = logits - requests.sampling.presence_penalty[:, None, None] * present
    return logits


def occurs(tokens: Tensor, vocabulary: int) -> Tensor:
    """[B, V]: which ids are among `tokens` [B, n]. An entry of -1 is no token."""
    table = tokens.new_zeros(len(tokens), 1 + vocabulary, dtype=torch.bool)
    return table.scatter_(1, 1 + tokens, True)[:, 1:]


def output_counts(requests: Requests, drafts: Tensor, vocabulary: int) -> Tensor:
    """[B, K + 1, V]: how often each id has been generated before each row."""
    output, ids = requests.history()[:, 1:], torch.arange(vocabulary, device=drafts.device)
    is_output = torch.arange(output.shape[1], device=output.device) < requests.generated[:, None]
    before = output.new_zeros(len(output), vocabulary).scatter_add_(1, output * is_output, is_output.long())
    return torch.cat([before[:, None], drafts[..., None] == ids], 1).cumsum(1)


def top_k(p: Tensor, k: Tensor) -> Tensor:
    """The k likeliest tokens, or all of them if k is 0."""
    vocabulary = p.shape[-1]
    rank = torch.where(k > 0, k, vocabulary).clamp(max=vocabulary) - 1
    least = p.sort(-1, descending=True).values.take_along_dim(rank[:, None, None], -1)
    return keep(p, p >= least)


def top_p(p: Tensor, mass: Tensor) -> Tensor:
    """The fewest of the likeliest tokens that hold `mass` between them."""
    ordered = p.sort(-1, descending=True).values
    # Summed from the rare end, so that rounding can't cost a mass of 1 its tail.
    from_here_on = ordered.flip(-1).cumsum(-1).flip(-1)
    needed = from_here_on > 1 - mass[:, None, None]
    needed[..., 0] = True
    return keep(p, p >= ordered.where(needed, 1).amin(-1, keepdim=True))


def keep(p: Tensor, allowed: Tensor) -> Tensor:
    p = p * allowed
    return p / p.sum(-1, keepdim=True)
