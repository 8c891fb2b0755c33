"""Drafts trees. Unless siblings are sampled, a tree depends on the last token alone, so it is a table."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from itertools import groupby

import numpy as np
import torch

from draftaudit.cases import limits
from draftaudit.cases.schema import Case
from draftaudit.cases.trees import NgramProposal, StaticTreeProposal, TreeProposal
from draftaudit.rounds import Drafts, DraftTree, Draw, Requests
from draftaudit.toy.chain import as_served, logarithm
from draftaudit.toy.target import Target, rows_of

TokenPath = tuple[int, ...]
"""A node, as the tokens from the root down to it."""


class PickedTrees:
    """Drafts deterministic trees, and gives no q."""

    def __init__(self, spec: TreeProposal, case: Case, target: Target) -> None:
        self._target, window = target, case.window.max
        trees = [_paths(spec, token % case.target.tokens, case) for token in range(len(target.law.ids))]
        tokens, parents = np.zeros((2, len(trees), window), dtype=np.int64)
        for last, paths in enumerate(trees):
            nodes = {path: node for node, path in enumerate([(), *paths])}
            tokens[last, : len(paths)] = [target.law.ids[path[-1]] for path in paths]
            parents[last, : len(paths)] = [nodes[path[:-1]] for path in paths]
        is_padded = isinstance(spec, NgramProposal) and spec.padding == "token-0"
        live = np.arange(window + 1) <= np.array([[window if is_padded else len(paths)] for paths in trees])
        tables = tokens, np.pad(parents, ((0, 0), (1, 0)), constant_values=-1), live
        self._tables = [torch.tensor(table, device=target.device) for table in tables]
        self.has_dead_nodes = not live.all()

    def propose(self, requests: Requests, draw: Draw, noise: torch.Generator) -> Drafts:
        tokens, parents, live = (
            rows_of(table, self._target.symbols(requests.last)) for table in self._tables
        )
        return Drafts(tokens, None, tree=DraftTree(parents, live))


class SampledTrees:
    """Drafts trees of a static shape, whose siblings are samples of their parent's q."""

    def __init__(self, spec: StaticTreeProposal, case: Case, target: Target) -> None:
        self._spec, self._target, self._window = spec, target, case.window.max
        shape = _static(spec.branching, lambda path: range(max(spec.branching)))[: self._window]
        self._parents = [[(), *shape].index(path[:-1]) for path in shape]
        rows = np.resize(spec.rows, (len(target.law.ids), case.target.tokens))
        self._logits = torch.tensor(as_served(logarithm(rows), case), device=target.device)
        self._told = target.served(self._logits.cpu().numpy())
        self.has_dead_nodes = len(shape) < self._window or spec.fault == "pruned-by-score"

    def propose(self, requests: Requests, draw: Draw, noise: torch.Generator) -> Drafts:
        temperature, spec = requests.sampling.temperature[:, None], self._spec
        symbols = [self._target.symbols(requests.last)]
        for parent, children in groupby(self._parents):
            count, logits = len(list(children)), rows_of(self._logits, symbols[parent])
            # The order of Gumbel-perturbed logits is a sample without replacement.
            races = count if spec.siblings == "with-replacement" else 1
            uniform = torch.rand(
                (races, *logits.shape), dtype=logits.dtype, device=logits.device, generator=noise
            )
            scale = 0.0 if spec.fault == "top-not-sampled" else temperature
            scores = logits - scale * uniform.log().neg().log()
            symbols += scores.topk(count // races).indices.transpose(1, 2).flatten(0, 1).unbind()
        spare = self._window - len(self._parents)
        nodes = torch.stack([*symbols, *symbols[:1] * spare], 1).clamp(max=self._logits.shape[1] - 1)
        parents = nodes.new_tensor([-1, *self._parents, *[0] * spare]).repeat(len(nodes), 1)
        live = (torch.arange(self._window + 1, device=nodes.device) < len(symbols)).repeat(len(nodes), 1)
        if spec.fault == "pruned-by-score":  # the last node stays only if it is its parent's favourite
            last, favourite = len(self._parents), rows_of(self._logits, symbols[self._parents[-1]]).argmax(1)
            live[:, last] = nodes[:, last] == favourite
        tree = DraftTree(parents.masked_fill(~live, 0), live)
        return Drafts(self._target.tokens(nodes[:, 1:]), rows_of(self._told, nodes[:, :-1]), tree=tree)


def greatest_depth(spec: TreeProposal) -> int:
    return len(spec.branching) if isinstance(spec, StaticTreeProposal) else spec.depth


def _paths(spec: TreeProposal, last: int, case: Case) -> list[TokenPath]:
    """Return the tree after this token, level by level."""
    if isinstance(spec, NgramProposal):
        starts = [(text, at + 1) for text in spec.corpus for at, token in enumerate(text) if token == last]
        ahead = [text[at : at + spec.depth] for text, at in starts]
        return _best(Counter(text[:n] for text in ahead for n in range(1, len(text) + 1)), case.window.max)
    rows = np.resize(spec.rows, (case.target.tokens, case.target.tokens))

    def likeliest(path: TokenPath) -> list[int]:
        return np.argsort(-rows[(last, *path)[-1]], kind="stable").tolist()

    if isinstance(spec, StaticTreeProposal):
        return _static(spec.branching, likeliest)[: case.window.max]
    scores: dict[TokenPath, float] = {}
    beam: dict[TokenPath, float] = {(): 1.0}
    for _ in range(spec.depth):
        level = {
            (*path, token): score * rows[(last, *path)[-1], token]
            for path, score in beam.items()
            for token in likeliest(path)[: spec.width]
        }
        scores |= level
        beam = dict(sorted(level.items(), key=lambda node: -node[1])[: spec.width])
    return _best(scores, case.window.max)


def _static(branching: Sequence[int], children: Callable[[TokenPath], Sequence[int]]) -> list[TokenPath]:
    paths: list[TokenPath] = []
    level: list[TokenPath] = [()]
    for count in branching:
        level = [(*path, token) for path in level for token in children(path)[:count]][: limits.WINDOW]
        paths += level
    return paths


def _best(scores: Mapping[TokenPath, float], count: int) -> list[TokenPath]:
    """Return the best nodes, level by level. No child scores above its parent, so they make a tree."""
    return sorted(sorted(scores, key=lambda path: (-scores[path], len(path)))[:count], key=len)
