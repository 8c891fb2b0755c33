"""Tries whether an engine can serve a shrunk model at all, and finds the nearest standard one if it can't."""

import numpy as np

from draftaudit.cases.engine import LONGEST, NO_SPECULATOR, EngineSpec
from draftaudit.cases.sampling import Parameters
from draftaudit.cases.schema import Case
from draftaudit.drivers.variants import with_engine
from draftaudit.errors import AuditError, ContractBreach
from draftaudit.loop.adapter import EngineLoopAdapter
from draftaudit.loop.messages import EngineRequest, Reply, Workload
from draftaudit.loop.traffic import LULL
from draftaudit.models.shrunk import VOCABULARY
from draftaudit.models.shrunk.architectures import has_mtp_head, kind_of, written
from draftaudit.models.shrunk.teacher import teacher_for
from draftaudit.omissions import Omission

_PLAIN = dict(speculator=NO_SPECULATOR, graphs=False, scheduling="sync", prefix_cache=False, events=())
_PLAIN |= dict(memory=None, slots=None, token_budget=None, context=LONGEST)


def servable(adapter: EngineLoopAdapter, case: Case) -> tuple[Case, tuple[Omission, ...]]:
    """Return the case, or if its model is a config that can't run here, the case with the nearest model."""
    spec = case.engine or EngineSpec()
    if isinstance(spec.model, str) or not (obstacle := _obstacle(adapter, case)):
        return case, ()
    nearest = kind_of(spec.architecture)
    what = f"The standard {nearest} model was audited in place of the {spec.model['model_type']} architecture"
    if spec.speculator == "mtp" and not has_mtp_head(written(nearest)):
        case, what = with_engine(case, speculator="eagle"), f"{what}, and EAGLE in place of its MTP head"
    omission = Omission(kind="loop", cause="substituted", what=f"{what}: {obstacle.rstrip('.')}.")
    return with_engine(case, model=nearest), (omission,)


def plain_disagreement(adapter: EngineLoopAdapter, case: Case) -> str | None:
    """Say how the rows are wrong for lone requests with no speculation, cache or graphs, if they are."""
    teacher = teacher_for((case.engine or EngineSpec()).architecture, case.dtype)
    replies = _lone_replies(adapter, with_engine(case, **_PLAIN))
    error = max(row_errors(teacher.logits(reply.prompt, reply.tokens), reply).max() for reply in replies)
    if error <= teacher.tolerance:
        return None
    return (
        "even for a lone request without speculation, the engine's logprobs differ from transformers' by "
        f"{error:.2g}, where rounding explains {teacher.tolerance:.2g}"
    )


def row_errors(logits: np.ndarray, reply: Reply) -> np.ndarray:
    """Return the largest error [tokens] among the logprobs of each token, given the exact `logits`."""
    rows, errors = logits - np.logaddexp.reduce(logits, axis=1, keepdims=True), np.zeros(len(logits))
    for place, told in enumerate(reply.logprobs or ()):
        known = [value - rows[place, token] for token, value in told.top if 0 <= token < VOCABULARY]
        errors[place] = np.abs(known).max(initial=0)
    return np.nan_to_num(errors, nan=np.inf, posinf=np.inf)


def _obstacle(adapter: EngineLoopAdapter, case: Case) -> str | None:
    try:
        if disagreement := plain_disagreement(adapter, case):
            return disagreement
        adapter.describe(case)
        _lone_replies(adapter, case)
    except ContractBreach:  # the case will meet it too, and report it
        return None
    except AuditError as error:
        return str(error.facts.get("cause", error)).partition("\n")[0]
    return None


def _lone_replies(adapter: EngineLoopAdapter, case: Case) -> list[Reply]:
    rng = np.random.default_rng(0)
    prompts = (rng.integers(VOCABULARY, size=length).tolist() for length in (5, 23))
    requests = [
        EngineRequest(prompt, 0, Parameters(), 6, logprobs=VOCABULARY, arrives=number * LULL)
        for number, prompt in enumerate(prompts)
    ]
    return adapter.serve(case, Workload(requests, None, 0)).replies.replies
