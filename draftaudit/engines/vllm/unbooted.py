"""Makes the V2 runner's parts for a source that can't boot here, such as a fork under another name.

It knows today's constructors by heart, and a config's fields by the defaults that the source declares.
"""

from collections.abc import Mapping
from typing import Any

import torch

from draftaudit.backends.pretend_gpu import engine_device
from draftaudit.engines.vllm import RunnerOptions
from draftaudit.engines.vllm.runner import Shape
from draftaudit.engines.vllm.settings import declared
from draftaudit.errors import Misfit
from draftaudit.sources.source import Source
from draftaudit.verifiers.standins import Given, by_name, path_of

_RUNNER = "vllm.v1.worker.gpu"
_CLASSES = {
    "req_states": ("states", "RequestState"),
    "sampler": ("sample.sampler", "Sampler"),
    "rejection_sampler": ("spec_decode.rejection_sampler", "RejectionSampler"),
    "structured_outputs_worker": ("structured_outputs", "StructuredOutputsWorker"),
}
_OFF_BY_DEFAULT = (
    "use_local_argmax_reduction",
    "draft_watermarker",
    "acceptance_estimator",
    "_d2t_scatter_index",
)


class DeclaredConfig(Given):
    """Stands for a `SpeculativeConfig` with the given fields, and the source's defaults for the rest."""

    def __init__(self, source: Source, chosen: Mapping[str, Any], fields_read: set[str]) -> None:
        defaults = {name: field.default for name, field in declared(source, "SpeculativeConfig").items()}
        super().__init__("SpeculativeConfig", _values=defaults | dict(chosen), _read=fields_read)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") or name not in self._values:
            return super().__getattr__(name)
        self._read.add(name)
        return vars(self).setdefault(name, self._values[name])


class UnbootedRunner:
    """Stands for a `BootedRunner`, with the constructors' arguments that recent releases take."""

    def __init__(self, source: Source, options: RunnerOptions) -> None:
        self._source, self._options = source, options
        self.fields_read: set[str] = set()

    def part_class(self, part: str) -> Any:
        module, name = _CLASSES[part]
        return self._source.require(f"{_RUNNER}.{module}", name)

    def imported(self, name: str) -> Any:
        return self._source.require(f"{_RUNNER}.input_batch", name)

    def q_cache_class(self) -> Any:
        home = f"{_RUNNER}.spec_decode.draft_logits"
        return self._source.require(home, "DraftLogitsCache") if self._source.has(path_of(home)) else None

    def arguments(self, part: str, shape: Shape, device: str, parts: Mapping[str, Any]) -> dict[str, Any]:
        chosen = {"num_speculative_tokens": shape.window, "rejection_sample_method": shape.method}
        speculative = DeclaredConfig(
            self._source, self._options.speculative_config | chosen, self.fields_read
        )
        configs = {"reasoning_config": _reasoning_config(shape), "speculative_config": speculative}
        offers = {
            **parts,
            **configs,
            **dict.fromkeys(
                ("vllm_config", f"{self._source.spelt('vllm')}_config"), Given("VllmConfig", **configs)
            ),
            "spec_config": speculative,
            "device": engine_device(device),
            "max_num_reqs": shape.slots,
            "vocab_size": shape.vocabulary,
            "max_model_len": shape.context,
            **dict.fromkeys(("max_num_batched_tokens", "max_num_logits"), shape.tokens),
            "num_speculative_steps": shape.window,
            **dict.fromkeys(("num_speculative_tokens", "mask_stride"), shape.window + 1),
            "num_bonus_tokens": 1,
            "model_dtype": getattr(torch, shape.dtype),
            "cache_draft_logits": False,
            "logprobs_mode": f"{shape.logprobs}_logprobs",
            "use_fp64_gumbel": self._options.fp64_noise,
            "use_strict_rejection_sampling": shape.method == "strict",
        }
        return by_name(self.part_class(part), offers).keywords

    def speculator_attribute(self, name: str, shape: Shape) -> Any:
        if name not in _OFF_BY_DEFAULT:
            raise Misfit(f"The engine reads its speculator's {name}, which the adapter doesn't supply.")
        return None


def _reasoning_config(shape: Shape) -> Given | None:
    if not shape.thinking_markers:
        return None
    start, end = map(list, shape.thinking_markers)
    ends = dict.fromkeys(("reasoning_end_token_ids", "natural_reasoning_end_token_ids"), end)
    return Given("ReasoningConfig", enabled=True, reasoning_start_token_ids=start, **ends)
