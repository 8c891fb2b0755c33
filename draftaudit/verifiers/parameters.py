"""Applies in torch the sampling parameters that read a request's output: penalties, masks and biases."""

from collections.abc import Callable

import torch
from torch import Tensor

from draftaudit.cases.sampling import MASKS, PENALTIES
from draftaudit.rounds import Requests, Round


def along_paths(by_row: Callable[[Round], Tensor], round: Round) -> Tensor:
    """Extend a function that gives [B, K + 1, V] for a chain to a tree, where each node ends a chain."""
    reads_output = any(getattr(round.requests.sampling, name) is not None for name in (*PENALTIES, *MASKS))
    if round.tree is None or not reads_output:
        return by_row(round)
    parents, rows = round.tree.parents.clamp(min=0), []
    node_tokens = torch.nn.functional.pad(round.draft_tokens, (1, 0), value=-1)
    requests = torch.arange(len(parents), device=parents.device)
    paths, depths = (
        torch.full_like(node_tokens, -1)[..., None].repeat(1, 1, parents.shape[1] - 1),
        torch.zeros_like(parents),
    )
    for node in range(parents.shape[1]):
        if node:
            above = depths[requests, parents[:, node]]
            paths[:, node] = paths[requests, parents[:, node]].scatter(
                1, above[:, None], node_tokens[:, node, None]
            )
            depths[:, node] = above + 1
        deepest = int(depths[:, node].max())
        logits = round.target_logits[:, node, None].expand(-1, deepest + 1, -1)
        chain = round._replace(target_logits=logits, draft_tokens=paths[:, node, :deepest], tree=None)
        rows.append(by_row(chain)[requests, depths[:, node]])
    return torch.stack(rows, 1)


def output_counts(requests: Requests, vocabulary: int) -> Tensor:
    """Return how often each request has generated each token before this round, as int32 [B, V]."""
    output = requests.history()[:, 1:]
    committed = torch.arange(output.shape[1], device=output.device) < requests.generated[:, None]
    counts = output.new_zeros(len(output), vocabulary, dtype=torch.int32)
    return counts.scatter_add_(1, output * committed, committed.int())


def penalised(round: Round) -> Tensor:
    """Return the logits with penalties.

    Row i is penalised for the committed tokens and the i drafts before it.
    """
    sampling, logits = round.requests.sampling, _biased_and_masked(round)
    if all(getattr(sampling, name) is None for name in PENALTIES):
        return logits
    tokens = torch.arange(logits.shape[-1], device=logits.device)
    arrivals = torch.cat(
        [output_counts(round.requests, len(tokens))[:, None], round.draft_tokens[..., None] == tokens], 1
    )
    counts = arrivals.cumsum(1, dtype=torch.int32)
    in_output = counts > 0
    if sampling.repetition_penalty is not None:
        seen = in_output | (per_request(round.requests.history()[:, 0]) == tokens)
        penalty = torch.where(seen, per_request(sampling.repetition_penalty), 1.0)
        logits = torch.where(logits > 0, logits / penalty, logits * penalty)
    if sampling.presence_penalty is not None:
        logits = logits - in_output * per_request(sampling.presence_penalty)
    if sampling.frequency_penalty is not None:
        logits = logits - counts * per_request(sampling.frequency_penalty)
    return logits


def _biased_and_masked(round: Round) -> Tensor:
    sampling, logits = round.requests.sampling, round.target_logits.float()
    vocabulary, rows = logits.shape[2], torch.arange(logits.shape[1], device=logits.device)
    if sampling.logit_bias is not None:
        ids, biases = sampling.logit_bias.unbind(2)
        logits = logits + by_token(ids.long(), vocabulary, biases)[:, None]
    forbidden = []
    if sampling.allowed_tokens is not None:
        listed = by_token(sampling.allowed_tokens, vocabulary)
        forbidden.append((~listed & listed.any(1, keepdim=True))[:, None])
    if sampling.min_tokens is not None:
        early = round.requests.generated[:, None] + rows < sampling.min_tokens[:, None]
        forbidden.append(early[..., None] & by_token(sampling.stop_tokens, vocabulary)[:, None])
    if sampling.bad_words is not None:
        forbidden.append(_ending_a_bad_word(round))
    if sampling.grammar is not None:
        forbidden.append(~grammar_allows(round))
    for mask in forbidden:
        logits = logits.masked_fill(mask, -torch.inf)
    if sampling.thinking_budget is not None:
        forced = by_token(_ending_a_thought(round)[..., None], vocabulary)
        logits = torch.where(forced.any(2, keepdim=True), forced.float().log(), logits)
    return logits


