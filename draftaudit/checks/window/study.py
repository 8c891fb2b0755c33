"""Redraws a block from one draft on, to see whether the window policy's choice of that draft changes."""

import torch
from torch import Tensor

from draftaudit.checks.finding import Finding
from draftaudit.drivers.batch import Committed
from draftaudit.drivers.chunks import Chunk
from draftaudit.drivers.loaded_case import LoadedCase
from draftaudit.drivers.round_loop import DraftedRound, RoundLoop, sample
from draftaudit.drivers.variants import shortened
from draftaudit.rounds import Requests, Window


def redraw_blocks(loaded: LoadedCase, chunk: Chunk) -> Finding:
    loop = RoundLoop(loaded.with_case(shortened(loaded.case)), chunk)
    redrawn_blocks, example = 0, None
    other_noise = torch.Generator(loaded.device).manual_seed(chunk.seed - 1)
    # A cap keeps the verified token that follows it in any case, so it may read one draft further.
    grace = int(loop.setup.capped)

    def redrawn(requests: Requests, chosen: Tensor, first: int) -> DraftedRound:
        draw = loop.sampler(requests)

        def redraw(logits: Tensor, step: int) -> Tensor:
            other = sample(logits, requests.sampling.temperature, other_noise)
            return torch.where(chosen & (step >= first), other, draw(logits, step))

        with loop.rehearsal():
            return loop.draft(requests, redraw)

    def step(requests: Requests) -> Committed:
        nonlocal redrawn_blocks, example
        # One request of each group: the others' drafts are no part of its text, and may be looked at.
        chosen = requests.trial % loaded.case.group == requests.trial // loaded.case.group % loaded.case.group
        attempts = [redrawn(requests, chosen, first) for first in range(grace, loaded.case.window.max)]
        drafted = loop.draft(requests)
        for draft, attempt in enumerate(attempts):
            admitted = [_kept(each.round.window) > draft for each in (drafted, attempt)]
            changed = chosen & (admitted[0] != admitted[1])
            redrawn_blocks += int((drafted.drafts.tokens != attempt.drafts.tokens).any(1).sum())
            if changed.any() and not example:
                request = int(changed.nonzero()[0])
                yes, no = (drafted, attempt) if admitted[0][request] else (attempt, drafted)
                example = (
                    f"draft {draft + 1} is verified if the drafts are {yes.drafts.tokens[request].tolist()}, "
                    f"but not if they are {no.drafts.tokens[request].tolist()}"
                )
        return loop.settle(drafted)

    loop.study(step)
    if example:
        reason = f"whether a draft is verified depends on that draft or on later ones: {example}"
        return Finding(status="fail", reason=reason, code="window.looks-ahead")
    if not redrawn_blocks:
        return Finding(
            status="inconclusive",
            reason="no block came out differently when it was drawn again",
            code="window.never-redrawn",
        )
    return Finding(status="pass")


def _kept(window: Window) -> Tensor:
    return window.depth if window.cap is None else torch.minimum(window.depth, window.cap)
