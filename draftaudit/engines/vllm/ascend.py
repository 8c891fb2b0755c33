"""Supplies what vllm-ascend's samplers ask of an Ascend device, of its Triton, and of their settings."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any
from unittest import mock

import torch
import triton
import triton.language as tl
from triton.runtime import KernelInterface

from draftaudit.backends.gpu_objects import Event, Stream
from draftaudit.cases.parsing.mistakes import unknown
from draftaudit.errors import InputError, Unsupported
from draftaudit.sources.source import Source
from draftaudit.verifiers.base import offered
from draftaudit.verifiers.shared import parameters_in_use
from draftaudit.verifiers.standins import Given
from draftaudit.verifiers.traits import Setup

PACKAGE = "vllm_ascend"
_CONFIG = f"{PACKAGE}.ascend_config"
_SECTION = "rejection_sampler_config"
_BLOCK = "enable_block_verify"
_SHORTEST_BLOCK = 3
_VECTOR_CORES = 48  # of an Atlas A2


@triton.jit
def _get_element(vector, index):  # type: ignore[no-untyped-def]
    chosen = tl.arange(0, vector.shape[0]) == index[0]
    return tl.sum(tl.where(chosen, vector, 0)).to(vector.dtype)


def _without_hints(launcher: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    """Return a launcher that drops `multibuffer`, an option that only Ascend's compiler takes."""

    def at(kernel: Any, grid: Any) -> Any:
        return lambda *arguments, multibuffer=None, **named: launcher(kernel, grid)(*arguments, **named)

    return at


class Ascend:
    def __init__(self, source: Source, options: Any) -> None:
        self._source, self._operators = source, options.operators
        for key in options.additional_config.keys() - {_SECTION}:
            raise InputError(f"The option `additional_config`: {unknown('key', key, [_SECTION])}")
        self._chosen = options.additional_config.get(_SECTION, {})
        self._config = Given("AscendConfig")
        source.excerpt(PACKAGE)
        source.excerpt(_CONFIG, "RejectionSamplerConfig")
        self._section = source.require(_CONFIG, "RejectionSamplerConfig")
        known = vars(self._section())
        if not isinstance(self._chosen, dict):
            raise InputError(f"The option `additional_config`: give {_SECTION} as a mapping.")
        for key in self._chosen.keys() - known:
            raise InputError(f"The option `additional_config`: {unknown('key', key, known)}")
        try:
            self._section(self._chosen)
        except ValueError as error:
            raise InputError(f"The option `additional_config`: {error}.") from None
        self.features = offered(block=_BLOCK in known)

    def stand_in_for_the_device(self) -> None:
        source = self._source
        source.stand_in(_CONFIG, get_ascend_config=lambda: self._config)
        source.stand_in("torch_npu")
        source.stand_in("vllm.distributed.parallel_state", get_tp_group=lambda: Given("tp_group"))
        source.stand_in(
            f"{PACKAGE}.ops.triton.triton_utils",
            get_element=_get_element,
            get_vectorcore_num=lambda: _VECTOR_CORES,
        )
        source.excerpt(f"{PACKAGE}.utils", "AscendDeviceType")
        source.stand_in(
            f"{PACKAGE}.utils",
            get_ascend_device_type=lambda: None,  # none of those with a compiled top-k and top-p
            is_310p=lambda: False,
            global_stream=Stream,
            npu_stream_switch=lambda stream: nullcontext(),
        )

    def serving(self, setup: Setup) -> Callable[[], AbstractContextManager[None]]:
        """Return a context in which the plug-in has this setup's settings, and finds its device."""
        block = setup.method == "block"
        if self._chosen.get(_BLOCK, block) != block:
            raise Unsupported(f"`{_BLOCK}` is {not block}, so there is no {setup.method} verification")
        if block and setup.window < _SHORTEST_BLOCK:
            raise Unsupported(f"vllm-ascend verifies no block of fewer than {_SHORTEST_BLOCK} drafts")
        config = Given(
            "AscendConfig",
            enable_reduce_sample=False,
            enable_async_exponential=False,
            rejection_sampler_config=self._section(self._chosen | {_BLOCK: block}),
        )
        device = Given("torch.npu", current_stream=Stream, Event=Event)

        @contextmanager
        def on_device() -> Iterator[None]:
            self._config = config
            with (
                mock.patch.object(torch, "npu", device, create=True),
                mock.patch.object(
                    KernelInterface, "__getitem__", _without_hints(KernelInterface.__getitem__)
                ),
            ):
                yield

        return on_device

    def not_run(self, setup: Setup) -> list[str]:
        layers = ["an Ascend device, with its compiler and arithmetic, and `enable_reduce_sample`"]
        if self._operators == "triton":
            layers.append("Triton-Ascend's get_element, in whose place a masked sum ran")
        if {"top_k", "top_p"} & set(parameters_in_use(setup)):
            layers.append("the compiled npu_top_k_top_p, in whose place the plug-in's torch code ran")
        return layers
