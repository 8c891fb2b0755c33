"""Holds each answer of a verifier to the contract, and replaces a bad one by valid tokens to go on."""

import torch
from torch import Tensor

from draftaudit.errors import ContractBreach
from draftaudit.rounds import Drafts, DraftTree, Outcome, Round, TreeOutcome
from draftaudit.toy.target import rows_of


class OutcomeValidator:
    def __init__(self, window: int, vocabulary: int, device: str) -> None:
        self.breach: ContractBreach | None = None
        """The first breach seen."""
        self._window, self._vocabulary = window, vocabulary
        steps = torch.arange(window + 1, device=device)
        self._first = -(steps[:-1] < steps[:, None]).long()  # row n has all bits set in its first n entries

    def admit(self, round: Round, outcome: Outcome | TreeOutcome) -> tuple[Tensor, Tensor]:
        """Check an answer, and return its tokens [B, K + 1] as valid ids, with the drafts accepted [B]."""
        requests, limit = len(round.draft_tokens), round.window.depth
        shapes = tuple(outcome.tokens.shape), tuple(outcome.counts.shape)
        if shapes != (expected := ((requests, self._window + 1), (requests,))):
            raise ContractBreach(
                f"the verifier returned tokens and counts of shapes {shapes}, not {expected}",
                code="contract.shape",
            )
        returned, claimed = outcome.tokens.long(), outcome.counts.long() - 1
        accepted = torch.minimum(claimed, limit).clamp_(min=0)
        tokens = returned.clamp(0, self._vocabulary - 1).contiguous()
        if self.breach is None:
            # Each of these is zero where the answer is sound.
            last = returned.gather(1, accepted[:, None]).squeeze(1)
            faults = (claimed ^ accepted) | (last ^ last.clamp(0, self._vocabulary - 1))
            if round.tree is None:
                strays = (returned[:, :-1] ^ round.draft_tokens).bitwise_and_(rows_of(self._first, accepted))
            else:
                strays = ~_is_a_path(round, round.tree, outcome, accepted)[:, None]
            if strays.count_nonzero() + faults.count_nonzero():
                culprit = int(((faults != 0) | (strays != 0).any(1)).nonzero()[0])
                self.breach = self._describe(round, outcome, culprit)
        return tokens, accepted

    def admit_drafts(self, drafts: Tensor) -> Tensor:
        """Check the answer [B] of the engine's draft sampler, and return it as valid ids."""
        valid = drafts.long().clamp(0, self._vocabulary - 1)
        if self.breach is None and (invalid := valid != drafts).any():
            self.breach = self._outside("the draft sampler returned", int(drafts[invalid][0]))
        return valid

    def admit_tree(self, drafts: Drafts) -> Drafts:
        """Check and return the answer of the engine's own tree drafter. A malformed tree ends the chunk."""
        nodes = torch.arange(self._window + 1, device=drafts.tokens.device)
        if not drafts.tree or drafts.tree.parents.shape[1:] != nodes.shape:
            raise ContractBreach(
                f"the drafter returned no tree of {len(nodes)} nodes", code="contract.malformed-tree"
            )
        parents = drafts.tree.parents
        if (malformed := ((parents >= nodes) | ((parents < 0) & (nodes > 0))).any(1)).any():
            raise ContractBreach(
                f"in the drafter's tree {parents[malformed][0].tolist()}, a node has no earlier parent",
                code="contract.malformed-tree",
            )
        return drafts._replace(tokens=self.admit_drafts(drafts.tokens))

    def _describe(self, round: Round, outcome: Outcome | TreeOutcome, request: int) -> ContractBreach:
        count = int(outcome.counts[request])
        depth, rows = int(round.window.depth[request]), int(round.window.rows[request])
        drafts, tokens = round.draft_tokens[request, :rows].tolist(), outcome.tokens[request, :count].tolist()
        if depth + 1 < count <= rows + 1:
            message = f"a draft of -1, which is only padding, was accepted: the drafts {drafts} gave {tokens}"
            return ContractBreach(message, code="contract.dead-row-accepted")
        if not 1 <= count <= depth + 1:
            message = f"the drafts {drafts} gave {count} tokens, where 1 to {depth + 1} are possible"
            return ContractBreach(message, code="contract.count")
        if round.tree and 0 <= tokens[-1] < self._vocabulary:
            tree = f"the drafts {drafts} with the parents {round.tree.parents[request, 1:].tolist()}"
            message = f"the accepted tokens are no path from the root: {tree} gave {tokens}"
            if isinstance(outcome, TreeOutcome) and count > 1:
                message += f" at the nodes {outcome.nodes[request, : count - 1].tolist()}"
            return ContractBreach(message, code="contract.not-a-path")
        if not round.tree and tokens[:-1] != drafts[: count - 1]:
            message = f"the accepted tokens aren't the drafts: the drafts {drafts} gave {tokens}"
            return ContractBreach(message, code="contract.not-the-drafts")
        return self._outside(f"the drafts {drafts} gave", tokens[-1])

    def _outside(self, lead: str, token: int) -> ContractBreach:
        message = f"{lead} the id {token}, which is outside the vocabulary of {self._vocabulary:,} tokens"
        return ContractBreach(message, code="contract.invalid-token")


def _is_a_path(round: Round, tree: DraftTree, outcome: Outcome | TreeOutcome, accepted: Tensor) -> Tensor:
    """Return whether each request's accepted tokens [B] are a path from the root.

    Siblings may hold the same token, so each step keeps every node that the tokens so far fit.
    """
    nodes = torch.arange(tree.parents.shape[1], device=accepted.device)
    fitting = (nodes == 0).expand_as(tree.parents)
    for step in range(int(accepted.max())):
        below = fitting.gather(1, tree.parents[:, 1:]) & tree.live[:, 1:]
        below &= round.draft_tokens == outcome.tokens[:, step, None]
        if isinstance(outcome, TreeOutcome):
            below &= nodes[1:] == outcome.nodes[:, step, None]
        fitting = torch.where((step < accepted)[:, None], torch.nn.functional.pad(below, (1, 0)), fitting)
    return fitting.any(1)
