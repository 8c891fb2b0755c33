"""Lets SGLang start without a GPU, its CUDA libraries or its other processes."""

import os
import pickle
import pkgutil
import sys
from collections import defaultdict, deque
from importlib import import_module
from typing import Any

import orjson
import zmq
from transformers import AutoConfig

from draftaudit.backends.gpu_objects import H100
from draftaudit.engines.sglang.loop import grammars, operators
from draftaudit.loop import blanks

_BLANK = (
    "aiohttp blake3 compressed_tensors fastapi flashinfer IPython openai openai_harmony "
    "partial_json_parser sentencepiece setproctitle sgl_kernel starlette tiktoken torchvision uvicorn "
    "uvloop vllm xgrammar xxhash zstandard sglang.srt.multimodal.exact_gpu_image_preprocess "
    "sglang.srt.entrypoints.v1_loads"
)
_MODELS = ("dspark",)
_ON_CUDA = (
    "sglang.kernels.ops.sampling",
    "sglang.kernels.ops.speculative",
    "sglang.srt.layers.sampling_renorm",
    "sglang.srt.managers.overlap_utils",
    "sglang.srt.sampling",
    "sglang.srt.speculative",
)
"""The modules that take the branches of an NVIDIA GPU. The layers see no GPU, so they take torch code."""


class Mailbox:
    """Stands for a ZeroMQ socket."""

    def __init__(self) -> None:
        self.messages: deque[bytes] = deque()

    def send(self, message: bytes, flags: int = 0) -> None:
        self.messages.append(message)

    def recv(self, flags: int = 0) -> bytes:
        if not self.messages:
            raise zmq.Again
        return self.messages.popleft()

    def send_pyobj(self, item: object, flags: int = 0, protocol: int | None = None) -> None:
        self.send(pickle.dumps(item, protocol))

    def recv_pyobj(self, flags: int = 0) -> Any:
        return pickle.loads(self.recv())


mailboxes: defaultdict[str, Mailbox] = defaultdict(Mailbox)
"""The stand-ins for the engine's sockets, by their addresses."""


def import_engine() -> None:
    blanks.leave_blank(*_BLANK.split())
    blanks.leave_missing_blank("sglang")
    _allow_known_configs()
    sys.modules["meteorjson"] = orjson  # which has the same interface
    vars(import_module("uvloop")).update(EventLoopPolicy=lambda: None)  # which asks asyncio for its own
    utilities = import_module("sglang.srt.utils")
    for module in (sys.modules[utilities.is_cuda.__module__], utilities):
        vars(module).update(is_cuda=_is_cuda, get_device_sm=_capability)
    # The engine's registry would import every model.
    models = (module.name for module in pkgutil.iter_modules(import_module("sglang.srt.models").__path__))
    os.environ["SGLANG_DISABLED_MODEL_ARCHS"] = ",".join(name for name in models if name not in _MODELS)
    operators.stand_in()
    grammars.stand_in()

    _replace("distributed.bootstrap", _resolve_backend=lambda *args, **kwargs: "gloo")
    _replace(
        "managers.scheduler_components.ipc_channels",
        get_zmq_socket=lambda context, kind, endpoint, *args, **kwargs: mailboxes[endpoint],
    )
    # The watchdog sends SIGQUIT to the parent process, and load snapshots go to shared memory.
    _replace("managers.scheduler", create_scheduler_watchdog=_nothing, create_load_snapshot_writer=_nothing)


def leave_out_batch_invariance() -> None:
    """Keep the deterministic mode from replacing the layers' CUDA kernels, which the toys don't use."""
    _replace("batch_invariant_ops", enable_batch_invariant_mode=_nothing)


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


def _is_cuda() -> bool:
    return sys._getframe(1).f_globals["__name__"].startswith(_ON_CUDA)


def _capability(*args: object) -> int:
    return 10 * H100.major + H100.minor if sys._getframe(1).f_globals["__name__"].startswith(_ON_CUDA) else 0


def _nothing(*args: object, **kwargs: object) -> None: ...
