"""Supplies what vLLM's sampling code asks of the rest of vLLM and of a GPU's driver, for both runners."""

import logging
from collections.abc import Callable, Collection, Mapping
from types import SimpleNamespace
from typing import Any

import torch
import triton
import triton.language as tl
from triton.language.extra import libdevice

from draftaudit.backends.pretend_gpu import is_pretending
from draftaudit.cases.parsing.mistakes import shown
from draftaudit.engines.vllm import SHAPING, samples_drafts
from draftaudit.engines.vllm.settings import declared, is_harmless, is_known, rejection_methods
from draftaudit.errors import SourceError, Unsupported
from draftaudit.omissions import Omission
from draftaudit.sources.source import Source
from draftaudit.verifiers.traits import Setup

TRUNCATION = "vllm.v1.sample.ops.topk_topp_sampler"
_TRUNCATION_KERNEL = "vllm/v1/sample/ops/topk_topp_triton.py"
_PLATFORM = "vllm.platforms.cuda", "NonNvmlCudaPlatform"
_ENTANGLED = (
    *("vllm", "vllm.platforms", "vllm.platforms.interface", "vllm.platforms.cuda"),
    *(
        "vllm.config",
        "vllm.config.compilation",
        "vllm.config.model",
        "vllm.utils",
        "vllm.utils.torch_utils",
        "vllm.utils.import_utils",
    ),
)
_SCALE, _COLDEST = "draft_temperature_scale", 0.01


class _Logger(logging.LoggerAdapter):
    """Stands for vLLM's logger, whose module would reconfigure the logging of the whole process."""

    def __init__(self, name: str) -> None:
        super().__init__(logging.getLogger(name))
        self.logger.setLevel(logging.ERROR)

    def __getattr__(self, name: str) -> Callable[..., None]:
        if not name.endswith("_once"):
            raise AttributeError(name)
        return lambda message, *values, scope=None: self.debug(message, *values)


def stand_in_for_the_platform(source: Source, truncation: str) -> None:
    """Make the engine take the paths that it takes on an NVIDIA GPU, whatever device its tensors are on."""
    if truncation == "torch" and source.spelt(_TRUNCATION_KERNEL) in source.patched:
        raise SourceError(
            f"The patch on {_TRUNCATION_KERNEL} runs only with the option `truncation: triton`."
        )
    source.stand_in("vllm.triton_utils", triton=triton, tl=tl, tldevice=libdevice, HAS_TRITON=True)
    source.stand_in("vllm.logger", init_logger=_Logger, logger=_Logger("vllm"))
    source.stand_in("vllm.envs", VLLM_USE_FLASHINFER_SAMPLER=False)
    source.stand_in("flashinfer")  # even where it is installed, so that every machine runs the same code
    # Importing all of one of these changes the environment, patches torch or needs compiled libraries.
    for module in _ENTANGLED:
        source.excerpt(module)
    if source.has("vllm/envs.py"):
        source.module("vllm.envs")
    # Early releases keep their helpers in the package itself.
    for module in ("vllm.utils", "vllm.utils.torch_utils"):
        source.stand_in(module, async_tensor_h2d=_to_device, get_accelerator_view_from_cpu_tensor=device_view)
    source.stand_in("vllm.v1.worker.gpu.buffer_utils", async_copy_to_gpu=_to_device)
    source.stand_in(
        TRUNCATION,
        HAS_TRITON=truncation == "triton",
        flashinfer_sampler_supported=lambda: False,
        xpu_sampler_supported=lambda: False,
    )
    if source.has("vllm/platforms/cuda.py"):
        source.stand_in("vllm.platforms", current_platform=_driverless_platform(source))


def _driverless_platform(source: Source) -> Any:
    """Return the release's own platform for CUDA, which asks torch about the device."""
    source.stand_in("vllm.utils.import_utils", import_pynvml=SimpleNamespace)  # the driver's library
    platform = getattr(source.module(_PLATFORM[0]), _PLATFORM[1])()
    vars(platform).update(
        simple_compile_backend="eager",
        is_confidential_compute=lambda: False,  # only the driver can tell
        get_accelerator_view_from_cpu_tensor=device_view,
    )
    return platform


