"""Makes the cases that audit a deployment's model state, with a shrunk copy of its architecture."""

from collections.abc import Iterator
from typing import Any

from draftaudit.cases.parts import VerifierSpec
from draftaudit.cases.schema import Case
from draftaudit.models.shrunk import VOCABULARY
from draftaudit.verifiers.deployment import Deployment, ServingPath

_TEMPERATURES = (1, 0, 0.5)
_MEMORY, _PER_DRAFT = 512, 64  # tokens: so few that freed blocks are soon used again


def state_cases(
    source: VerifierSpec, deployment: Deployment, path: ServingPath, is_chat: bool
) -> Iterator[Case]:
    """Yield a case with the usual prompts, and one with prompts of one token, which no chat has."""
    if not (path.loop and deployment.model):
        return
    width, depth = path.tree
    proposals: dict[str, Any] = {
        "sampled": {"kind": "power", "power": 1},
        "beam": {"kind": "beam", "rows": [[1 / VOCABULARY] * VOCABULARY], "width": width, "depth": depth},
    }
    keys = {
        "verifier": source.model_copy(update={"adapter": path.loop.adapter, "options": {}}),
        "proposal": proposals.get(path.drafts, {"kind": "fixed", "next": [0]}),
        "method": path.method,
        "window": path.window,
        # float16 runs the same kernels as bfloat16, and its rounding hides eight times less.
        "dtype": "float32" if deployment.dtype == "float32" else "float16",
        "temperature": _TEMPERATURES,
    }
    engine = path.loop.engine | {"model": deployment.model, "memory": _MEMORY + _PER_DRAFT * path.window}
    usual = {"shortest_prompt": 2, "events": ["full-context"]}
    yield Case.model_validate(keys | {"name": "state-usual-prompts", "engine": engine | usual})
    if not is_chat:
        shortest = {"events": ["one-token-prompt"]}
        yield Case.model_validate(keys | {"name": "state-one-token-prompt", "engine": engine | shortest})
