"""Makes the server's arguments and environment for a way of booting, and writes the models they name."""

import json
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import save_file

from draftaudit.cases.drafters import FlashMapProposal
from draftaudit.cases.engine import LONGEST, NO_SPECULATOR
from draftaudit.engines.sglang.loop import shrunk
from draftaudit.engines.sglang.loop.extras import LIKE_EAGLE, Extras
from draftaudit.engines.sglang.loop.models import HEAD_SIZE
from draftaudit.loop import toy
from draftaudit.loop.messages import BootSettings

_RUNNING = 128  # requests
_CAPTURED = (1, 4, 16)  # batch sizes, besides the largest. With so few, most batches are padded
_NGRAM_NODES = 100_000  # the default of ten million takes gigabytes
_NO_GRAPHS = dict.fromkeys(("disable_cuda_graph", "disable_decode_cuda_graph"), True)
_WITHOUT_A_GPU = {
    "device": "cuda",
    "attention_backend": "triton",
    "sampling_backend": "pytorch",
    "disable_custom_all_reduce": True,
    "mem_fraction_static": 0.5,
    "nccl_port": 1,  # never used. Without one, the engine looks for a free port on every interface
}


def environment(settings: BootSettings, folder: Path) -> dict[str, str]:
    extras: Extras = settings.extra
    variables: dict[str, object] = {
        "SGLANG_DISTRIBUTED_INIT_METHOD_OVERRIDE": (folder / "store").as_uri(),
        "SGLANG_MAMBA_CONV_DTYPE": settings.dtype,  # as in production, where both are bfloat16
        "SGLANG_RAGGED_VERIFY_MODE": extras.windows,
        "SGLANG_RETURN_ORIGINAL_LOGPROB": int(settings.logprobs == "raw"),
    }
    if extras.served and isinstance(spec := extras.served.spec, FlashMapProposal):
        variables |= {"FLASHMAP_COMPILE": 0, "FLASHMAP_NUM_STEPS": spec.jumps or 1}
        if spec.bank:
            top_k = min(spec.bank.top_k, settings.vocabulary, spec.draft_vocab_size or settings.vocabulary)
            variables |= {"FLASHMAP_JUMP_BANK": spec.bank.size, "FLASHMAP_JUMP_TOPK": top_k}
    return {name: str(value) for name, value in variables.items()}


def server_arguments(settings: BootSettings, folder: Path) -> dict[str, Any]:
    chosen = json.loads(settings.settings)
    arguments = _WITHOUT_A_GPU | {
        "dtype": settings.dtype,
        "context_length": _context_length(settings),
        "max_running_requests": settings.slots or _RUNNING,
        "max_total_tokens": _RUNNING * LONGEST // 2,
        "disable_radix_cache": settings.prefix_cache is False,
        "disable_overlap_schedule": settings.scheduling == "sync",
        "random_seed": 0,
        "log_level": "error",
    }
    target = _toy_target if settings.model == "toy" else shrunk.arguments_for
    arguments |= target(settings, folder / "target")
    if settings.memory or settings.scarce_memory:  # and requests are admitted as if they would all end early
        # One request must fit, with the rounds that are in flight.
        ahead = 4 * (settings.window + (chosen.get("page_size") or 1))
        memory = max(settings.memory or 8 * LONGEST, _context_length(settings) + ahead)
        arguments |= {"max_total_tokens": memory, "schedule_conservativeness": 0.01}
    if settings.token_budget or settings.short_steps:
        arguments["chunked_prefill_size"] = settings.token_budget or 200
    if settings.speculator != NO_SPECULATOR:
        arguments |= {f"speculative_{name}": value for name, value in _speculation(settings, folder).items()}
    return _with_graphs(arguments | chosen, settings.graphs)


def _toy_target(settings: BootSettings, folder: Path) -> dict[str, Any]:
    shape: dict[str, Any] = {}
    if served := settings.extra.served:
        exported = served.export.target()
        shape = {"hidden_size": exported.head.shape[1], "num_hidden_layers": int(exported.layers.max()) + 2}
    _write_model(folder, "ServedTarget" if served else "PooledTarget", settings, **shape)
    toy.write_tokenizer(folder, settings.vocabulary)
    return {"model_path": str(folder), "disable_prefill_cuda_graph": True}  # which needs real layers


