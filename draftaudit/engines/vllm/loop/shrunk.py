"""Has vLLM serve a shrunk model with its own model class, attention and recurrent kernels."""

import dataclasses
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import torch
import vllm.config
from torch import Tensor
from torch.nn.functional import gelu, silu
from vllm.model_executor.models import registry

from draftaudit.backends.pretend_gpu import is_pretending
from draftaudit.engines.vllm.loop import experts
from draftaudit.errors import Unsupported
from draftaudit.loop import blanks, checkpoints
from draftaudit.loop.messages import BootSettings
from draftaudit.models.shrunk import VOCABULARY
from draftaudit.models.shrunk.architectures import has_mtp_head

_SLOTS, _TOKEN_BUDGET, _FEW_BLOCKS = 6, 128, 34
_ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "silu_and_mul": lambda x: _gated(silu, x),
    "gelu_and_mul": lambda x: _gated(gelu, x),
    "gelu_tanh_and_mul": lambda x: _gated(partial(gelu, approximate="tanh"), x),
    "relu_squared": lambda x: x.relu() ** 2,
}


def stand_in() -> None:
    """Supply what the engine's model classes need beyond a toy's needs."""
    blanks.leave_blank("torchvision", "vllm.compilation.passes.fusion")  # the passes take seconds to import
    # Layers run their twins in torch, but look the compiled activations up. Experts call them.
    for name, activation in _ACTIVATIONS.items():
        torch.library.define(f"_C::{name}", "(Tensor(a!) out, Tensor x) -> ()")
        torch.library.impl(f"_C::{name}", "CompositeExplicitAutograd", partial(_write, activation))
    experts.stand_in()
    registry._run_in_subprocess = lambda inspect: inspect()  # a new process would lack the stand-ins


def _let_new_blocks_be_zeroed() -> None:
    """Tell the engine's zeroer where the KV cache really is. It passes over a cache on another device."""
    from vllm.v1.worker import utils

    if zeroer := getattr(utils, "KVBlockZeroer", None):
        make = zeroer.__init__
        zeroer.__init__ = lambda self, device, *args, **more: make(self, torch.device("cpu"), *args, **more)


def _write(activation: Callable[[Tensor], Tensor], out: Tensor, x: Tensor) -> None:
    out.copy_(activation(x))


def _gated(activation: Callable[[Tensor], Tensor], halves: Tensor) -> Tensor:
    gate, value = halves.chunk(2, -1)
    return activation(gate) * value


def arguments_for(settings: BootSettings, folder: Path) -> dict[str, Any]:
    """Return the arguments that differ from a toy's."""
    stand_in()
    if is_pretending():
        _let_new_blocks_be_zeroed()
    [architecture] = checkpoints.config_of(settings.model)["architectures"]
    if architecture not in registry.ModelRegistry.get_supported_archs():
        raise Unsupported(f"this release has no {architecture}", code="unsupported.architecture")
    priorities = getattr(getattr(vllm.config, "kernel", None), "IrOpPriorityConfig", None)
    scarce = (
        {"num_gpu_blocks_override": _FEW_BLOCKS} if settings.scarce_memory and not settings.memory else {}
    )
    return scarce | dict(
        model=checkpoints.write_target(folder, settings.model),
        load_format="safetensors",
        max_num_seqs=settings.slots or _SLOTS,
        max_num_batched_tokens=settings.token_budget or _TOKEN_BUDGET,
        max_logprobs=VOCABULARY,
        compilation_config={
            "custom_ops": ["none"],  # each compiled norm, activation and rotary embedding has a twin in torch
            # Only torch.compile keeps every kind of recurrent layer out of a piecewise graph.
            "cudagraph_mode": "FULL_DECODE_ONLY",
        },
        ir_op_priority=priorities and {field.name: ["native"] for field in dataclasses.fields(priorities)},
        additional_config={"gdn_prefill_backend": "triton"},
    )


def drafter(settings: BootSettings, folder: Path) -> dict[str, Any]:
    """Return the fields of `speculative_config` that name the drafter's checkpoint."""
    match settings.speculator:
        case "draft-model" | "eagle" as kind:
            return {"model": checkpoints.write_drafter(folder, settings.model, kind)}
        case "eagle3":  # the target and the head each read the layers' numbers in a place of their own
            states = {"eagle_aux_hidden_state_layer_ids": [0, 1, 2]}
            head = checkpoints.write_drafter(folder, settings.model, "eagle3", eagle_config=states, **states)
            return {"model": head}
        case "mtp" if has_mtp_head(checkpoints.config_of(settings.model)):
            return {}
    raise Unsupported(f"this shrunk model comes with no {settings.speculator} drafter")