def by_token(ids: Tensor, vocabulary: int, values: Tensor | None = None) -> Tensor:
    """Spread lists of ids [..., n], padded with -1, over the vocabulary.

    The result [..., V] has their `values`, or True, at those ids, and zero elsewhere.
    """
    values = torch.ones_like(ids, dtype=torch.bool) if values is None else values
    return values.new_zeros(*ids.shape[:-1], 1 + vocabulary).scatter_(-1, 1 + ids, values)[..., 1:]


def grammar_allows(round: Round) -> Tensor:
    """Return which tokens each request's grammar allows in each row, as [B, K + 1, V].

    With no grammar, it allows all.
    """
    grammar, text = round.requests.sampling.grammar, _output_and_drafts(round)
    requests = torch.arange(len(grammar), device=grammar.device)
    states = [torch.zeros_like(requests)]
    for token in text.unbind(1):
        allowed, following = grammar[requests, states[-1]].unbind(2)
        taken = (allowed == token[:, None]) & (allowed >= 0)
        states.append(torch.where(taken.any(1), (following * taken).sum(1), states[-1]))
    in_rows = torch.stack(states[-round.target_logits.shape[1] :], 1)
    allows = by_token(grammar[requests[:, None], in_rows][..., 0], round.target_logits.shape[2])
    return allows | (grammar[:, :1, :1, 0] < 0)


def _ending_a_bad_word(round: Round) -> Tensor:
    """Return which tokens would complete a bad word in each row, as [B, K + 1, V]."""
    words, (_, rows, vocabulary) = round.requests.sampling.bad_words, round.target_logits.shape
    longest = words.shape[2]
    # Words are moved to the right, so that their last tokens line up.
    words = words.gather(
        2, (torch.arange(longest, device=words.device) + (words >= 0).sum(2, keepdim=True)) % longest
    )
    text = torch.nn.functional.pad(_output_and_drafts(round), (longest, 1), value=-1)
    before = text.unfold(1, longest, 1)[:, -rows:, None, :-1]
    begun = ((before == words[:, None, :, :-1]) | (words[:, None, :, :-1] < 0)).all(3)
    return by_token(torch.where(begun, words[:, None, :, -1], -1), vocabulary)


def _ending_a_thought(round: Round) -> Tensor:
    """Return the token that a spent thinking budget forces in each row, or else -1, as [B, K + 1]."""
    requests, rows = round.requests, round.target_logits.shape[1]
    start, end = (marker[marker >= 0] for marker in requests.sampling.thinking_markers[0])
    text = _output_and_drafts(round, with_prompt=True)
    columns = torch.arange(text.shape[1], device=text.device)

    def ends(word: Tensor) -> Tensor:
        padded = torch.nn.functional.pad(text, (len(word) - 1, 0), value=-1)
        return (padded.unfold(1, len(word), 1) == word).all(2)

    opened, closed = (torch.where(ends(marker), columns, -1).cummax(1).values for marker in (start, end))
    budget = requests.sampling.thinking_budget[:, None]
    spent = (budget > 0) & (opened > closed) & (columns - opened >= budget)
    begun = sum((size * ends(end[:size]) for size in range(1, len(end))), torch.zeros_like(text))
    return torch.where(spent, end[begun], -1)[:, -rows:]


def _output_and_drafts(round: Round, with_prompt: bool = False) -> Tensor:
    """Return each request's output and then its drafts, as [B, n + K], padded in front with -1."""
    requests = round.requests
    longest = int(requests.generated.max())
    first = 0 if with_prompt else 1
    place = torch.arange(first - longest, 1, device=requests.last.device) + requests.generated[:, None]
    output = requests.history().gather(1, place.clamp(min=0)).masked_fill_(place < first, -1)
    return torch.cat([output, round.draft_tokens], 1)


def per_request(values: Tensor) -> Tensor:
    return values[:, None, None]