def _with_graphs(arguments: dict[str, Any], wanted: bool | None) -> dict[str, Any]:
    """Add the arguments for CUDA graphs. `wanted` overrides a case's settings."""
    if wanted is False:
        return {name: value for name, value in arguments.items() if "cuda_graph" not in name} | _NO_GRAPHS
    if wanted:
        arguments = {name: value for name, value in arguments.items() if name not in _NO_GRAPHS}
    if arguments.get("disable_cuda_graph_padding"):
        return arguments
    largest = min(arguments["max_running_requests"], arguments.get("cuda_graph_max_bs_decode") or _RUNNING)
    return {"cuda_graph_bs_decode": [*(size for size in _CAPTURED if size < largest), largest]} | arguments


def _context_length(settings: BootSettings) -> int:
    """Return the context length at which a prompt and its reply can have `settings.context` tokens.

    The engine keeps places for EAGLE's drafts, and some releases keep two in any case.
    """
    width, depth = settings.extra.beam or (1, settings.window)
    drafts = max(width * depth, settings.window + 1) if settings.speculator in LIKE_EAGLE else 0
    return settings.context + max(drafts, 2)


def _speculation(settings: BootSettings, folder: Path) -> dict[str, Any]:
    extras: Extras = settings.extra
    chosen: dict[str, Any] = {
        "algorithm": settings.speculator.upper(),
        "num_draft_tokens": settings.window + 1,
    }
    if settings.speculator == "dspark":
        chosen["dspark_block_size"] = settings.window
    if settings.method == "block":
        chosen["use_block_verification"] = True
    if settings.speculator == "ngram":
        return chosen | {"ngram_capacity": _NGRAM_NODES}
    draft = folder / "draft"
    block: dict[str, Any] = {"block_size": settings.window, "mask_token_id": 0, "target_layer_ids": [0]}
    if settings.speculator in LIKE_EAGLE:
        width, depth = extras.beam or (1, settings.window)
        chosen |= {"eagle_topk": width, "num_steps": depth, "use_rejection_sampling": settings.sampled}
        if settings.model != "toy":
            return chosen | shrunk.drafter(settings, draft)
        _write_model(draft, "PooledEagle", settings)
    elif settings.speculator == "dflash":
        block["block_size"] = settings.window + 1  # it counts the anchor
        _write_model(draft, "BigramDFlash", settings, num_hidden_layers=1, dflash_config=block)
    elif extras.served:
        draft = extras.served.export.drafter
        if (calibration := extras.served.export.calibration).exists():
            chosen["dspark_confidence_sts_path"] = str(calibration)
    else:
        head = {
            "markov_rank": settings.vocabulary,
            "markov_head_type": "vanilla",
            "enable_confidence_head": True,
        }
        _write_model(draft, "BigramDSpark", settings, num_hidden_layers=1, **head, **block)
    if extras.windows != "static":
        chosen["dspark_sps_table_path"] = str(_write_speeds(folder / "speeds.json", settings.window))
    return chosen | {"draft_model_path": str(draft)}


def _write_model(folder: Path, architecture: str, settings: BootSettings, **changes: Any) -> Path:
    config = {
        "architectures": [architecture],
        "model_type": "qwen3",
        "vocab_size": settings.vocabulary,
        "hidden_size": settings.vocabulary,
        "intermediate_size": HEAD_SIZE,
        "head_dim": HEAD_SIZE,
        "num_attention_heads": 1,
        "num_key_value_heads": 1,
        "num_hidden_layers": 2,
        "max_position_embeddings": 2 * LONGEST,
        "bos_token_id": None,
        "eos_token_id": None,
    }
    folder.mkdir()
    (folder / "config.json").write_text(json.dumps(config | changes))
    save_file({"unused": torch.zeros(1)}, folder / "model.safetensors")
    return folder


def _write_speeds(path: Path, window: int) -> Path:
    """Write a table of steps a second by rows. It falls so fast that DSpark's planner leaves drafts out."""
    rows = range(1, _RUNNING * (window + 1) + 1)
    speeds = [1 / (1 + count / (_RUNNING / 2)) for count in rows]
    table = {"sample_batch_tokens": list(rows), "sample_steps_per_sec": speeds, "max_batch_tokens": rows[-1]}
    path.write_text(json.dumps(table))
    return path
