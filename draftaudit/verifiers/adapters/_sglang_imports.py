"""Makes SGLang take the paths that it takes on one NVIDIA GPU, whatever device its tensors are on.

Where that path is CUDA C++, the engine's own Triton or torch code for another platform runs in its place.
"""

from collections.abc import Callable
from functools import partial, wraps
from types import FunctionType
from typing import Any
from unittest.mock import patch

import torch
from torch import Tensor

from draftaudit.sources.source import Source
from draftaudit.verifiers.standins import Given, parameters, path_of

CHAIN = "sglang.kernels.ops.speculative.reject_sampling"
_SAMPLING = "sglang.kernels.ops.sampling"
_SAMPLER = "sglang.srt.layers.sampler"
_MULTIPROCESSORS = 132  # an H100's. With fewer requests than this, the last draw is split over tiles.


class Platform:
    """What both of SGLang's adapters load."""

    def __init__(self, source: Source) -> None:
        self.source = source
        _stand_in_for_the_gpu(source)
        _stand_in_for_cuda_operators(source)
        chain = source.require(CHAIN, "chain_speculative_sampling_triton", "target_probs", "draft_probs")
        self.has_block = "block_verification" in parameters(chain)
        for name, function in list(vars(source.module(CHAIN)).items()):
            if isinstance(function, FunctionType) and "multi_processor_count" in function.__code__.co_names:
                source.stand_in(CHAIN, **{name: _on_an_h100(function)})

        self.facts = None
        info = "sglang.srt.sampling.sampling_batch_info"
        source.excerpt("sglang.srt.sampling.sampling_params", "TOP_K_ALL")
        self.no_top_k = source.require("sglang.srt.sampling.sampling_params", "TOP_K_ALL")
        if source.has(path_of(info)) and b"class SamplingFacts" in source.original(path_of(info)):
            source.excerpt(info, "SamplingFacts")
            source.stand_in(info, SamplingBatchInfo=type("SamplingBatchInfo", (), {}))
            self.facts = source.require(info, "SamplingFacts.from_top_ks", "lo", "hi")


def _stand_in_for_the_gpu(source: Source) -> None:
    for package in ("sglang", "sglang.srt.utils", "sglang.srt.runtime_context"):
        source.excerpt(package)
    absent = ("cpu", "flashinfer_available", "gfx95_supported", "hip", "musa", "npu", "xpu")
    answers = {f"is_{name}": False for name in absent} | {"is_cuda": True}
    source.stand_in(
        "sglang.srt.utils",
        get_compiler_backend=lambda: "eager",
        **{name: partial(bool, answer) for name, answer in answers.items()},
    )
    group = Given("tp_group", world_size=1)
    parallel = Given("parallel", tp_group=group, tp_size=1, attn_dp_enabled=False)
    execution = Given("exec", deterministic=Given("deterministic", enable_deterministic_inference=False))
    source.stand_in("sglang.srt.runtime_context", get_parallel=lambda: parallel, get_exec=lambda: execution)
    source.stand_in("sglang.srt.distributed", get_tp_group=lambda: group)
    source.stand_in("sglang.srt.layers.dp_attention", is_dp_attention_enabled=lambda: False)
    source.excerpt("sglang.srt.environ", "envs")  # the rest of it changes the process
    source.require("sglang.srt.environ", "envs")


def _stand_in_for_cuda_operators(source: Source) -> None:
    source.stand_in("flashinfer")  # even where it is installed, so that every backend runs the same code
    # The Triton top-p for ROCm bisects in eleven wide passes, which take a CPU milliseconds for each row.
    source.excerpt(_SAMPLER, "top_p_normalize_probs_torch")
    renorms = {
        "top_k_renorm_prob": source.require(f"{_SAMPLING}.renorm_triton", "top_k_renorm_probs_triton"),
        "top_p_renorm_prob": source.require(_SAMPLER, "top_p_normalize_probs_torch"),
    }
    source.stand_in(
        "sgl_kernel", **renorms, tree_speculative_sampling_target_only=None, build_tree_kernel_efficient=None
    )
    source.stand_in(f"{_SAMPLING}.renorm", **renorms)
    source.stand_in("sglang.kernels.ops.speculative.sampling", tree_speculative_sampling_target_only=None)
    source.stand_in("sglang.kernels.ops.speculative.multi_cta_verify_sampling", applies=_never)
    source.stand_in("sglang.kernels.cake_kernels.sampling", supports_softmax=_never)
    source.stand_in(f"{_SAMPLING}.argmax_jit", can_argmax=_never)
    source.stand_in(f"{_SAMPLING}.softmax_jit", can_softmax=_never)
    hardware = Given("PlatformInfo", device_type="cuda")
    source.stand_in("sglang.kernels.spec", PlatformInfo=Given("PlatformInfo", detect=lambda: hardware))
    source.stand_in(_SAMPLING, _use_jit_softmax=_never, _JIT_SOFTMAX_CAPABILITY=None)
    source.excerpt(_SAMPLING, "softmax", "argmax")


def hash_with_triton(source: Source) -> None:
    """The engine's hash sends a tensor whose device says "cpu" to a compiled operator."""
    module = f"{_SAMPLING}.murmur_hash"
    launch: Callable[..., Tensor] = source.require(module, "murmur_hash32", "seed")

    def murmur_hash32(seed: Tensor, *arguments: Any, **keywords: Any) -> Tensor:
        return launch(seed.as_subclass(_Unplaced) if seed.is_cpu else seed, *arguments, **keywords)

    source.stand_in(module, murmur_hash32=murmur_hash32)


class _Device(str):
    """Torch takes it for the device that it spells."""

    type = "cuda"
    index: Any = None


class _Unplaced(Tensor):
    device: Any = _Device("cpu")
    __torch_function__: Any = torch._C._disabled_torch_function_impl


def _never(*_: Any) -> bool:
    return False


def _on_an_h100(function: Callable[..., Any]) -> Callable[..., Any]:
    """For the engine's functions that size their work by the `device` that they are given."""

    def placed(value: Any) -> Any:
        return _Device("cpu") if isinstance(value, torch.device) and value.type == "cpu" else value

    @wraps(function)
    def call(*arguments: Any, **keywords: Any) -> Any:
        gpu = Given("the GPU's properties", multi_processor_count=_MULTIPROCESSORS)
        with (
            patch.multiple(
                torch.cuda, get_device_properties=lambda _: gpu, is_current_stream_capturing=_never
            ),
            patch.object(torch._C, "_cuda_getCurrentRawStream", lambda _: 0, create=True),
        ):
            return function(
                *map(placed, arguments), **{key: placed(value) for key, value in keywords.items()}
            )

    return call
