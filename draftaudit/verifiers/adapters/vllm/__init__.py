"""The adapters for vLLM's two model runners. They go by what a source offers, since forks backport."""

from typing import Any, Literal

from draftaudit.cases.fields import Part
from draftaudit.verifiers.base import BaseAdapter

_FOLDER = "vllm/v1/worker/gpu/spec_decode"
_TERMS = {"the engine's drafts": "probabilistic drafts", "fixed drafts": "greedy drafts"}


class RunnerOptions(Part):
    """The options of both runners."""

    truncation: Literal["triton", "torch"] = "triton"
    """Which of the engine's implementations of top-k and top-p runs. On a GPU it serves with Triton's."""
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
        draft_sampler: Literal["speculator", "dspark", "dflash2"] = "speculator"
        """With `noise: engine`: the one that most speculators share, or one of these models' own."""

    markers = (f"{_FOLDER}/rejection_sampler_utils.py", f"{_FOLDER}/rejection_sampler.py")
    verified = tuple(f"vllm==0.{minor}.0" for minor in range(18, 36))
    title, terms = "the V2 model runner", _TERMS
    variants = {name: {"draft_sampler": name} for name in ("dspark", "dflash2")}
    implemented_by = f"{__name__}.v2:V2Adapter"


class VllmV1(BaseAdapter):
    class Options(RunnerOptions):
        seeded: bool = False
        """Give every other request a generator of its own, as one with a seed has."""

    markers = ("vllm/v1/sample/rejection_sampler.py",)
    verified = tuple(f"vllm==0.{minor}.0" for minor in range(18, 34))
    title, terms = "the V1 model runner", _TERMS
    rank = 1
    variants = {"seeded": {"seeded": True}}
    implemented_by = f"{__name__}.v1:V1Adapter"
