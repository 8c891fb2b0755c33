"""Requires a served drafter's q to be what our own implementation gives, from the same context and noise."""

from typing import Any

import torch
from torch import Tensor

from draftaudit.cases.drafters import FlashMapProposal
from draftaudit.drafters.replay import DSparkReplay, FlashMapReplay
from draftaudit.engines.sglang.loop.extras import ServedDrafter
from draftaudit.engines.sglang.loop.models import memory_of
from draftaudit.errors import AuditError

TOLERANCE = 0.02
"""The most that the mean total variation may be. The engine computes in 16 bits, and we do in 32."""
_ROUNDS = 6  # of each workload


class Parity:
    """Watches the engine's draft model, and compares its q with ours. It changes nothing."""

    def __init__(self, served: ServedDrafter, worker: Any) -> None:
        export, spec = served
        self._runner, model = worker.target_worker.model_runner, worker.draft_model
        self._gaps: list[Tensor] = []
        self._replay: DSparkReplay | FlashMapReplay
        self._batch: Any  # the draft model's latest
        self._watch(model, "forward", lambda args, kwargs, _: setattr(self, "_batch", args[2]))
        self._watch(model.markov_head, "sample_block", self._compare)
        if not isinstance(spec, FlashMapProposal):
            self._replay = DSparkReplay(export)
            return
        self._replay = FlashMapReplay(export, spec.jumps, spec.bank, spec.draft_vocab_size)
        if spec.bank:
            self._block = model.block_size
            self._watch(model.jump_bank, "draw", self._note_draw)
        else:
            self._watch(model.noise_norm, "forward", lambda args, *_: setattr(self, "_noise", args))

    def settle(self, sampled: bool) -> None:
        """Raise `AuditError` unless the rounds since the last call agreed. Greedy ones may have no q."""
        gaps, self._gaps = self._gaps, []
        if sampled and not gaps:
            raise AuditError(
                "The served drafter's q couldn't be compared: its Markov head drew no block.",
                code="served.no-q",
            )
        gap = float(torch.cat(gaps).mean()) if gaps else 0
        if not gap <= TOLERANCE:
            raise AuditError(
                f"The served drafter's q isn't draftaudit's: their total variation is {gap:.3f} on average, "
                f"where rounding explains {TOLERANCE}. That costs speed, and needn't bias the output.",
                code="served.another-q",
            )

    @staticmethod
    def _watch(owner: Any, name: str, watcher: Any) -> None:
        method = getattr(owner, name)

        def watched(*args: Any, **kwargs: Any) -> Any:
            result = method(*args, **kwargs)
            watcher(args, kwargs, result)
            return result

        setattr(owner, name, watched)

    def _note_draw(self, args: tuple, kwargs: dict, drawn: tuple[Tensor, Tensor]) -> None:
        self._noise = tuple(part.view(-1, self._block) for part in drawn)

    def _compare(self, args: tuple, kwargs: dict, block: tuple[Tensor, Tensor | None]) -> None:
        drafts, served = block
        if served is None or len(self._gaps) >= _ROUNDS:  # a greedy batch may keep no logits
            return
        lengths, anchors = self._batch.seq_lens.long(), kwargs["first_prev_tokens"].long()
        slots = self._runner.req_to_token_pool.req_to_token[
            self._batch.req_pool_indices, : int(lengths.max())
        ]
        history = memory_of(self._runner.token_to_kv_pool)[slots, 0].long()
        if isinstance(self._replay, DSparkReplay):
            ours = self._replay.logits(history, lengths, anchors, drafts)
        else:
            ours = self._replay.logits(history, lengths, anchors, self._noise)[:, : drafts.shape[1]]
        self._gaps.append((ours.softmax(-1) - served.float().softmax(-1)).abs().sum(-1).flatten() / 2)
