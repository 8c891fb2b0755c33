"""The adapter for vLLM's V2 model runner. It goes by what the source offers, since forks backport."""

from typing import TYPE_CHECKING, Any, Literal

from draftaudit.cases.fields import Part
from draftaudit.sources.source import Source
from draftaudit.verifiers.base import BaseAdapter
from draftaudit.verifiers.traits import Setup

if TYPE_CHECKING:
    from draftaudit.verifiers.protocol import Verifier

_FOLDER = "vllm/v1/worker/gpu/spec_decode"


class RunnerOptions(Part):
    """The options of both runners."""

    truncation: Literal["triton", "torch"] = "torch"
    """Which of the engine's implementations of top-k and top-p runs. The Triton kernel's top-p is inexact
    with or without speculation, so by default it doesn't count against the verifier."""
    fp64_noise: bool = False
    """The engine's `use_fp64_gumbel`."""
    speculative_config: dict[str, Any] = {}
    """Fields of the engine's `SpeculativeConfig`, such as `rejection_sample_method`."""


class Vllm(BaseAdapter):
    class Options(RunnerOptions):
        entry: Literal["sampler", "kernel"] | None = None
        """Enter at `RejectionSampler`, or below it at the function that launches the kernels. By default,
        as high as the source has files for."""
        q: Literal["logits", "tempered-logits", "probabilities"] | None = None
        """What the kernel reads from the q cache. By default, what the source's draft sampler writes."""

    markers = (f"{_FOLDER}/rejection_sampler_utils.py", f"{_FOLDER}/rejection_sampler.py")
    verified = tuple(f"vllm==0.{minor}.0" for minor in range(18, 36))

    def __init__(self, source: Source, options: Options) -> None:
        from draftaudit.verifiers.adapters._vllm_engine import V2Runner

        super().__init__(source, options)
        self._engine = V2Runner(source, options)

    def start(self, setup: Setup) -> "Verifier":
        from draftaudit.verifiers.adapters._vllm import VllmVerifier

        return VllmVerifier(self._engine, setup)


ADAPTER = Vllm
