"""Makes the arguments of vLLM's `LLM` for a way of booting, and writes the checkpoints that they name."""

import dataclasses
import json
from pathlib import Path
from typing import Any, get_args

import vllm.config
import vllm.envs
from vllm import EngineArgs

from draftaudit.cases.engine import NO_SPECULATOR
from draftaudit.engines.vllm.loop import shrunk
from draftaudit.engines.vllm.loop.models import WIDTH
from draftaudit.engines.vllm.settings import method_name
from draftaudit.errors import Unsupported
from draftaudit.loop import toy
from draftaudit.loop.messages import BootSettings

_SLOTS, _BLOCK = 256, 16
_SPELT_TOKENS = 1024  # the most that a tokenizer is written for
_METHODS = {"dflash2": "dflash"}  # where the checkpoint, and not the method, chooses the speculator
_SELF_DRAFTING = ("single-forward", "double-forward")


def arguments_for(settings: BootSettings, folder: Path) -> dict[str, Any]:
    """Return the arguments. Those of ours that a release doesn't have are left out."""
    tuning = [name for name in _fields("KernelConfig") if name.endswith(("_warmup", "_autotune"))]
    ours: dict[str, Any] = dict(
        dtype=settings.dtype,
        attention_backend="TRITON_ATTN",
        kernel_config=dict.fromkeys(tuning, False),
        max_model_len=settings.context,
        max_num_seqs=settings.slots or _SLOTS,
        max_num_batched_tokens=settings.token_budget or 8192,
        enable_prefix_caching=settings.prefix_cache,
        block_size=_BLOCK,  # so that a short trial outgrows its blocks
        kv_cache_memory_bytes=2**26,
        gpu_memory_utilization=0.01,  # the share that must be free. Many engines may share a real GPU
        num_gpu_blocks_override=_blocks(settings),
        long_prefill_token_threshold=_BLOCK - 5 if settings.short_steps else 0,
        logprobs_mode=f"{settings.logprobs}_logprobs",
        async_scheduling={"default": None, "sync": False, "async": True}[settings.scheduling],
    )
    if settings.model == "toy":
        ours |= {"model": _target(folder / "target", settings), "load_format": "dummy"}
    else:
        ours |= shrunk.arguments_for(settings, folder / "target")
    if settings.thinking_markers:
        start, end = map(toy.spelt, settings.thinking_markers)
        ours["reasoning_config"] = {"reasoning_start_str": start, "reasoning_end_str": end}
    chosen = json.loads(settings.settings)
    speculative = chosen.pop("speculative_config", {})
    if settings.speculator != NO_SPECULATOR:
        ours["speculative_config"] = _speculative(settings, folder / "draft", speculative)
    known = {field.name for field in dataclasses.fields(EngineArgs)}
    arguments = {name: value for name, value in ours.items() if name in known and value is not None} | chosen
    return arguments | _graphs(settings.graphs, arguments.get("compilation_config", {}))


def _graphs(wanted: bool | None, compilation: dict[str, Any]) -> dict[str, Any]:
    """Return the arguments for CUDA graphs without torch.compile. `wanted` overrides a case's settings."""
    defaults: dict[str, Any] = {}
    if not hasattr(vllm.envs, "VLLM_USE_BREAKABLE_CUDAGRAPH"):
        defaults["cudagraph_mode"] = "FULL_DECODE_ONLY"  # its piecewise graphs need the compiler
    forced = {} if wanted is None else {"enforce_eager": not wanted}
    return forced | {"compilation_config": defaults | compilation | {"mode": 0}}


def _blocks(settings: BootSettings) -> int:
    if settings.memory:
        return settings.memory // _BLOCK + 1  # the engine keeps one block empty
    return _SLOTS if settings.scarce_memory else _SLOTS * 8


def _fields(config: str) -> dict[str, Any]:
    """Return the type of each field of one of the engine's configs, if this release has that config."""
    owner = getattr(vllm.config, config, None)
    return {field.name: field.type for field in dataclasses.fields(owner)} if owner else {}


def _speculative(settings: BootSettings, folder: Path, chosen: dict[str, Any]) -> dict[str, Any]:
    """Return the `speculative_config`, with the case's `chosen` fields laid over ours."""
    fields = _fields("SpeculativeConfig")
    if lacking := [name for name in chosen if name not in fields]:
        raise Unsupported(f"this release's SpeculativeConfig has no field {lacking[0]}")
    methods = get_args(fields["rejection_sample_method"])
    if (method := method_name(methods, settings.method, settings.sampled)) not in methods:
        raise Unsupported(f"this release has no {settings.method} verification")
    ours = _drafter(settings, folder) | {
        "method": _METHODS.get(settings.speculator, settings.speculator.replace("-", "_")),
        "num_speculative_tokens": settings.window,
        "rejection_sample_method": method,
    }
    return {name: value for name, value in ours.items() if name in fields} | chosen


def _drafter(settings: BootSettings, folder: Path) -> dict[str, Any]:
    if settings.speculator == "ngram":
        return {"prompt_lookup_min": 1, "prompt_lookup_max": 2}
    words = get_args(_fields("SpeculativeConfig").get("draft_sample_method"))
    sampled = "probabilistic" if "probabilistic" in words or not words else words[-1]  # releases differ in it
    sampling = {"draft_sample_method": sampled if settings.sampled else "greedy"}
    if settings.speculator in _SELF_DRAFTING:
        return sampling
    if settings.model != "toy":
        return sampling | shrunk.drafter(settings, folder) | {"attention_backend": "TRITON_ATTN"}
    blocks = {"mask_token_id": toy.alarm(settings.vocabulary), "target_layer_ids": [0]}
    checkpoints: dict[str, tuple[str, dict[str, Any]]] = {
        "draft-model": ("ToyDraft", {}),
        "eagle": ("EagleToy", {}),
        "mtp": ("MiMoForCausalLM", {"num_nextn_predict_layers": 1}),
        "dflash": ("DFlashToy", {"dflash_config": blocks}),
        "dflash2": ("DFlash2DraftModel", {"dflash_config": blocks | {"selector_top_k": 3}}),
        "dspark": ("Qwen3DSparkModel", blocks),
    }
    architecture, more = checkpoints[settings.speculator]
    model = _checkpoint(folder, architecture, settings, **more)
    return sampling | {"model": model, "attention_backend": "TRITON_ATTN"}


def _target(folder: Path, settings: BootSettings) -> str:
    if settings.speculator in _SELF_DRAFTING:
        canvas = {"block_size": 2 * (settings.window + 1)}
        return _checkpoint(folder, "ToyCanvasTarget", settings, single_forward=canvas)
    return _checkpoint(folder, "ToyTarget", settings)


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
        max_position_embeddings=2**14,
        bos_token_id=None,
        eos_token_id=None,
    )
    folder.mkdir()
    (folder / "config.json").write_text(json.dumps(config | more))
    toy.write_tokenizer(folder, min(settings.vocabulary, _SPELT_TOKENS))
    return str(folder)
