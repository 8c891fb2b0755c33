"""The arguments of vLLM's `LLM` for a way of booting, and the checkpoints that they name."""

import json
from pathlib import Path
from typing import Any

from draftaudit.cases.engine import NO_SPECULATOR
from draftaudit.engines.vllm.loop.models import WIDTH
from draftaudit.loop import toy
from draftaudit.loop.messages import LONGEST, BootSettings

_SLOTS, _BLOCK = 256, 16


def arguments_for(settings: BootSettings, folder: Path) -> dict[str, Any]:
    arguments: dict[str, Any] = dict(
        model=_checkpoint(folder / "target", "ToyTarget", settings),
        load_format="dummy",
        dtype=settings.dtype,
        enforce_eager=True,
        attention_backend="TRITON_ATTN",
        kernel_config={"enable_jit_warmup": False, "enable_flashinfer_autotune": False},
        max_model_len=LONGEST,
        max_num_seqs=_SLOTS,
        max_num_batched_tokens=8192,
        block_size=_BLOCK,  # so that a short trial outgrows its blocks
        kv_cache_memory_bytes=2**26,
        num_gpu_blocks_override=_SLOTS if settings.scarce_memory else _SLOTS * 8,
        long_prefill_token_threshold=_BLOCK - 5 if settings.short_steps else 0,
        logprobs_mode=f"{settings.logprobs}_logprobs",
        async_scheduling={"default": None, "sync": False, "async": True}[settings.scheduling],
    )
    if settings.thinking_markers:
        start, end = map(toy.spelt, settings.thinking_markers)
        arguments["reasoning_config"] = {"reasoning_start_str": start, "reasoning_end_str": end}
    own = json.loads(settings.settings)
    speculative = own.pop("speculative_config", {})
    if settings.speculator != NO_SPECULATOR:
        arguments["speculative_config"] = _speculative(settings, folder / "draft") | speculative
    return arguments | own


def _speculative(settings: BootSettings, folder: Path) -> dict[str, Any]:
    config = {"num_speculative_tokens": settings.window, "rejection_sample_method": settings.method}
    if settings.speculator == "ngram":
        return config | {"method": "ngram", "prompt_lookup_min": 1, "prompt_lookup_max": 2}
    mask = toy.alarm(settings.vocabulary)
    blocks = {"mask_token_id": mask, "target_layer_ids": [0]}
    checkpoints: dict[str, tuple[str, dict[str, Any]]] = {
        "draft-model": ("ToyDraft", {}),
        "eagle": ("EagleToy", {}),
        "mtp": ("MiMoForCausalLM", {"num_nextn_predict_layers": 1}),
        "dflash": ("DFlashToy", {"dflash_config": blocks}),
        "dspark": ("Qwen3DSparkModel", blocks),
    }
    architecture, more = checkpoints[settings.speculator]
    return config | {
        "method": settings.speculator.replace("-", "_"),
        "model": _checkpoint(folder, architecture, settings, **more),
        "attention_backend": "TRITON_ATTN",
        "draft_sample_method": "probabilistic" if settings.sampled else "greedy",
    }


def _checkpoint(folder: Path, architecture: str, settings: BootSettings, **more: Any) -> str:
    config = dict(
        model_type="llama",
        architectures=[architecture],
        vocab_size=settings.vocabulary,
        hidden_size=WIDTH,
        intermediate_size=WIDTH,
        num_attention_heads=1,
        num_key_value_heads=1,
        num_hidden_layers=1,
        max_position_embeddings=4096,
        bos_token_id=None,
        eos_token_id=None,
    )
    folder.mkdir()
    (folder / "config.json").write_text(json.dumps(config | more))
    toy.write_tokenizer(folder, settings.vocabulary)
    return str(folder)
