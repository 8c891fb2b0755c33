"""The whole DSpark drafter, with its tensors under their released names."""

from pathlib import Path
from typing import NamedTuple, Self

import torch
from torch import Tensor

from draftaudit.drafters import checkpoint
from draftaudit.drafters.context import Context
from draftaudit.drafters.dspark.backbone import Backbone
from draftaudit.drafters.dspark.config import DSparkConfig
from draftaudit.drafters.dspark.heads import HEADS, ConfidenceHead
from draftaudit.drafters.layers import TargetWeights
from draftaudit.rounds import Draw

_ALIASES = {"encoder.fc.weight": "fc.weight", "encoder.output_norm_enc.weight": "hidden_norm.weight"}


class Block(NamedTuple):
    tokens: Tensor  # [B, gamma]
    logits: Tensor  # [B, gamma, V]: the verifier must be given softmax(logits / temperature)
    base_logits: Tensor  # before the Markov head's correction
    confidence_logits: Tensor | None  # [B, gamma] float32, before calibration


class DSpark(Backbone):
    def __init__(self, config: DSparkConfig) -> None:
        super().__init__(config)
        width, rank = config.hidden_size, config.markov_rank
        self.markov_head = HEADS[config.markov_head_type](config.vocab_size, rank, width)
        self.confidence_head = None
        if config.enable_confidence_head:
            self.confidence_head = ConfidenceHead(width, rank if config.confidence_head_with_markov else 0)

    @classmethod
    def load(cls, folder: str | Path, num_draft_tokens: int | None = None) -> Self:
        """On the CPU, in the checkpoint's dtype. Raises `InputError`, naming the key or tensor at fault."""
        path = Path(folder, checkpoint.CONFIG)
        with checkpoint.about(path):
            config = DSparkConfig.parse(checkpoint.read_json(path), num_draft_tokens)
        with torch.device("meta"):
            model = cls(config)
        # A released checkpoint carries frozen copies of the target's matrices.
        copies = dict.fromkeys(
            ["embed_tokens.weight", "lm_head.weight"], (config.vocab_size, config.hidden_size)
        )
        checkpoint.load_weights(model, path.parent, _released_name, copies)
        return model

    def save(self, folder: str | Path) -> None:
        checkpoint.write_tensors(Path(folder, checkpoint.WEIGHTS), self.state_dict())
        family = {"model_type": "qwen3", "architectures": ["Qwen3DSparkModel"]}
        checkpoint.write_json(Path(folder, checkpoint.CONFIG), family | self.config.model_dump())

    def draft(self, context: Context, anchors: Tensor, target: TargetWeights, draw: Draw) -> Block:
        """Sample a block after `anchors` [B], the last committed tokens."""
        hidden, base = self._base(context, anchors, target)
        tokens, logits = self.markov_head.sample(base, anchors, hidden, draw)
        return Block(tokens, logits, base, self._confidence(hidden, _previous(anchors, tokens)))

    def score(self, context: Context, anchors: Tensor, target: TargetWeights, tokens: Tensor) -> Block:
        """Teacher forcing: the block that `draft` gives when it happens to draw `tokens` [B, gamma]."""
        hidden, base = self._base(context, anchors, target)
        previous = _previous(anchors, tokens)
        return Block(
            tokens, self.markov_head(base, previous, hidden), base, self._confidence(hidden, previous)
        )

    def _base(self, context: Context, anchors: Tensor, target: TargetWeights) -> tuple[Tensor, Tensor]:
        embedding, head = target.fitted_to(self.config.vocab_size, self.config.hidden_size)
        hidden = self(context, anchors, embedding)
        return hidden, hidden @ head.T

    def _confidence(self, hidden: Tensor, previous: Tensor) -> Tensor | None:
        if self.confidence_head is None:
            return None
        return self.confidence_head(hidden, self.markov_head.markov_w1(previous))


def _previous(anchors: Tensor, tokens: Tensor) -> Tensor:
    return torch.cat([anchors[:, None], tokens[:, :-1]], dim=1)


def _released_name(name: str) -> str:
    name = name.removeprefix("model.")
    return _ALIASES.get(name, name)
