"""What vLLM's sampling code asks of the rest of vLLM, for both of its runners."""

import ast
import logging
import re
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from functools import lru_cache, partial
from typing import Any

import torch
import triton
import triton.language as tl
from triton.language.extra import libdevice

from draftaudit.backends.gpu_objects import H100
from draftaudit.cases.parsing.mistakes import shown
from draftaudit.engines.vllm import SHAPING, samples_drafts
from draftaudit.errors import SourceError, Unsupported
from draftaudit.sources.source import Source
from draftaudit.verifiers.standins import Given
from draftaudit.verifiers.traits import Setup

TRUNCATION = "vllm.v1.sample.ops.topk_topp_sampler"
SAMPLING_PARAMS = "vllm/sampling_params.py"
SPECULATIVE_CONFIG = "vllm/config/speculative.py"
_TRUNCATION_KERNEL = "vllm/v1/sample/ops/topk_topp_triton.py"
_CAPABILITY = 10 * H100.major + H100.minor


class _Logger(logging.LoggerAdapter):
    """vLLM's own module for this would reconfigure the logging of the whole process."""

    def __init__(self, name: str) -> None:
        super().__init__(logging.getLogger(name))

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
    source.excerpt("vllm")  # it changes the environment and patches torch
    source.excerpt("vllm.platforms", "CpuArchEnum")
    source.excerpt("vllm.platforms.interface", "CpuArchEnum")
    source.excerpt("vllm.config.compilation", "CUDAGraphMode")
    source.stand_in("vllm.logger", init_logger=_Logger, logger=_Logger("vllm"))
    answers = dict.fromkeys(("is_cuda", "is_cuda_alike"), True)
    answers |= dict.fromkeys(("is_cpu", "is_rocm", "is_tpu", "is_xpu", "is_out_of_tree"), False)
    questions = {name: partial(bool, answer) for name, answer in answers.items()}
    platform = Given(
        "current_platform",
        **questions,
        has_device_capability=lambda capability, device_id=0: _number(capability) <= _CAPABILITY,
        is_device_capability=lambda capability, device_id=0: _number(capability) == _CAPABILITY,
        is_device_capability_family=lambda capability, device_id=0: capability // 10 == _CAPABILITY // 10,
        simple_compile_backend="eager",
    )
    source.stand_in("vllm.platforms", current_platform=platform)
    source.stand_in("vllm.envs", VLLM_USE_FLASHINFER_SAMPLER=False)
    if source.has("vllm/envs.py"):
        source.module("vllm.envs")
    source.excerpt("vllm.utils.torch_utils", "make_tensor_with_pad")
    source.stand_in("vllm.utils.torch_utils", async_tensor_h2d=_to_device, PIN_MEMORY=False)
    source.stand_in(
        "vllm.utils.platform_utils",
        num_compute_units=lambda device=None: H100.multi_processor_count,
        is_pin_memory_available=lambda: False,
    )
    if not source.has("vllm/utils/platform_utils.py"):
        _stand_in_for_undivided_modules(source)
    source.stand_in(
        TRUNCATION,
        HAS_TRITON=truncation == "triton",
        flashinfer_sampler_supported=lambda: False,
        xpu_sampler_supported=lambda: False,
    )
    source.excerpt("vllm.config.model", "PROCESSED_LOGPROBS_MODES")
    constants = declared(source, SAMPLING_PARAMS).items()
    source.stand_in("vllm.sampling_params", **{name: value for name, value in constants if value is not None})


def _stand_in_for_undivided_modules(source: Source) -> None:
    """Early releases keep all their helpers in one module, and nearly all their settings in another."""
    source.excerpt("vllm.utils", "make_tensor_with_pad")
    source.stand_in("vllm.utils", is_pin_memory_available=lambda: False, async_tensor_h2d=_to_device)
    source.excerpt("vllm.config", "LogprobsMode")
    source.excerpt("vllm.config.model", "LogprobsMode")
    source.stand_in("flashinfer")  # even where it is installed, so that every machine runs the same code


