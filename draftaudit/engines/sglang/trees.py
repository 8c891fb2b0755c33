"""Has SGLang's own kernels link the nodes of a tree: EAGLE's builder, and NGRAM's, with its corpus."""

from typing import NamedTuple

import torch
from torch import Tensor

from draftaudit.engines.sglang.jit import KERNELS
from draftaudit.engines.sglang.layout import EAGLE, EAGLE_WORKERS
from draftaudit.errors import ContractBreach
from draftaudit.rounds import Drafts, DraftTree, Requests
from draftaudit.sources.source import Source
from draftaudit.verifiers.lookup import find
from draftaudit.verifiers.standins import by_name
from draftaudit.verifiers.traits import Setup

_CORPUS = "sglang.srt.speculative.cpp_ngram.ngram_corpus"
_NGRAM_WORKER = "sglang.srt.speculative.ngram_worker"
_SERVED_BATCH = 256  # the builder's time grows with the square of the batch
_CORPUS_DEPTH, _CORPUS_BREADTH = 18, 10  # a server's defaults


class TreeLinks(NamedTuple):
    """Holds the fields of a verify input that say what its tree is, for B requests of N nodes."""

    custom_mask: Tensor | None  # flat: each node's row has a column for every committed token, then [N]
    positions: Tensor | None  # [B * N]
    retrieve_index: Tensor  # [B, N], like the rest
    retrieve_next_token: Tensor
    retrieve_next_sibling: Tensor

    @classmethod
    def of_chains(cls, tokens: Tensor) -> "TreeLinks":
        rows = torch.arange(tokens.numel(), device=tokens.device).view_as(tokens)
        child = torch.tensor([*range(1, tokens.shape[1]), -1], device=tokens.device)
        return cls(None, None, rows, child.expand_as(tokens).contiguous(), torch.full_like(tokens, -1))


class TreeCode:
    def __init__(self, source: Source) -> None:
        self._build = find(source, "build_tree_kernel_efficient", EAGLE, *EAGLE_WORKERS)
        self._link = find(source, "reconstruct_indices_from_tree_mask", f"{KERNELS}.tree", _NGRAM_WORKER)
        self.corpus = find(source, "NgramCorpus", _CORPUS, _NGRAM_WORKER)

    def eagle(self, tokens: Tensor, parents: Tensor, start: Tensor, depth: int) -> TreeLinks:
        """Link trees with EAGLE's builder. `tokens` and `parents` are [B, N], and the root is at `start`."""
        slices = zip(*(tensor.split(_SERVED_BATCH) for tensor in (tokens, parents, start)), strict=True)
        built = [self._build_slice(depth, *tensors) for tensors in slices]
        for number, links in enumerate(built):
            links.retrieve_index.add_(number * _SERVED_BATCH * tokens.shape[1])
        return TreeLinks(*map(torch.cat, zip(*built, strict=True)))

    def check_chains(self, tokens: Tensor, parents: Tensor, start: Tensor) -> None:
        """Require the builder to link a few chains rightly. Every chain has the same links."""
        tokens, parents, start = tokens[:4], parents[:4], start[:4]
        built = self.eagle(tokens, parents, start, tokens.shape[1] - 1)
        for found, plain in zip(built[2:], TreeLinks.of_chains(tokens)[2:], strict=True):
            _require(torch.as_tensor(found == plain), "links", parents)

    def _build_slice(self, depth: int, tokens: Tensor, parents: Tensor, start: Tensor) -> TreeLinks:
        """Describe some trees to the builder, and check the mask and the positions that it makes.

        The builder knows a draft as a child of one of its level's top-k beams. A chain has a top-k of 1, and
        a tree gets a beam for each node, on every level.
        """
        lineage = _lineage(parents)
        levels, (batch, nodes) = lineage.sum(2) - 1, tokens.shape
        top_k = 1 if bool((levels[:, -1] == nodes - 1).all()) and depth == nodes - 1 else nodes - 1
        ranks = torch.arange(-1, nodes - 1, device=tokens.device) % top_k
        beams = (1 + (levels - 1) * top_k + ranks).masked_fill(levels == 0, 0)
        chosen = beams.gather(1, parents[:, 1:]) * top_k + ranks[1:]
        table = chosen.new_full((batch, 1 + depth * top_k), -1).scatter_(1, beams[:, 1:], chosen)
        parents_listed = 1 + (depth - 1) * top_k if depth > 1 else 0
        offers = {
            **dict.fromkeys(("bonus_tokens", "verified_id"), tokens[:, 0]),
            "parent_list": table[:, :parents_listed].contiguous(),
            "top_scores_index": chosen,
            "draft_tokens": tokens[:, 1:],
            "seq_lens": start.clone(),
            "seq_lens_sum": int(start.sum()),
            "topk": top_k,
            "spec_steps": depth,
            "num_verify_tokens": nodes,
        }
        links = TreeLinks(*by_name(self._build, offers)()[:5])
        assert links.custom_mask is not None
        _require(links.custom_mask[_own_columns(start, nodes)] == lineage, "attention mask", parents)
        return _with_sound_positions(links, lineage, start, parents)

    def ngram(self, parents: Tensor, start: Tensor) -> TreeLinks:
        lineage, (batch, nodes) = _lineage(parents), parents.shape
        positions, *rest = parents.new_zeros(4, batch, nodes)
        self._link(lineage.flatten(), start.clone(), positions.view(-1), *rest, batch, nodes)
        mask = lineage.new_ones(int((start + nodes).sum()) * nodes)
        mask[_own_columns(start, nodes)] = lineage
        return _with_sound_positions(TreeLinks(mask, positions.view(-1), *rest), lineage, start, parents)


