"""Has vLLM serve a shrunk model with its own model class, attention and recurrent kernels."""

import dataclasses
from pathlib import Path
from typing import Any

import torch
import vllm.config.kernel
from vllm.model_executor.models import registry

from draftaudit.errors import Unsupported
from draftaudit.loop import blanks, checkpoints
from draftaudit.loop.messages import BootSettings
from draftaudit.models.shrunk import VOCABULARY
from draftaudit.models.shrunk.architectures import has_mtp_head

_SLOTS, _TOKEN_BUDGET = 6, 128
_ACTIVATIONS = ("silu_and_mul", "gelu_and_mul", "gelu_tanh_and_mul", "mul_and_silu")


def stand_in() -> None:
    """Supply what the engine's model classes import or look up, and a text model never calls."""
    blanks.leave_blank("torchvision", "vllm.compilation.passes.fusion")  # the passes take seconds to import
    for name in _ACTIVATIONS:
        torch.library.define(f"_C::{name}", "(Tensor(a!) out, Tensor x) -> ()")
    registry._run_in_subprocess = lambda inspect: inspect()  # a new process would lack the stand-ins


def arguments_for(settings: BootSettings, folder: Path) -> dict[str, Any]:
    """Return the arguments that differ from a toy's."""
    stand_in()
    [architecture] = checkpoints.config_of(settings.model)["architectures"]
    if architecture not in registry.ModelRegistry.get_supported_archs():
        raise Unsupported(f"this release has no {architecture}", code="unsupported.architecture")
    priorities = getattr(vllm.config.kernel, "IrOpPriorityConfig", None)
    return dict(
        model=checkpoints.write_target(folder, settings.model),
        load_format="safetensors",
        max_num_seqs=settings.slots or _SLOTS,
        max_num_batched_tokens=settings.token_budget or _TOKEN_BUDGET,
        max_logprobs=VOCABULARY,
        # The engine has a twin in torch for each compiled norm, activation and rotary embedding.
        compilation_config={"custom_ops": ["none"]},
        ir_op_priority=priorities and {field.name: ["native"] for field in dataclasses.fields(priorities)},
        additional_config={"gdn_prefill_backend": "triton"},
    )


def drafter(settings: BootSettings, folder: Path) -> dict[str, Any]:
    """Return the fields of `speculative_config` that name the drafter's checkpoint."""
    match settings.speculator:
        case "draft-model" | "eagle" | "eagle3" as kind:
            return {"model": checkpoints.write_drafter(folder, settings.model, kind)}
        case "mtp" if has_mtp_head(checkpoints.config_of(settings.model)):
            return {}
    raise Unsupported(f"this shrunk model comes with no {settings.speculator} drafter")
