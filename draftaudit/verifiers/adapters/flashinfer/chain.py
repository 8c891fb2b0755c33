"""Plays a round through FlashInfer's `chain_speculative_sampling`: its Python, launcher and kernel."""

import re
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from draftaudit.backends.ptx.extension import Extension
from draftaudit.backends.ptx.nvcc import BuildRecipe
from draftaudit.rounds import Outcome, Round
from draftaudit.sources.source import Source
from draftaudit.sources.toolkit import PinnedToolkit
from draftaudit.verifiers.adapters.flashinfer import Flashinfer
from draftaudit.verifiers.base import BASIC
from draftaudit.verifiers.cuda_code import exports, read_files, with_includes
from draftaudit.verifiers.parameters import APPLIED, apply_sampling
from draftaudit.verifiers.shared import draft_probabilities, left_alone, parameters_in_use
from draftaudit.verifiers.standins import Given
from draftaudit.verifiers.traits import Setup, Traits

_FUNCTION = "chain_speculative_sampling"
_FLAGS = ("-std=c++17", "-use_fast_math", "--expt-relaxed-constexpr", "-DNDEBUG")


class FlashinferAdapter(Flashinfer):
    supported_features = BASIC | APPLIED | {"unseeded"}

    def __init__(self, source: Source, options: Flashinfer.Options) -> None:
        super().__init__(source, options)
        self.generator = _PhiloxState()
        recipe = _recipe(source)
        self._launchers = Extension(lambda: recipe, PinnedToolkit())
        source.excerpt("flashinfer")
        source.excerpt("flashinfer.jit")
        source.stand_in(
            "flashinfer.jit.sampling",
            gen_sampling_module=lambda: Given("JitSpec", build_and_load=lambda: self._launchers),
        )
        source.stand_in("flashinfer.api_logging", flashinfer_api=_undecorated)
        source.stand_in("flashinfer.trace.templates.sampling", **{f"{_FUNCTION}_trace": None})
        source.stand_in(
            "flashinfer.utils",
            register_custom_op=_undecorated,
            register_fake_op=_undecorated,
            get_default_generators=lambda device: self.generator,
        )
        source.excerpt("flashinfer.sampling", _FUNCTION)
        self.verify = source.require("flashinfer.sampling", _FUNCTION, "draft_probs", "target_probs")

    def start(self, setup: Setup) -> "FlashinferVerifier":
        self._launchers.prebuild()
        return FlashinferVerifier(self, setup)


class FlashinferVerifier:
    def __init__(self, engine: FlashinferAdapter, setup: Setup) -> None:
        self._engine, self._setup = engine, setup
        # The offset then moves as FlashInfer moves it, so words that two rounds share would show.
        self._generator = _PhiloxState(int(torch.randint(2**62, ())))
        self._offsets: dict[int, int] = {}
        self.traits = Traits(
            keyed=False,
            applied_by=dict.fromkeys(parameters_in_use(setup), "draftaudit"),
            not_run=(
                f"the engine that calls {_FUNCTION}, and the seeds that it may pass",
                "FlashInfer's softmax, top-k and top-p",
                "FlashInfer's own copy of CUB, in whose place the compiler's ran",
            ),
        )

    def verify(self, round: Round) -> Outcome:
        # A round that is played again finds torch's generator as it was, and must find this one so too.
        moment = int(torch.randint(2**62, ()))
        self._generator.set_offset(self._offsets.setdefault(moment, self._generator.get_offset()))
        self._engine.generator = self._generator
        arguments = {
            "draft_probs": draft_probabilities(round).float().contiguous(),
            "draft_token_ids": round.draft_tokens.int().contiguous(),
            "target_probs": apply_sampling(round).softmax(-1).contiguous(),
        }
        with left_alone(self._setup, arguments):
            tokens, _, emitted = self._engine.verify(**arguments)
        return Outcome(tokens.long(), emitted.long() + 1)


class _PhiloxState:
    """Stands for torch's CUDA generator, which is a seed and an offset."""

    def __init__(self, seed: int = 0) -> None:
        self._seed, self._offset = seed, 0

    def initial_seed(self) -> int:
        return self._seed

    def get_offset(self) -> int:
        return self._offset

    def set_offset(self, offset: int) -> None:
        self._offset = offset

    def get_state(self) -> Tensor:
        return torch.tensor([self._seed, self._offset]).view(torch.uint8)

    def set_state(self, state: Tensor) -> None:
        self._seed, self._offset = state.view(torch.int64).tolist()


def _recipe(source: Source) -> BuildRecipe:
    """The file's other launchers are left out, since their hundreds of kernels take minutes to compile."""
    top = "flashinfer/data/" if source.has("flashinfer/data/csrc/sampling.cu") else ""
    unit, folders = f"{top}csrc/sampling.cu", (f"{top}include",)
    files = with_includes(source, read_files(source, [unit]), folders)
    others = re.compile(rf"^void (?!{_FUNCTION}\()\w+\([^;]*?\{{.*?^\}}", re.M | re.S)
    text = others.sub(lambda match: "\n" * match[0].count("\n"), files[unit].decode())
    files[unit] = f"{text}\n{exports([(_FUNCTION, _FUNCTION)])}".encode()
    return BuildRecipe("FlashInfer's sampling.cu", files, (unit,), folders, _FLAGS)


def _undecorated(function: Any = None, *_: Any, **__: Any) -> Callable[..., Any]:
    return function if callable(function) else lambda function: function
