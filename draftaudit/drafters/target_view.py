"""Presents a case's target as a drafter sees it: hidden states, an embedding and a head."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from draftaudit.cases.parts import ModelTarget
from draftaudit.cases.schema import Case
from draftaudit.drafters.layers import TargetWeights
from draftaudit.errors import InputError
from draftaudit.models.enumeration import Enumeration, run_model
from draftaudit.toy.chain import build_chain


class TargetView(NamedTuple):
    """Holds what a drafter reads of its target. Tokens are the toy's, and a state is a context of it."""

    law: Tensor  # [states, V]: the next token's, at temperature 1
    successor: Tensor  # [states, V]
    features: Tensor  # [states, layers * H]: the hidden states at the token that led to the state
    weights: TargetWeights
    first: int  # the state at every position of the prompt

    def to(self, device: str) -> "TargetView":
        weights = TargetWeights(*(matrix.to(device) for matrix in self.weights))
        return TargetView(
            self.law.to(device), self.successor.to(device), self.features.to(device), weights, self.first
        )

    def walk(self, states: Tensor, tokens: Tensor) -> Tensor:
        """Return `states` [B], and then the state after each of `tokens` [B, N], as [B, N + 1]."""
        path = [states]
        for column in tokens.unbind(1):
            path.append(self.successor[path[-1], column])
        return torch.stack(path, dim=1)


def model_of(case: Case) -> Enumeration | None:
    if not isinstance(case.target, ModelTarget):
        return None
    return run_model(case.target, case.prompt, case.length + case.window.max)


def view_of(case: Case, width: int, layers: tuple[int, ...]) -> TargetView:
    """Describe a target. For a table, the hidden states are random projections of the next token's law."""
    chain, tokens = build_chain(case), case.target.tokens
    law = torch.tensor(chain.logits).softmax(dim=1).float()
    if model := model_of(case):
        if max(layers) >= (depth := model.hidden.shape[1]):
            raise InputError(f"target_layer_ids is {list(layers)}, and the target has only {depth} layers.")
        features = model.hidden[:, list(layers)].flatten(1)
        weights = TargetWeights(model.embedding, model.head).fitted_to(tokens, width)
    else:
        projections = torch.cat([_normals(2 + layer, tokens, width) for layer in layers], dim=1)
        features = functional.rms_norm(law.sqrt() @ projections, projections.shape[1:])
        weights = TargetWeights(_normals(0, tokens, width), _normals(1, tokens, width) / width**0.5)
    return TargetView(law, torch.tensor(chain.successor), features, weights, chain.first)


def _normals(seed: int, rows: int, columns: int) -> Tensor:
    """Draw normals that are the same on every machine, so that a fitted drafter finds its target again."""
    return torch.from_numpy(np.random.default_rng(seed).standard_normal((rows, columns), dtype=np.float32))
