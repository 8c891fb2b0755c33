"""Builds the drafter that a case describes, with weights that are seeded, fitted or read from a folder."""

import hashlib
from pathlib import Path
from typing import NamedTuple

import torch

from draftaudit.cases.drafters import DSparkProposal, FlashMapProposal, ScheduledWindow
from draftaudit.cases.schema import Case
from draftaudit.drafters import checkpoint, distil
from draftaudit.drafters.distil import Distiller, TrainingSetup
from draftaudit.drafters.dspark import Calibration, DSpark, DSparkConfig
from draftaudit.drafters.flashmap import DraftVocabulary, FlashMap, FlashMapConfig, NoiseBank
from draftaudit.drafters.flashmap.vocabulary import save_ranking
from draftaudit.drafters.target_view import TargetView, model_of, view_of
from draftaudit.errors import InputError
from draftaudit.models.enumeration import randomise
from draftaudit.storage import cached_folder

CALIBRATION = "calibration.json"
_LONGEST_TRAINED = 16

DrafterSpec = DSparkProposal | FlashMapProposal


class BuiltDrafter(NamedTuple):
    """Holds a drafter on a device, in float32, with all that is the same for every chunk."""

    model: DSpark | FlashMap
    view: TargetView
    calibration: Calibration | None = None
    vocabulary: DraftVocabulary | None = None
    bank: NoiseBank | None = None


class FitResult(NamedTuple):
    """Holds the accepted drafts per round at temperature 1, before and after fitting."""

    before: float
    after: float
    calibration: Calibration | None


def build(case: Case, spec: DrafterSpec, device: str) -> BuiltDrafter:
    folder = spec.checkpoint or (_cached_fit(case, spec) if spec.fit else None)
    model = _load(case, spec, folder) if folder else _seeded(case, spec)
    with checkpoint.about(folder / checkpoint.CONFIG if folder else Path(spec.kind)):
        view = _view(case, spec, model)
    built = BuiltDrafter(model.to(device, torch.float32), view.to(device))
    if isinstance(spec, DSparkProposal):
        path = spec.calibration or (folder / CALIBRATION if folder and spec.fit else None)
        return built._replace(calibration=Calibration.load(path, case.window.max) if path else None)

    tokens, size = case.target.tokens, spec.draft_vocab_size
    if 0 < size < tokens and folder:
        built = built._replace(vocabulary=DraftVocabulary.load(folder, size, tokens, device))
    elif 0 < size < tokens:
        ranking = _distiller(case, spec, model, view).count_tokens().argsort(descending=True, stable=True)
        built = built._replace(vocabulary=DraftVocabulary.most_frequent(ranking.to(device), size, tokens))
    if spec.bank and isinstance(model, FlashMap):
        bank = NoiseBank(
            built.view.weights.embedding, model.config.grid(spec.jumps), **spec.bank.model_dump()
        )
        built = built._replace(bank=bank)
    return built


def fit(case: Case, spec: DrafterSpec, steps: int, folder: Path) -> FitResult:
    """Distil the case's seeded drafter on its target, and write it to `folder` as a checkpoint."""
    model = _seeded(case, spec)
    distiller = _distiller(case, spec, model, _view(case, spec, model))
    before, _ = distiller.evaluate()
    distiller.train(steps)
    after, calibration = distiller.evaluate()
    if calibration:
        calibration.save(folder / CALIBRATION)
    else:
        save_ranking(folder, distiller.count_tokens())
    model.save(folder)
    return FitResult(before, after, calibration)


def prompt_rows(case: Case, spec: DrafterSpec) -> int:
    return min(spec.context, case.prompt.position)


def _cached_fit(case: Case, spec: DrafterSpec) -> Path:
    """Return the folder of the fitted drafter. It is made once, so that all workers share its weights."""
    model = _seeded(case, spec)
    view = _view(case, spec, model)
    key = hashlib.sha256(Path(distil.__file__).read_bytes())
    key.update(repr((model.config, _training(case, spec), view.first, spec.seed, spec.fit)).encode())
    for tensor in (view.law, view.successor, view.features, *view.weights, *model.parameters()):
        key.update(tensor.numpy().tobytes())
    return cached_folder("fits", key.hexdigest()[:32], lambda folder: fit(case, spec, spec.fit, folder))


def _load(case: Case, spec: DrafterSpec, folder: Path) -> DSpark | FlashMap:
    return (
        DSpark.load(folder, case.window.max + 1)
        if isinstance(spec, DSparkProposal)
        else FlashMap.load(folder)
    )


def _seeded(case: Case, spec: DrafterSpec) -> DSpark | FlashMap:
    target = model_of(case)
    depth, target_width = (
        target.hidden.shape[1:] if target else (3, getattr(spec, "target_width", None) or spec.width)
    )
    width = target_width if isinstance(spec, DSparkProposal) else spec.width
    shape = {
        "vocab_size": case.target.tokens,
        "block_size": getattr(spec, "block", None) or case.window.max,
        "target_layer_ids": sorted({0, max(depth - 2, 0)}),
        "hidden_size": width,
        "intermediate_size": 2 * width,
        "num_hidden_layers": spec.layers,
        "num_attention_heads": 2,
    }
    model: DSpark | FlashMap
    if isinstance(spec, DSparkProposal):
        heads = {"num_key_value_heads": 1, "markov_head_type": spec.head, "markov_rank": spec.rank}
        block = {"mask_token_id": case.target.tokens - 1, "sample_from_anchor": spec.sample_from_anchor}
        model = DSpark(DSparkConfig.parse(shape | heads | block))
    else:
        flow = {
            "target_hidden_size": target_width,
            "cond_dim": 8,
            "time_embed_dim": 8,
            "num_steps": spec.jumps or 1,
        }
        model = FlashMap(FlashMapConfig.model_validate(shape | flow))
    return randomise(model, spec.seed)


def _view(case: Case, spec: DrafterSpec, model: DSpark | FlashMap) -> TargetView:
    """Return the case's target as this drafter sees it, or raise `InputError` if they don't fit."""
    config, target = model.config, model_of(case)
    if config.vocab_size != case.target.tokens:
        raise InputError(
            f"vocab_size is {config.vocab_size}, and the target has {case.target.tokens} tokens."
        )
    if isinstance(config, DSparkConfig):
        reads_confidence = isinstance(case.window, ScheduledWindow) and not case.window.confidence
        if reads_confidence and not config.enable_confidence_head:
            raise InputError("enable_confidence_head is false, and the window reads confidences.")
        return view_of(case, config.hidden_size, config.target_layer_ids)
    config.grid(getattr(spec, "jumps", None))
    if config.block_size < case.window.max:
        raise InputError(f"block_size is {config.block_size}, and the window takes {case.window.max} drafts.")
    if target and max(config.target_layer_ids) >= (last := target.hidden.shape[1] - 1):
        raise InputError(f"target_layer_ids must be below the target's last layer, {last}.")
    return view_of(case, config.target_hidden_size, config.target_layer_ids)


def _training(case: Case, spec: DrafterSpec) -> TrainingSetup:
    return TrainingSetup(
        case.prompt.token, prompt_rows(case, spec), spec.context, min(case.length, _LONGEST_TRAINED)
    )


def _distiller(case: Case, spec: DrafterSpec, model: DSpark | FlashMap, view: TargetView) -> Distiller:
    return Distiller(model, view, _training(case, spec), spec.seed)
