"""Holds each answer of a verifier to the contract, and mends a bad one so that its trial can go on."""

import torch
from torch import Tensor

from draftaudit.errors import ContractBreach
from draftaudit.rounds import Outcome, Round
from draftaudit.toy.target import rows_of


class OutcomeValidator:
    def __init__(self, window: int, vocabulary: int, device: str) -> None:
        self.complaint: str | None = None
        """The first breach seen."""
        self._window, self._vocabulary = window, vocabulary
        steps = torch.arange(window + 1, device=device)
        self._first = -(steps[:-1] < steps[:, None]).long()  # row n has all bits set in its first n entries

    def admit(self, round: Round, outcome: Outcome) -> tuple[Tensor, Tensor]:
        """The tokens [B, K + 1], all valid ids, and how many of them [B] are accepted drafts."""
        requests, limit = len(round.draft_tokens), round.window.depth
        shapes = tuple(outcome.tokens.shape), tuple(outcome.counts.shape)
        if shapes != (expected := ((requests, self._window + 1), (requests,))):
            raise ContractBreach(
                f"the verifier returned tokens and counts of shapes {shapes}, not {expected}"
            )
        returned, claimed = outcome.tokens.long(), outcome.counts.long() - 1
        accepted = torch.minimum(claimed, limit).clamp_(min=0)
        tokens = returned.clamp(0, self._vocabulary - 1).contiguous()
        if self.complaint is None:
            # Each of these is zero where the answer is sound.
            last = returned.gather(1, accepted[:, None]).squeeze(1)
            faults = (claimed ^ accepted) | (last ^ last.clamp(0, self._vocabulary - 1))
            strays = (returned[:, :-1] ^ round.draft_tokens).bitwise_and_(rows_of(self._first, accepted))
            if strays.count_nonzero() + faults.count_nonzero():
                culprit = int(((faults != 0) | (strays != 0).any(1)).nonzero()[0])
                self.complaint = self._describe(round, outcome, culprit)
        return tokens, accepted

    def admit_drafts(self, drafts: Tensor) -> Tensor:
        """The answer [B] of the engine's draft sampler, as valid ids."""
        valid = drafts.long().clamp(0, self._vocabulary - 1)
        if self.complaint is None and (invalid := valid != drafts).any():
            self.complaint = f"the draft sampler returned {self._outside(int(drafts[invalid][0]))}"
        return valid

    def _describe(self, round: Round, outcome: Outcome, request: int) -> str:
        count = int(outcome.counts[request])
        depth, rows = int(round.window.depth[request]), int(round.window.rows[request])
        drafts, tokens = round.draft_tokens[request, :rows].tolist(), outcome.tokens[request, :count].tolist()
        if depth + 1 < count <= rows + 1:
            return f"a dead row was accepted: the drafts {drafts} gave {tokens}"
        if not 1 <= count <= depth + 1:
            return f"the drafts {drafts} gave {count} tokens, where 1 to {depth + 1} are possible"
        if tokens[:-1] != drafts[: count - 1]:
            return f"the accepted tokens aren't the drafts: the drafts {drafts} gave {tokens}"
        return f"the drafts {drafts} gave {self._outside(tokens[-1])}"

    def _outside(self, token: int) -> str:
        return f"the id {token}, which is outside the vocabulary of {self._vocabulary:,} tokens"
