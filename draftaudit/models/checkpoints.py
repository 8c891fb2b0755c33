"""Writes a case's target and proposal as real checkpoints, which any engine can serve.

Each is a one-layer Llama whose attention and MLP add nothing. The embedding of token i is 8 times the i-th
unit vector, which the final norm leaves as it is, so column i of the head holds an eighth of the logits that
follow token i. Scaling by 8 is exact, and so the model gives the case's logits to the bit, in any dtype.
"""

import hashlib
import json
import string
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import save
from torch import Tensor

from draftaudit.cases.parts import FixedProposal, MarkovTarget, PowerProposal, SampledProposal
from draftaudit.cases.schema import Case
from draftaudit.errors import Unsupported

LETTERS = string.ascii_letters
"""Token i is written as letter i, so that a reply in plain text gives the tokens away."""
NAME_PREFIX = "draftaudit-"
CONTEXT = 4096

_SPECIALS = ("<unk>", "<s>", "</s>")  # tokenizers insist on them; they follow the letters and never come up
_SLACK = 4  # positions for the tokens that an adapter asks for beyond a case's length
_HIDDEN = 64
_SCALE = 8.0  # the square root of _HIDDEN
_EPSILON = 1e-9  # 1 + _EPSILON is 1 in float32
_HOTTEST = 100
_NEVER = -1e4  # stands for -inf, which the head's product with a zero would turn into NaN

# Each weight's name in a Hugging Face folder, and in GGUF.
_EMBEDDING = ("model.embed_tokens", "token_embd")
_HEAD = ("lm_head", "output")
_NORMS = {
    "model.norm": "output_norm",
    "model.layers.0.input_layernorm": "blk.0.attn_norm",
    "model.layers.0.post_attention_layernorm": "blk.0.ffn_norm",
}
_PROJECTIONS = {
    "model.layers.0.self_attn.q_proj": "blk.0.attn_q",
    "model.layers.0.self_attn.k_proj": "blk.0.attn_k",
    "model.layers.0.self_attn.v_proj": "blk.0.attn_v",
    "model.layers.0.self_attn.o_proj": "blk.0.attn_output",
    "model.layers.0.mlp.gate_proj": "blk.0.ffn_gate",
    "model.layers.0.mlp.up_proj": "blk.0.ffn_up",
    "model.layers.0.mlp.down_proj": "blk.0.ffn_down",
}
_GGUF_NAMES = dict([_EMBEDDING, _HEAD]) | _NORMS | _PROJECTIONS


@dataclass(frozen=True)
class Checkpoint:
    """Holds a Markov chain of order 1, and writes it as a language model."""

    logits: Tensor  # [V, V], in the case's dtype: row i follows token i

    @property
    def name(self) -> str:
        """A name to serve it under, which differs from that of any other chain."""
        table = json.dumps(self.logits.tolist())
        return NAME_PREFIX + hashlib.sha256(table.encode()).hexdigest()[:8]

    @property
    def pieces(self) -> list[str]:
        return [*LETTERS[: len(self.logits)], *_SPECIALS]

    def config(self) -> dict[str, Any]:
        return {
            "architectures": ["LlamaForCausalLM"],
            "model_type": "llama",
            "vocab_size": len(self.pieces),
            "hidden_size": _HIDDEN,
            "intermediate_size": _HIDDEN,
            "num_hidden_layers": 1,
            "num_attention_heads": 1,
            "num_key_value_heads": 1,
            "max_position_embeddings": CONTEXT,
            "rms_norm_eps": _EPSILON,
            "tie_word_embeddings": False,
            "bos_token_id": None,
            "eos_token_id": None,
            "pad_token_id": None,
            "dtype": str(self.logits.dtype).removeprefix("torch."),
        }

    def weights(self) -> dict[str, Tensor]:
        """Return the weights by their Hugging Face names."""
        tokens, size = len(self.logits), len(self.pieces)
        head = torch.zeros(size, _HIDDEN)
        head[:tokens, :tokens] = self.logits.T
        head[tokens:] = _NEVER
        weights = {_EMBEDDING[0]: torch.eye(size, _HIDDEN) * _SCALE, _HEAD[0]: head / _SCALE}
        weights |= {name: torch.ones(_HIDDEN) for name in _NORMS}
        weights |= {name: torch.zeros(_HIDDEN, _HIDDEN) for name in _PROJECTIONS}
        return {f"{name}.weight": weight.to(self.logits.dtype) for name, weight in weights.items()}

    def write_folder(self, folder: Path) -> None:
        """Write a Hugging Face folder, with its tokenizer."""
        vocabulary = {piece: index for index, piece in enumerate(self.pieces)}
        documents = {
            "config.json": self.config(),
            "tokenizer.json": {
                "version": "1.0",
                "added_tokens": [],
                "decoder": {"type": "Fuse"},
                "model": {"type": "BPE", "vocab": vocabulary, "merges": [], "unk_token": _SPECIALS[0]},
            },
            "tokenizer_config.json": {"tokenizer_class": "PreTrainedTokenizerFast"}
            | dict(zip(("unk_token", "bos_token", "eos_token"), _SPECIALS, strict=True)),
        }
        folder.mkdir(parents=True, exist_ok=True)
        for name, document in documents.items():
            (folder / name).write_text(json.dumps(document, indent=2) + "\n")
        # `save_file` would leave it readable by its owner alone, and a server may run as another user.
        (folder / "model.safetensors").write_bytes(save(self.weights(), metadata={"format": "pt"}))

    def write_gguf(self, path: Path) -> None:
        """Write one file for llama.cpp, in float32. It holds the logits as the case's dtype rounds them."""
        import gguf

        tokens = len(self.logits)
        writer = gguf.GGUFWriter(path, "llama")
        writer.add_name(self.name)
        writer.add_context_length(CONTEXT)
        writer.add_embedding_length(_HIDDEN)
        writer.add_feed_forward_length(_HIDDEN)
        writer.add_block_count(1)
        writer.add_head_count(1)
        writer.add_head_count_kv(1)
        writer.add_layer_norm_rms_eps(_EPSILON)
        writer.add_tokenizer_model("llama")
        writer.add_token_list(self.pieces)
        writer.add_token_scores([0.0] * len(self.pieces))
        kinds = gguf.TokenType
        writer.add_token_types([*[kinds.NORMAL] * tokens, kinds.UNKNOWN, kinds.CONTROL, kinds.CONTROL])
        writer.add_unk_token_id(tokens)
        writer.add_bos_token_id(tokens + 1)
        writer.add_eos_token_id(tokens + 2)
        writer.add_add_bos_token(False)
        writer.add_add_space_prefix(False)
        for name, weight in self.weights().items():
            writer.add_tensor(f"{_GGUF_NAMES[name.removesuffix('.weight')]}.weight", weight.float().numpy())
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
        writer.close()


