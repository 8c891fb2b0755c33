"""Lets SGLang start without a GPU, its CUDA libraries or its other processes."""

import os
import pkgutil
import sys
from importlib import import_module
from types import FrameType
from typing import Any

import orjson
import torch
from transformers import AutoConfig

from draftaudit.backends.gpu_objects import H100
from draftaudit.engines.sglang.loop import grammars, mailboxes, operators
from draftaudit.loop import blanks

_BLANK = (
    "aiohttp blake3 compressed_tensors fastapi flashinfer IPython openai openai_harmony "
    "partial_json_parser sentencepiece setproctitle sgl_kernel starlette tiktoken torchvision uvicorn "
    "uvloop vllm xgrammar xxhash zstandard sglang.srt.multimodal.exact_gpu_image_preprocess "
    "sglang.srt.entrypoints.v1_loads sglang.srt.layers.attention.mamba.mamba2_precompile"
)
_MODELS = ("dspark",)
_ON_CUDA = (
    "sglang.kernels.ops.sampling",
    "sglang.kernels.ops.speculative",
    "sglang.srt.layers.attention.hybrid_linear_attn_backend",
    "sglang.srt.layers.attention.linear",
    "sglang.srt.layers.attention.mamba",
    "sglang.srt.layers.sampling_renorm",
    "sglang.srt.managers.overlap_utils",
    "sglang.srt.model_executor.cuda_graph_config",
    "sglang.srt.model_executor.runner_backend_utils.weak_ref_tensor",
    "sglang.srt.sampling",
    "sglang.srt.speculative",
)
"""The modules that take the branches of an NVIDIA GPU. The other layers take torch code."""
_ASKS_FOR_OTHERS = "sglang.srt.runtime_context"


def import_engine() -> None:
    blanks.leave_blank(*_BLANK.split())
    blanks.leave_missing_blank("sglang")
    _allow_known_configs()
    _default_to_cuda()
    _run_operators_on_the_cpu()
    sys.modules["meteorjson"] = orjson  # which has the same interface
    vars(import_module("uvloop")).update(EventLoopPolicy=lambda: None)  # which asks asyncio for its own
    vars(import_module("fastapi")).update(HTTPException=ServerError)
    utilities = import_module("sglang.srt.utils")
    for module in (sys.modules[utilities.is_cuda.__module__], utilities):
        vars(module).update(is_cuda=_is_cuda, get_device_sm=_capability)
    # The engine's registry would import every model.
    models = (module.name for module in pkgutil.iter_modules(import_module("sglang.srt.models").__path__))
    os.environ["SGLANG_DISABLED_MODEL_ARCHS"] = ",".join(name for name in models if name not in _MODELS)
    operators.stand_in()
    grammars.stand_in()

    _replace("distributed.bootstrap", _resolve_backend=lambda *args, **kwargs: "gloo")
    # The KV pool takes its Triton kernels, which a graph can capture, and torch's for its CUDA C++.
    pools = import_module("sglang.srt.mem_cache.memory_pool")
    vars(pools).update(_is_cuda=True, can_use_store_cache=_nothing)
    _replace("managers.scheduler_components.ipc_channels", get_zmq_socket=mailboxes.open_mailbox)
    # The watchdog sends SIGQUIT to the parent process, and load snapshots go to shared memory.
    _replace("managers.scheduler", create_scheduler_watchdog=_nothing, create_load_snapshot_writer=_nothing)


def import_frontend() -> None:
    """Import the tokenizer manager and the detokenizer, which parsing a launch line doesn't need."""
    for module in ("tokenizer_manager", "detokenizer_manager"):
        _replace(f"managers.{module}", get_zmq_socket=mailboxes.open_mailbox)
    _replace("managers.tokenizer_manager", create_load_snapshot_reader=_nothing)


def leave_out_batch_invariance() -> None:
    """Keep the deterministic mode from replacing the layers' CUDA kernels, which the toys don't use."""
    _replace("batch_invariant_ops", enable_batch_invariant_mode=_nothing)


def _default_to_cuda() -> None:
    """Give the engine `torch.cuda` when it asks for the module of its accelerator, or of a tensor."""
    torch.get_device_module = lambda device=None: torch.cpu if device == "cpu" else torch.cuda  # type: ignore[assignment]


def _run_operators_on_the_cpu() -> None:
    """Let CPU tensors reach the Python functions that the engine registers as its operators for CUDA."""
    register = torch.library.Library.impl

    def for_the_cpu(library: Any, op_name: Any, fn: Any, dispatch_key: str = "", **more: Any) -> None:
        is_engines = library.ns == "sglang" and dispatch_key == "CUDA"
        register(library, op_name, fn, "CPU" if is_engines else dispatch_key, **more)

    torch.library.Library.impl = for_the_cpu  # type: ignore[method-assign, assignment]


def _allow_known_configs() -> None:
    """Let the engine register a model's config that the installed transformers has gained since."""
    register = AutoConfig.register
    AutoConfig.register = lambda name, config, exist_ok=True: register(name, config, exist_ok=True)


def _replace(module: str, **values: object) -> None:
    """Replace names in a module. If one has moved this fails, rather than let the real thing run."""
    found = import_module(f"sglang.srt.{module}")
    for name, value in values.items():
        getattr(found, name)
        setattr(found, name, value)


class ServerError(Exception):
    """Stands for FastAPI's `HTTPException`, with which the tokenizer manager gives a request up."""

    def __init__(self, status_code: int, detail: str = "") -> None:
        super().__init__(f"{detail} (status {int(status_code)})")


def _is_cuda() -> bool:
    return _sees_cuda(sys._getframe(1))


def _capability(*args: object) -> int:
    return 10 * H100.major + H100.minor if _sees_cuda(sys._getframe(1)) else 0


def _sees_cuda(asker: FrameType) -> bool:
    """Return whether the code of this frame is to take the branches of an NVIDIA GPU."""
    if asker.f_globals["__name__"] == _ASKS_FOR_OTHERS and asker.f_back:
        asker = asker.f_back
    return asker.f_globals["__name__"].startswith(_ON_CUDA) or "mamba" in asker.f_code.co_name


def _nothing(*args: object, **kwargs: object) -> None: ...
