"""Runs a tiny causal language model on every continuation of a prompt, so that it can be a target."""

import copy
import functools
import itertools
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from draftaudit.cases.parts import ModelTarget
from draftaudit.cases.schema import Prompt
from draftaudit.errors import InputError

_MAX_CONTEXTS = 2**17
_MAX_PROMPT = 2048
_POSITIONS_AT_ONCE = 2**15


class Enumeration(NamedTuple):
    logits: np.ndarray  # [contexts, tokens] float64
    successor: np.ndarray  # [contexts, tokens]
    names: tuple[str, ...]
    hidden: Tensor  # [contexts, layers, H]: each layer's output at the context's last token
    embedding: Tensor  # [tokens, H]
    head: Tensor  # [tokens, H]


@functools.lru_cache(maxsize=4)
def run_model(spec: ModelTarget, prompt: Prompt, horizon: int) -> Enumeration:
    """Compute the logits of the first `horizon` tokens, each after every sequence that can precede it."""
    tokens = spec.tokens
    contexts = (tokens**horizon - 1) // (tokens - 1) if tokens > 1 else horizon
    if contexts > _MAX_CONTEXTS:
        raise InputError(
            f"a model of {tokens} tokens has over {_MAX_CONTEXTS:,} contexts within length + window = "
            f"{horizon} tokens, too many to enumerate. Use fewer tokens, or a shorter length or window."
        )
    model = load_model(spec)
    longest = min(getattr(model.config, "max_position_embeddings", _MAX_PROMPT) - horizon, _MAX_PROMPT)
    if prompt.position > longest:
        raise InputError(f"the model reads the whole prompt. Give a prompt position of {longest} or less.")
    with torch.no_grad():
        logits, hidden = _forward_tree(model, tokens, prompt, horizon - 1)

    # Contexts are numbered level by level. One on the last level is its own successor: nothing reads past it.
    own = np.arange(contexts)[:, None]
    child = own * tokens + 1 + np.arange(tokens)
    paths = (path for depth in range(horizon) for path in itertools.product(range(tokens), repeat=depth))
    names = tuple(" ".join(["the prompt", *map(str, path)]) for path in paths)
    successor = np.where(child < contexts, child, own)
    embedding, head = model.get_input_embeddings().weight, model.get_output_embeddings().weight
    return Enumeration(logits.double().numpy(), successor, names, hidden, embedding.detach(), head.detach())


def load_model(spec: ModelTarget) -> Any:
    """Load the model in float32 on the CPU. Nothing is downloaded, and no folder's code is run."""
    from transformers import AutoConfig, AutoModelForCausalLM

    if spec.checkpoint is None:
        config = AutoConfig.for_model(
            spec.architecture,
            vocab_size=spec.tokens,
            hidden_size=32,
            intermediate_size=64,
            num_hidden_layers=4,
            num_attention_heads=4,
            num_key_value_heads=2,
            head_dim=8,
            bos_token_id=None,
            eos_token_id=None,
        )
        return randomise(AutoModelForCausalLM.from_config(config), spec.seed).eval()

    if not (spec.checkpoint / "config.json").is_file():
        raise InputError(f"{spec.checkpoint} has no config.json. Give a folder that save_pretrained wrote.")
    local = {"local_files_only": True, "trust_remote_code": False}
    try:
        config = AutoConfig.from_pretrained(spec.checkpoint, **local)
        if (size := config.get_text_config().vocab_size) != spec.tokens:
            raise ValueError(f"it has {size} tokens, and the target says {spec.tokens}")
        model, report = AutoModelForCausalLM.from_pretrained(
            spec.checkpoint, dtype=torch.float32, use_safetensors=True, output_loading_info=True, **local
        )
    except Exception as error:  # transformers and its readers raise all kinds
        raise InputError(f"can't use the model in {spec.checkpoint}: {error}") from error
    if missing := report["missing_keys"]:  # each worker would make up its own
        raise InputError(f"the model in {spec.checkpoint} lacks the tensor {min(missing)!r}.")
    return model.eval()


def randomise(model: nn.Module, seed: int) -> Any:
    """Give a model weights that depend on `seed` alone, and are large enough for every input to matter."""
    rng = np.random.default_rng(seed % 2**64)
    for name, weight in sorted(model.requires_grad_(False).named_parameters()):
        if weight.ndim > 1:
            weight.copy_(torch.from_numpy(rng.normal(0, weight.shape[-1] ** -0.5, weight.shape)))
        else:
            weight.fill_(0 if name.endswith("bias") else 1)
    return model


def _forward_tree(model: Any, tokens: int, prompt: Prompt, depth: int) -> tuple[Tensor, Tensor]:
    """Return the logits and hidden states of every context of at most `depth` tokens after the prompt."""
    start = model(
        torch.full((1, prompt.position + 1), prompt.token), use_cache=True, output_hidden_states=True
    )
    cache = "cache" if "cache" in start else "past_key_values"  # its name in older releases
    outputs = [_outputs(start)[:, -1]]
    leaves = torch.tensor(list(itertools.product(range(tokens), repeat=depth)))
    read = []
    for batch in leaves.split(max(1, _POSITIONS_AT_ONCE // (prompt.position + 1 + depth))):
        past = copy.deepcopy(start[cache])
        past.batch_repeat_interleave(len(batch))
        read.append(_outputs(model(batch, output_hidden_states=True, **{cache: past})))
    # A context is read from the first leaf below it.
    outputs += [
        column[:: tokens ** (depth - 1 - step)] for step, column in enumerate(torch.cat(read).unbind(1))
    ]
    table = torch.cat(outputs)
    return table[:, :tokens], table[:, tokens:].unflatten(1, (len(start.hidden_states) - 1, -1))


def _outputs(result: Any) -> Tensor:
    """Join a model's logits and hidden states into [B, N, tokens + layers * H]."""
    return torch.cat([result.logits, *result.hidden_states[1:]], dim=-1)