class NgramDrafter:
    """Drafts trees from the engine's corpus, which holds the case's texts and learns nothing from trials."""

    def __init__(self, code: TreeCode, setup: Setup) -> None:
        self._nodes = setup.window + 1
        self._corpus = code.corpus(
            max_trie_depth=_CORPUS_DEPTH,
            max_bfs_breadth=_CORPUS_BREADTH,
            draft_token_num=self._nodes,
            capacity=(1 + sum(map(len, setup.corpus))) * (1 + _CORPUS_DEPTH),
        )
        self._corpus.batch_put([list(text) for text in setup.corpus])
        self._corpus.synchronize()

    def draft(self, requests: Requests) -> Drafts:
        lengths, device = (requests.generated + 1).tolist(), requests.last.device
        rows = zip(requests.history().tolist(), lengths, strict=True)
        names = list(map(str, range(len(lengths))))
        tokens, mask = self._corpus.batch_get(
            names, [row[:end][-_CORPUS_DEPTH:] for row, end in rows], lengths
        )
        self._corpus.erase_match_state(names)
        lineage = torch.from_numpy(mask).to(device).view(-1, self._nodes, self._nodes) != 0
        parents = (lineage.tril(-1) * torch.arange(1, self._nodes + 1, device=device)).amax(2) - 1
        _require(lineage == _lineage(parents), "attention mask", parents)
        drafts = torch.from_numpy(tokens).to(device).view(-1, self._nodes)[:, 1:].contiguous()
        return Drafts(drafts, None, tree=DraftTree(parents, torch.ones_like(parents, dtype=torch.bool)))


def _lineage(parents: Tensor) -> Tensor:
    """Return [B, N, N], which says whether node j is on the path to node i."""
    batch, nodes = parents.shape
    lineage = torch.eye(nodes, dtype=torch.bool, device=parents.device).repeat(batch, 1, 1)
    requests = torch.arange(batch, device=parents.device)
    for node in range(1, nodes):
        lineage[:, node] |= lineage[requests, parents[:, node].clamp(min=0)]
    return lineage


def _own_columns(start: Tensor, nodes: int) -> Tensor:
    """Return the places [B, N, N] at which the flat mask says whether node i sees node j."""
    widths, steps = start + nodes, torch.arange(nodes, device=start.device)
    first = (widths.cumsum(0) - widths) * nodes + start
    return (first[:, None] + widths[:, None] * steps)[..., None] + steps


def _with_sound_positions(links: TreeLinks, lineage: Tensor, start: Tensor, parents: Tensor) -> TreeLinks:
    assert links.positions is not None
    _require(links.positions.view_as(parents) == start[:, None] + lineage.sum(2) - 1, "positions", parents)
    return links


def _require(right: Tensor, what: str, parents: Tensor) -> None:
    """Raise `ContractBreach` unless all is right. A toy never reads the mask, but a model would."""
    if (wrong := ~right.flatten(1).all(1)).any():
        message = f"the engine made the wrong {what} for the tree {parents[wrong][0].tolist()}"
        raise ContractBreach(message, code="contract.wrong-tree", part=what)
