"""Has the installed transformers load a case's two checkpoints, and generate with one assisting the other."""

import tempfile
from itertools import cycle
from pathlib import Path
from typing import Any

import torch
import transformers

from draftaudit.cases.sampling import Parameters
from draftaudit.cases.schema import Case
from draftaudit.engines.transformers import TransformersGenerate
from draftaudit.errors import Unsupported
from draftaudit.models.checkpoints import Checkpoint, draft_checkpoint, prompt_tokens, target_checkpoint
from draftaudit.sources.source import Source
from draftaudit.verifiers.base import BASIC
from draftaudit.verifiers.order import order_notes
from draftaudit.verifiers.protocol import Generated
from draftaudit.verifiers.shared import parameters_in_use
from draftaudit.verifiers.traits import Traits

_LABEL = f"transformers {transformers.__version__}"


class AssistedGeneration(TransformersGenerate):
    supported_features = BASIC | {"greedy", "engine_noise", "repetition_penalty", "min_p", "top_k", "top_p"}
    sampling_order = ("repetition_penalty", "temperature", "top_k", "top_p", "min_p")

    def __init__(self, source: Source, options: TransformersGenerate.Options) -> None:
        super().__init__(source, options)
        self._lossy = (
            {"assistant_ensemble_weight": options.ensemble_weight} if options.ensemble_weight else {}
        )
        self._models: dict[tuple[str, str], Any] = {}

    def describe(self, case: Case) -> Traits:
        draft_checkpoint(case)
        if not all(hasattr(transformers.GenerationConfig(), name) for name in self._lossy):
            raise Unsupported(f"{_LABEL} has no assistant_ensemble_weight")
        return Traits(
            keyed=False,
            applied_by=dict.fromkeys(parameters_in_use(case), "transformers' logits processors"),
            not_run=("attention, which adds nothing in these models, so a fault of the cache can't show",),
            notes=(f"The engine is the installed {_LABEL}.", *order_notes(self.sampling_order, case.mix)),
        )

    def generate(self, case: Case, seeds: list[int]) -> Generated:
        target = self._model("target", target_checkpoint(case))
        assistant = self._model("draft", draft_checkpoint(case))
        # As keywords of `generate`, these would be ignored.
        assistant.generation_config.update(
            num_assistant_tokens=case.window.max,
            num_assistant_tokens_schedule="constant",
            assistant_confidence_threshold=0.0,
        )
        prompt = torch.tensor([prompt_tokens(case)])
        wanted = case.length + 1  # the engine never drafts the last token
        passes: list[int] = []  # the number of tokens in each forward pass of the target
        hook = target.get_input_embeddings().register_forward_hook(
            lambda _, tokens, __: passes.append(tokens[0].shape[1])
        )
        trials = []
        with hook, torch.random.fork_rng(devices=()):
            for seed, kind in zip(seeds, cycle(case.mix)):
                torch.default_generator.manual_seed(seed % 2**64)
                settings = _settings(kind) | self._lossy | {"attention_mask": torch.ones_like(prompt)}
                output = target.generate(prompt, assistant_model=assistant, max_new_tokens=wanted, **settings)
                trials.append(output[0, prompt.shape[1] :])
        # Besides its drafts, a pass reads the prompt or the last token. Besides those accepted, it gives one.
        drafted = sum(passes) - len(passes) - len(seeds) * (prompt.shape[1] - 1)
        accepted = sum(map(len, trials)) - len(passes)
        return Generated(torch.stack(trials)[:, : case.length], drafted, accepted, len(passes))

    def _model(self, role: str, checkpoint: Checkpoint) -> Any:
        """Load a checkpoint from the same files that `export` writes."""
        key = (role, f"{checkpoint.name} {checkpoint.logits.dtype}")
        if key not in self._models:
            transformers.logging.disable_progress_bar()
            with tempfile.TemporaryDirectory() as folder:
                checkpoint.write_folder(Path(folder))
                self._models[key] = transformers.AutoModelForCausalLM.from_pretrained(
                    folder, dtype=checkpoint.logits.dtype, local_files_only=True
                )
        return self._models[key]


def _settings(kind: Parameters) -> dict[str, Any]:
    settings: dict[str, Any] = {"repetition_penalty": kind.repetition_penalty, "do_sample": False}
    if kind.temperature:
        # Left out, top_k would be 50.
        cuts = {"top_k": kind.top_k, "top_p": kind.top_p, "min_p": kind.min_p or None}
        settings |= {"do_sample": True, "temperature": kind.temperature, **cuts}
    return settings