def target_checkpoint(case: Case) -> Checkpoint:
    return _checkpoint(_target_logits(case), case)


def draft_checkpoint(case: Case) -> Checkpoint:
    target = _target_logits(case)
    match case.proposal:
        case FixedProposal(next=following):
            logits = torch.eye(len(target), dtype=torch.float64)[list(following)].log()
        case SampledProposal(rows=rows, draw_from=None):
            logits = torch.tensor(rows, dtype=torch.float64).log()
        case PowerProposal(power=power):
            logits = torch.where(target.isfinite(), target * power, target)
        case _:
            raise Unsupported(
                "a draft checkpoint needs a `fixed`, `sampled` or `power` proposal, with no `draw_from`"
            )
    return _checkpoint(_square(logits, "proposal"), case)


def prompt_tokens(case: Case) -> list[int]:
    return [case.prompt.token] * (case.prompt.position + 1)


def _target_logits(case: Case) -> Tensor:
    if case.seeds == "each-round":
        raise Unsupported("an engine that runs its own rounds can't be asked for `seeds: each-round`")
    if not isinstance(case.target, MarkovTarget):
        raise Unsupported(f"a checkpoint is made from a target's `rows`, and a `{case.target.kind}` has none")
    if case.vocabulary or case.target.tokens > len(LETTERS):
        raise Unsupported(f"a checkpoint holds at most {len(LETTERS)} tokens, with no larger `vocabulary`")
    if case.prompt.position + case.length + case.window.max + _SLACK >= CONTEXT:
        raise Unsupported(f"a checkpoint has {CONTEXT} positions: lower `prompt.position` or `length`")
    return _square(torch.tensor(case.target.rows, dtype=torch.float64).log(), "target")


def _square(logits: Tensor, part: str) -> Tensor:
    rows, tokens = logits.shape
    if rows not in (1, tokens):
        raise Unsupported(f"a checkpoint sees only the last token, and the {part} depends on earlier ones")
    return logits.expand(tokens, tokens)


def _checkpoint(logits: Tensor, case: Case) -> Checkpoint:
    if abs(case.logit_shift) > -_NEVER / 10:
        raise Unsupported(f"a checkpoint takes a `logit_shift` of at most {-_NEVER / 10:g} either way")
    # Beyond this, the tokens that should never come up would.
    if any(kind.temperature > _HOTTEST for kind in case.mix):
        raise Unsupported(f"a checkpoint takes a `temperature` of at most {_HOTTEST}")
    return Checkpoint((logits + case.logit_shift).clamp(min=_NEVER).to(getattr(torch, case.dtype)))
