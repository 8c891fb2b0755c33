"""Writes a case's drafter in its released format, with what an engine needs to stand in for its target."""

import hashlib
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor

from draftaudit.cases.schema import Case
from draftaudit.drafters import checkpoint
from draftaudit.drafters.building import DrafterSpec, build
from draftaudit.drafters.flashmap import FlashMap
from draftaudit.drafters.flashmap.vocabulary import save_ranking
from draftaudit.storage import cached_folder
from draftaudit.toy.chain import as_served, build_chain


class ExportedTarget(NamedTuple):
    """Holds a Markov target. A context is the latest tokens, the oldest first, read as a number."""

    logits: Tensor  # [contexts, V]
    features: Tensor  # [contexts, layers * H]: the outputs of `layers`
    layers: Tensor
    embedding: Tensor  # [V, H]
    head: Tensor  # [V, H]


class Export(NamedTuple):
    folder: Path

    @property
    def drafter(self) -> Path:
        return self.folder / "drafter"

    @property
    def calibration(self) -> Path:
        """The path of the confidence head's calibration, which exists only if the drafter has one."""
        return self.folder / "calibration.json"

    def target(self) -> ExportedTarget:
        return ExportedTarget(**checkpoint.read_tensors(self.folder / "target.safetensors"))


def export(case: Case, spec: DrafterSpec) -> Export:
    """Write the drafter and its target into the cache, under a name that only equal exports share."""
    with torch.inference_mode(False):  # it may have to be fitted
        model, view, calibration, vocabulary, _ = build(case, spec, "cpu")
    logits = torch.from_numpy(as_served(build_chain(case).logits, case)).float()
    target = ExportedTarget(logits, view.features, torch.tensor(model.config.target_layer_ids), *view.weights)
    drafted = vocabulary.ids.tolist() if vocabulary else []
    key = hashlib.sha256(Path(__file__).read_bytes() + repr((model.config, calibration, drafted)).encode())
    for tensor in (*target, *model.parameters()):
        key.update(tensor.numpy().tobytes())

    def write(folder: Path) -> None:
        result = Export(folder)
        checkpoint.write_tensors(folder / "target.safetensors", target._asdict())
        if calibration:
            calibration.save(result.calibration)
        if vocabulary:
            save_ranking(result.drafter, vocabulary.ids.bincount(minlength=vocabulary.total))
        if isinstance(model, FlashMap):
            model.save(result.drafter, len(drafted))
        else:
            model.save(result.drafter)

    return Export(cached_folder("exports", key.hexdigest()[:32], write))