def truncation_not_run(truncation: str, used: Collection[str]) -> list[str]:
    replaced = truncation == "torch" and ("top_k" in used or "top_p" in used)
    return ["the Triton kernel for top-k and top-p, in whose place the engine's torch code ran"] * replaced


def speculative_config(source: Source, caller: str, chosen: Mapping[str, Any]) -> dict[str, Any]:
    """The fields of the engine's `SpeculativeConfig`. `caller` is the file that reads them."""
    config = declared(source, SPECULATIVE_CONFIG, "SpeculativeConfig")
    for key, value in chosen.items():
        if key not in config:
            raise SourceError(f"The SpeculativeConfig of {source.label} has no field {shown(key)}.")
        if key == "rejection_sample_method" and str(value) not in (known := methods(source, caller)):
            raise SourceError(
                f"{source.label} has no {key} {shown(value)}. It has: {', '.join(sorted(known))}."
            )
    return config | dict(chosen)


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


def idle_fields(config: Mapping[str, Any], code: str) -> list[str]:
    """Those that neither shape the case nor are read by the rejection sampler, whose code this is."""
    return [name for name in config if name not in SHAPING and not re.search(rf"config\.{name}\b", code)]


def config_notes(source: Source, config: Mapping[str, Any]) -> tuple[str, ...]:
    callers = (path for path in list(source.files) if path.endswith("rejection_sampler.py"))
    idle = idle_fields(config, "".join(map(source.read, callers)))
    said = f"The verifier doesn't read {', '.join(idle)} of `speculative_config`, so that isn't audited."
    return (said,) * bool(idle)


def methods(source: Source, caller: str) -> set[str]:
    """The values of `rejection_sample_method` that the code in the file `caller` knows."""
    text = source.read(caller)
    known = set(re.findall(r"""method *== *["'](\w+)""", text))
    known |= set(re.findall(r"""["'](block)["']""", text))  # however it is tested, or it would go unaudited
    is_early = "strict" in known or "use_strict_rejection_sampling" in text
    return known | ({"strict", "probabilistic"} if is_early else {"standard"})


def tests_for_dead_rows(text: str) -> bool:
    return bool(re.search(r"draft_(sampled|token)\w* *(>=|<) *0", text))


def _number(capability: int | tuple[int, int]) -> int:
    return capability if isinstance(capability, int) else 10 * capability[0] + capability[1]


def _to_device(
    data: Any, device: Any = None, dtype: torch.dtype | None = None, out: Any = None, **older: Any
) -> torch.Tensor:
    if out is not None:
        return out.copy_(torch.as_tensor(data))
    return torch.as_tensor(data, dtype=dtype, device=older.get("target_device", device))


def declared(source: Source, path: str, owner: str | None = None) -> dict[str, Any]:
    """The constants of a module that is too entangled to import, or the defaults of its class `owner`.

    A value that isn't a literal counts as None. A private field also stands for its public property.
    """
    values = {}
    for node in body_of(source.read(path), path, owner) if source.has(path) else []:
        match node:
            case ast.AnnAssign(ast.Name(name), value=value) | ast.Assign([ast.Name(name)], value):
                values[name.lstrip("_")] = _literal(value)
    return values


def body_of(text: str, path: str, owner: str | None) -> list[ast.stmt]:
    """The statements of a module, or of its class `owner`."""
    body = _parsed(text, path)
    if not owner:
        return body
    return next((node.body for node in body if isinstance(node, ast.ClassDef) and node.name == owner), [])


@lru_cache(maxsize=2)
def _parsed(text: str, path: str) -> list[ast.stmt]:
    try:
        return ast.parse(text).body
    except SyntaxError as error:
        raise SourceError(f"Can't read {path}:{error.lineno}: {error.msg}") from None


def _literal(value: ast.expr | None) -> Any:
    if isinstance(value, ast.Call):
        value = next((keyword.value for keyword in value.keywords if keyword.arg == "default"), None)
    with suppress(ValueError):
        return value and ast.literal_eval(value)
    return None
