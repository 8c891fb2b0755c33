"""Plans a case anew for the engine's own loop, when the adapter for the fast rounds doesn't fit a source."""

from collections.abc import Mapping

from draftaudit.cases.parts import FixedProposal, FixedWindow, MarkovTarget, PowerProposal, RandomTarget
from draftaudit.cases.schema import Case
from draftaudit.drivers.variants import changed, narrowed
from draftaudit.errors import Misfit
from draftaudit.omissions import Omission, sentence
from draftaudit.plan.model import PlannedCase
from draftaudit.verifiers.loading import adapter_class

_TRIALS, _TOLERANCE = 2048, 0.5
"""The loop is a thousand times slower than the fast rounds. These trials take it a few seconds."""
_POSITION, _LENGTH, _WINDOW = 26, 12, 8
"""The most that the loop's short sequences hold."""
_SIGNS_OF_A_MISFIT = ("AttributeError", "ImportError", "ModuleNotFoundError", "TypeError")


def is_misfit(code: str | None, facts: Mapping[str, str | int]) -> bool:
    """Return whether an error says that the engine's interfaces aren't what its adapter expects."""
    return str(code).startswith(Misfit.code) or facts.get("exception") in _SIGNS_OF_A_MISFIT


def through_the_loop(
    planned: PlannedCase, tolerance: float | None = None, misfit: str = ""
) -> PlannedCase | None:
    """Return the case as the engine's own loop plays it, or None if its adapter has no such fallback.

    It keeps its fingerprint, so that it can be resumed and merged as the case that the user asked for. Its
    tolerance is widened to suit the loop, unless the command line sets a `tolerance`.
    """
    case = planned.case
    if case.probes or not (fallback := adapter_class(case.verifier.adapter).fallback(case)):
        return None
    name, engine = fallback
    loop = adapter_class(name)
    case = plainest(case)
    case = changed(
        case,
        verifier=case.verifier.model_copy(update={"adapter": name}),
        engine=engine,
        trials=min(_TRIALS, case.max_trials if case.trials == "auto" else case.trials) // loop.slower_by,
        tolerance=tolerance or max(case.tolerance, min(1.0, _TOLERANCE * loop.slower_by**0.5)),
    )
    omission = Omission(
        kind="verifier",
        cause="substituted",
        what="The fast rounds don't fit this source, so the engine's own loop ran, with wider bounds.",
        remedy="The loop has fixed windows, small vocabularies and whole batches, and can't see inside a "
        f"round. {sentence(misfit)}",
    )
    update = {"case": case, "driver": loop.driver.name, "omissions": (*planned.omissions, omission)}
    return planned.model_copy(update=update)


def plainest(case: Case) -> Case:
    """Take out what only the round loop can arrange: its options, and the shapes of tensors and windows."""
    case = changed(narrowed(case), vocabulary=None, verifier=case.verifier.model_copy(update={"options": {}}))
    if not isinstance(case.target, MarkovTarget | RandomTarget):
        flatter = PowerProposal(kind="power", power=0.3)
        proposal = flatter if case.has_q else FixedProposal(kind="fixed", next=(0,))
        case = changed(case, target=RandomTarget(kind="random", tokens=case.target.tokens), proposal=proposal)
    return changed(
        case,
        window=FixedWindow(max=min(case.window.max, _WINDOW)),
        prompt=case.prompt.model_copy(update={"position": _POSITION}),
        length=min(case.length, _LENGTH),
        seeds="random" if case.seeds == "each-round" else case.seeds,
        top_logprobs=tuple(len(top) if isinstance(top, tuple) else top for top in case.top_logprobs),
        q_padding=0,
        q_lacks=0,
        logit_padding=0,
        batch=None,
    )