def device_view(host: torch.Tensor) -> torch.Tensor:
    """Return the device's view of pinned memory, in place of a compiled operator."""
    if is_pretending() or not host.is_pinned():
        return host.view(host.shape)
    memory = SimpleNamespace(__cuda_array_interface__=host.numpy().__array_interface__, owner=host)
    return torch.as_tensor(memory, device="cuda")


def _to_device(data: Any, *arguments: Any, out: Any = None, **keywords: Any) -> torch.Tensor:
    """Copy data to the device. The engine's own function insists that its tensor says it is on the host."""
    if out is not None:
        return out.copy_(torch.as_tensor(data))
    given = (*arguments, *keywords.values())  # releases differ in their order and their names
    dtype = next((value for value in given if isinstance(value, torch.dtype)), None)
    device = next((value for value in given if isinstance(value, str | torch.device)), None)
    return torch.as_tensor(data, dtype=dtype, device=device)


def truncation_not_run(truncation: str, used: Collection[str]) -> list[str]:
    """Return the layer that the option `truncation: torch` leaves out, if the case would use it."""
    if truncation == "torch" and ("top_k" in used or "top_p" in used):
        return ["the Triton kernel for top-k and top-p, in whose place the engine's torch code ran"]
    return []


def check_config(source: Source, chosen: Mapping[str, Any]) -> None:
    """Raise an error unless the release has each field and method of a user's `speculative_config`."""
    for key, value in chosen.items():
        if key not in declared(source, "SpeculativeConfig"):
            # A field of another release is a feature that this one lacks. Any other is a mistake.
            kind = Unsupported if is_known(key) else SourceError
            raise kind(f"The SpeculativeConfig of {source.label} has no field {shown(key)}.", field=key)
        if key == "rejection_sample_method" and value not in (methods := rejection_methods(source)):
            raise SourceError(
                f"{source.label} has no {key} {shown(value)}. It has: {', '.join(sorted(methods))}.",
                field=key,
            )


def refuse_contradictions(config: Mapping[str, Any], setup: Setup) -> None:
    """Raise `Unsupported` if a server with these fields would never play such a round."""
    sampled = samples_drafts({**config, "rejection_sample_method": None})  # an early one takes either kind
    window = config.get("num_speculative_tokens", setup.window)
    if window != setup.window:
        raise Unsupported(f"`num_speculative_tokens` is {window}, and the case's window is {setup.window}")
    if sampled is not None and sampled != setup.has_q:
        kind = (
            "sampled drafts, so it takes a proposal with a q" if sampled else "no q, so it takes fixed drafts"
        )
        raise Unsupported(f"this `speculative_config` gives the verifier {kind}")
    if sampled and not setup.engine_noise:
        raise Unsupported("with this `draft_sample_method` the engine draws the drafts: add `noise: engine`")


def config_traits(config: Mapping[str, Any], fields_read: Collection[str], setup: Setup) -> dict[str, Any]:
    """Return the fields of `Traits` that follow from a user's `speculative_config`."""
    scale = config.get(_SCALE) or 1.0
    unmodelled = [name for name in config if not is_known(name)]
    if any(0 < kind.temperature * scale < _COLDEST for kind in setup.mix) and _SCALE in config:
        unmodelled.append(_SCALE)  # the engine raises such a temperature
    omissions = []
    if unread := [n for n in config if n not in (*SHAPING, *fields_read) and not is_harmless(n)]:
        what = f"The samplers don't read {', '.join(unread)} of `speculative_config`, so that isn't audited."
        omissions.append(Omission(kind="setting", cause="unsupported", what=what))
    return {"draft_temperature_scale": scale, "unmodelled": tuple(unmodelled), "omissions": tuple(omissions)}
