"""Declares the adapters for vLLM's two model runners.

They go by what a source offers, since forks backport.
"""

from collections.abc import Mapping
from typing import Any, Literal

from draftaudit.cases import limits
from draftaudit.cases.engine import EngineSpec
from draftaudit.cases.fields import Part
from draftaudit.cases.parts import VaryingWindow
from draftaudit.cases.schema import Case
from draftaudit.verifiers.base import BaseAdapter

_FOLDER = "vllm/v1/worker/gpu/spec_decode"
SHAPING = ("num_speculative_tokens", "rejection_sample_method", "draft_sample_method")
"""The fields of `speculative_config` that decide what a round looks like."""


class RunnerOptions(Part):
    """Holds the options of both runners."""

    truncation: Literal["triton", "torch"] = "triton"
    """Which of the engine's implementations of top-k and top-p runs. On a GPU it serves with Triton's."""
    fp64_noise: bool = False
    """The engine's `use_fp64_gumbel`."""
    speculative_config: dict[str, Any] = {}
    """Fields of the engine's `SpeculativeConfig`, such as `rejection_sample_method`."""


def looks_drafts_up(config: Mapping[str, Any]) -> bool:
    return any(word in str(config.get("method")) for word in ("ngram", "suffix"))


def samples_drafts(config: Mapping[str, Any]) -> bool | None:
    """Return whether a `speculative_config` has its drafts sampled from q, or None if it doesn't say."""
    if looks_drafts_up(config) or config.get("draft_temperature_scale") == 0:
        return False
    if drafts := config.get("draft_sample_method"):
        return drafts != "greedy"
    return {"probabilistic": True, "strict": False}.get(str(config.get("rejection_sample_method")))


class _Runner(BaseAdapter):
    terms = {"the engine's drafts": "probabilistic drafts", "fixed drafts": "greedy drafts"}
    support_code = (
        "/envs.py",
        "/utils/",
        "/platforms/",
        "/config/",
        "/sampling_params",
        "/buffer_utils.py",
        "/model_executor/warmup/",
    )
    launched_by = f"{__name__}.launch:read_launch"

    @classmethod
    def shaped(cls, case: Case) -> Case:
        """Give the case the window and the drafts that its `speculative_config` sets.

        What can't be changed to match is refused later, by `platform.refuse_contradictions`.
        """
        config = case.verifier.options.get("speculative_config", {})
        changes: dict[str, object] = {}
        window = config.get("num_speculative_tokens")
        if isinstance(window, int) and 0 < window <= limits.WINDOW and not case.is_tree:
            least = {"min": min(case.window.min, window)} if isinstance(case.window, VaryingWindow) else {}
            changes["window"] = case.window.model_copy(update={"max": window} | least)
        if config.get("draft_sample_method") and samples_drafts(config) and case.has_q:
            changes["proposal"] = case.proposal.model_copy(update={"noise": "engine"})
        return case.model_copy(update=changes)


class Vllm(_Runner):
    class Options(RunnerOptions):
        entry: Literal["sampler", "kernel"] | None = "sampler"
        """Enter at `RejectionSampler`, or below it at the function that launches the kernels."""
        q: Literal["logits", "tempered-logits", "probabilities"] | None = None
        """What the kernel reads from the q cache. By default, what the source's draft sampler writes."""
        draft_sampler: Literal["speculator", "dspark", "dflash2"] = "speculator"
        """With `noise: engine`: the one that most speculators share, or one of these models' own."""
        split_batches: bool = False
        """Lower the engine's limit of 1 GB of logits, so that it verifies every batch in parts."""
        sampling_mask: bool = False
        """The engine's `return_sampling_mask`. Each mask must be the support that its token came from."""
        raw_logits: bool = False
        """Have the engine report logits in place of raw logprobs, as its `logprobs_mode` can."""

    markers = tuple(
        f"{_FOLDER}/{name}.py" for name in ("rejection_sampler_utils", "speculator", "rejection_sampler")
    )
    verified = tuple(f"vllm==0.{minor}.0" for minor in range(18, 37))
    title = "the V2 model runner"
    variants = {name: {"draft_sampler": name} for name in ("dspark", "dflash2")} | {
        "fp64": {"fp64_noise": True},
        "draft-temperature": {
            "speculative_config": {"draft_sample_method": "probabilistic", "draft_temperature_scale": 0.3}
        },
        "split": {"split_batches": True},
        "masks": {"sampling_mask": True},
        "logits": {"raw_logits": True},
        "fly": {
            "speculative_config": {
                "fly_window_size": 1,
                "fly_entropy_threshold": 0.5,
                "rejection_sample_method": "fly",
            }
        },
    }
    variant_cases = {
        "masks": ("standard-sampled-late-drafts",),
        "logits": ("standard-sampled-raw-logprobs",),
        "fly": ("standard-sampled-dead-ends",),  # FLy is lossy, except on drafts such as these
    }
    way_out = "the option `entry: kernel` in a suite"
    finds_renamed = True
    implemented_by = f"{__name__}.rounds:V2Adapter"

    @classmethod
    def fallback(cls, case: Case) -> tuple[str, EngineSpec] | None:
        options = cls.Options.model_validate(case.verifier.options)
        settings: dict[str, Any] = {"use_fp64_gumbel": True} if options.fp64_noise else {}
        if options.sampling_mask:  # the loop doesn't read the masks, but the tokens must still be right
            settings["return_sampling_mask"] = True
        if options.speculative_config:
            settings["speculative_config"] = options.speculative_config
        speculator = None if options.draft_sampler == "speculator" else options.draft_sampler
        return "vllm-engine", EngineSpec(speculator=speculator, settings=settings)


class VllmV1(_Runner):
    class Options(RunnerOptions):
        seeded: bool = False
        """Give every other request a generator of its own, as one with a seed has."""

    markers = ("vllm/v1/sample/rejection_sampler.py",)
    verified = tuple(f"vllm==0.{minor}.0" for minor in range(18, 34))
    title = "the V1 model runner"
    oldest = "vllm==0.9.0"
    finds_renamed = True
    rank = 1
    variants = {"seeded": {"seeded": True}}
    implemented_by = f"{__name__}.v1:V1Adapter"


class VllmPlugin(BaseAdapter):
    class Options(VllmV1.Options):
        operators: Literal["triton", "torch"] = "triton"
        """The plug-in's Triton kernels, or the torch code that it falls back on where Triton is missing."""
        additional_config: dict[str, Any] = {}
        """As in `vllm serve --additional-config`."""

    markers = VllmV1.markers
    verified = ("vllm-ascend==0.23.0",)
    title = "the V1 model runner's samplers"
    takes_plugin = True
    variants = {"torch": {"operators": "torch"}}
    implemented_by = f"{__name__}.plugin:PluginAdapter"
